package mqtt

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func start(t *testing.T, settings ...string) *testserver.Server {
	t.Parallel()
	server, err := testserver.Mosquitto(ct.Context(t), t.TempDir(), settings...)
	ct.Must(t, err)
	t.Cleanup(server.Kill)
	return server
}

func at(server *testserver.Server, topics ...string) connector.Env {
	return ct.Env(topology.Remote{URL: server.URL(testserver.Password), Topics: topics, QoS: 1})
}

func subscribe(t *testing.T, env connector.Env, checkpoint []byte) *ct.Source {
	t.Helper()
	source := ct.Open(t, NewSource, env, checkpoint)
	source.Await("subscribed as wlsp2p.test.end")
	return source
}

func publish(t *testing.T, env connector.Env, records ...string) (rejected []int) {
	t.Helper()
	sink, err := NewSink(env)
	ct.Must(t, err)
	defer sink.Close()
	ct.Must(t, sink.Connect(ct.Context(t)))
	return ct.Send(t, sink, ct.Items(records...))
}

// awaitLog waits for a broker that logs everything to have said something so often.
func awaitLog(t *testing.T, server *testserver.Server, words string, times int) {
	t.Helper()
	for ctx := ct.Context(t); strings.Count(server.Log(), words) < times; {
		ct.Must(t, connector.Pause(ctx, 0))
	}
}

func TestOnlyWhatIsCommittedIsAcknowledged(t *testing.T) {
	server := start(t, "log_type all")
	env := at(server, "n")
	source := subscribe(t, env, nil)
	publish(t, env, ct.Numbers(0, 300)...)
	source.Expect(ct.Numbers(0, 100)...) // which is more than the broker's own window
	checkpoint := source.Commit()
	source.Expect(ct.Numbers(100, 200)...)
	awaitLog(t, server, "Received PUBACK", 100)
	ct.Must(t, source.Close())

	publish(t, env, "300")
	source = subscribe(t, env, checkpoint)
	source.Expect(ct.Numbers(100, 301)...)

	// These acknowledgements are for a connection that is gone, and must not
	// count for the messages of the next.
	server.Stop()
	source.Await("cannot reach the broker")
	ct.Must(t, server.Start(ct.Context(t)))
	source.Await("ok:")
	source.Commit()
	source.Expect(ct.Numbers(100, 301)...)
	ct.Must(t, source.Close())
	subscribe(t, env, checkpoint).Expect(ct.Numbers(100, 301)...)
}

func TestAnUpdateChangesTheSubscriptions(t *testing.T) {
	server := start(t, "log_type all")
	retained := at(server, "a/kept")
	retained.Spec.Retain = true
	publish(t, retained, "0")
	source := subscribe(t, at(server, "a/+", "b/+", "c"), nil)
	publish(t, at(server, "c"), "1")
	source.Expect("0", "1")
	checkpoint := source.Commit()
	awaitLog(t, server, "Received PUBACK", 2)
	ct.Must(t, source.Close())

	publish(t, at(server, "c"), "2")
	source = subscribe(t, at(server, "a/+", "b/#"), checkpoint)
	publish(t, at(server, "b/x"), "3", "4")
	source.Expect("3", "4") // each once, and the retained one not again
	if meta := source.Records[0].Meta; meta != `{"topic":"b/x","retained":false,"properties":{"user":{"id":"3"}}}` {
		t.Errorf("the meta is %s", meta)
	}
}

func TestANewTopicDoesNotWaitForTheBacklog(t *testing.T) {
	server := start(t, "log_type all")
	ct.Must(t, subscribe(t, at(server, "old"), nil).Close())
	backlog := slices.Repeat([]string{`"` + strings.Repeat("x", 1<<20) + `"`}, 8) // more than a queue holds
	publish(t, at(server, "old"), backlog...)
	source := ct.Open(t, NewSource, at(server, "old", "new"), nil)
	awaitLog(t, server, "1 new\n", 1)
	publish(t, at(server, "new"), "1")
	source.Expect(append(backlog, "1")...)
}

func TestBadPayloads(t *testing.T) {
	server := start(t)
	env, raw := at(server, "n"), at(server, "n")
	raw.Spec.Format = topology.FormatLines
	source := subscribe(t, env, nil)
	publish(t, raw, "1", `"not JSON"`, `""`, `"{\n\"a\": 2}"`)
	sink, err := NewSink(raw)
	ct.Must(t, err)
	defer sink.Close()
	ct.Must(t, sink.Connect(ct.Context(t)))
	ct.Send(t, sink, []connector.Item{{Record: record.Record{Data: make([]byte, record.MaxSize+1)}}, ct.Items("3")[0]})
	source.Expect("1")
	source.Fails("on_error: skip")
	ct.Must(t, source.Close())

	env.SkipErrors = true
	ct.Open(t, NewSource, env, nil).Expect("1", "!", `{"a":2}`, "!", "3")
}

func TestTheSinkPassesOverWhatIsRefused(t *testing.T) {
	server := start(t, "message_size_limit 100", "max_packet_size 1000", "max_inflight_messages 3")
	source := subscribe(t, at(server, "$share/group/to/+"), nil)
	to := func(name string, size int) string { return fmt.Sprintf(`{"to":%q,"pad":"%*s"}`, name, size, "") }
	records := []string{to("a/#", 0), to("b", 100), to("c", 0), to("d", 100), to("e", 1000), `{}`, to("f", 0)}
	if got, want := publish(t, at(server, "to/{to}"), records...), []int{1, 3, 4, 5}; !slices.Equal(got, want) {
		t.Errorf("rejected %v, want %v", got, want)
	}
	source.Expect(records[0], records[2], records[6])
	if meta := source.Records[0].Meta; !strings.HasPrefix(meta, `{"topic":"to/a%2F%23",`) {
		t.Errorf("the meta is %s", meta)
	}
}

func TestTheSinkConfirmsNothingToADeadBroker(t *testing.T) {
	server := start(t)
	sink, err := NewSink(at(server, "n"))
	ct.Must(t, err)
	defer sink.Close()
	ct.Must(t, sink.Connect(ct.Context(t)))
	server.Kill()
	if n, err := sink.Send(ct.Context(t), ct.Items(ct.Numbers(0, 100)...)); n != 0 || err == nil || connector.IsRejected(err) {
		t.Errorf("got %d and %v", n, err)
	}
}

func TestWaysToConnect(t *testing.T) {
	addr, err := testserver.FreeAddr()
	ct.Must(t, err)
	certificate, cert, key := ct.Certificate(t, addr)
	host, port, _ := net.SplitHostPort(addr)
	server := start(t, "listener "+port+" "+host, "cafile "+cert, "certfile "+cert, "keyfile "+key, "require_certificate true")

	secure := topology.Remote{URL: "mqtts://" + addr, Username: testserver.User, Password: testserver.Password, TLS: certificate, Topics: []string{"n"}}
	source := subscribe(t, ct.Env(secure), nil)
	publish(t, ct.Env(secure), "1")
	source.Expect("1") // at QoS 0

	for words, change := range map[string]func(*topology.Remote){
		"not authorized":     func(r *topology.Remote) { r.URL, r.TLS, r.Password = server.URL(""), topology.TLS{}, "wrong" },
		"unknown authority":  func(r *topology.Remote) { r.TLS.CA = "" },
		"client certificate": func(r *topology.Remote) { r.TLS.Cert = "" },
	} {
		remote := secure
		change(&remote)
		ct.Open(t, NewSource, ct.Env(remote), nil).Await(words)
	}
}

func TestWebSocket(t *testing.T) {
	addr, err := testserver.FreeAddr()
	ct.Must(t, err)
	host, port, _ := net.SplitHostPort(addr)
	env := at(start(t, "listener "+port+" "+host, "protocol websockets", "socket_domain ipv4"), "n")
	env.Spec.URL = fmt.Sprintf("ws://%s:%s@%s/mqtt", testserver.User, testserver.Password, addr)
	source := subscribe(t, env, nil)
	records := append(ct.Numbers(0, 3), `"`+strings.Repeat("x", 40_000)+`"`)
	publish(t, env, records...)
	source.Expect(records...)
}

func TestWhatAFilterMayBring(t *testing.T) {
	for filter, topics := range map[string][2]string{
		"a/b":             {"a/b", "a a/b/ a/c /a/b"},
		"a/+":             {"a/b a/", "a a/b/c"},
		"a/#":             {"a a/ a/b/c", "b ab"},
		"+/+/#":           {"a/b / a/b/c", "a"},
		"$share/g/a/+":    {"a/b", "g/a/b"},
		"$queue/a/+":      {"a/b", "b/c"},
		"$queue/name/a/+": {"a/b", "b/c"},
		"$exclusive/a/b":  {"a/b", "a/c"},
		"$aws/things/+":   {"$aws/things/a", "a/b"},
		"$SYS/#":          {"$SYS/a", "a"},
	} {
		for i, want := range []bool{true, false} {
			for topic := range strings.FieldsSeq(topics[i]) {
				if mayBring(filter, topic) != want {
					t.Errorf("%s on %s: want %v", filter, topic, want)
				}
			}
		}
	}
}
