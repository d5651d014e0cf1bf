package nats

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
)

func TestAStreamThatLosesItsTail(t *testing.T) {
	for _, retention := range []jetstream.RetentionPolicy{jetstream.LimitsPolicy, jetstream.WorkQueuePolicy} {
		for _, later := range []int{2, 20} { // fewer messages than it has lost, and more
			t.Run(fmt.Sprint(retention, later), func(t *testing.T) {
				server := start(t)
				data, backup := filepath.Join(server.Dir, "jetstream"), t.TempDir()
				whileStopped := func(do func()) {
					server.Stop()
					do()
					ct.Must(t, server.Start(ct.Context(t)))
				}
				env := at(server, "S", "s.n")
				create(t, server, jetstream.StreamConfig{Retention: retention})
				publish(t, env, ct.Numbers(0, 10)...)
				whileStopped(func() { ct.Must(t, os.CopyFS(backup, os.DirFS(data))) })
				publish(t, env, ct.Numbers(10, 20)...)
				source := ct.Open(t, NewSource, env, nil)
				source.Expect(ct.Numbers(0, 20)...)
				checkpoint := source.Commit()
				ct.Must(t, source.Close())
				whileStopped(func() {
					ct.Must(t, os.RemoveAll(data))
					ct.Must(t, os.CopyFS(data, os.DirFS(backup)))
				})

				publish(t, env, ct.Numbers(100, 100+later)...)
				source = ct.Open(t, NewSource, env, checkpoint)
				source.Expect(ct.Numbers(100, 100+later)...)
				source.Await("notice: the stream S has a gap: it was read up to message 20")
			})
		}
	}
}

func TestMessagesThatAreRemovedUnreadAreReported(t *testing.T) {
	server := start(t)
	env := at(server, "S", "s.n")
	create(t, server, jetstream.StreamConfig{MaxMsgs: 3})
	publish(t, env, "1", "2")
	source := ct.Open(t, NewSource, env, nil)
	source.Expect("1", "2")
	checkpoint := source.Commit()
	ct.Must(t, source.Close())

	publish(t, env, ct.Numbers(3, 10)...)
	source = ct.Open(t, NewSource, env, checkpoint)
	source.Expect("7", "8", "9")
	source.Await("its messages 3 to 6 were removed unread")
}

func TestAClockThatIsSetBackSkipsNothing(t *testing.T) {
	server := start(t)
	create(t, server, jetstream.StreamConfig{})
	publish(t, at(server, "S", "s.n"), "1", "2", "3")
	ct.Open(t, NewSource, at(server, "S"), []byte(`{"version":1,"stream":"S","sequence":1,"time":9000000000000000000}`)).Expect("2", "3")
}
