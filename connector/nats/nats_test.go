package nats

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func start(t *testing.T, settings ...string) *testserver.Server {
	t.Parallel()
	server, err := testserver.NATS(ct.Context(t), t.TempDir(), settings...)
	ct.Must(t, err)
	t.Cleanup(server.Kill)
	return server
}

func at(server *testserver.Server, stream string, subjects ...string) connector.Env {
	return ct.Env(topology.Remote{URL: server.URL(testserver.Password), Stream: stream, Topics: subjects})
}

func admin(t *testing.T, server *testserver.Server) jetstream.JetStream {
	conn, err := nats.Connect(server.URL(testserver.Password), nats.Timeout(defaultTimeout), nats.NoReconnect())
	ct.Must(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	ct.Must(t, err)
	return js
}

func create(t *testing.T, server *testserver.Server, config jetstream.StreamConfig) {
	config.Name, config.Subjects = "S", []string{"s.>"}
	_, err := admin(t, server).CreateStream(ct.Context(t), config)
	ct.Must(t, err)
}

func publish(t *testing.T, env connector.Env, records ...string) (rejected []int) {
	t.Helper()
	sink, err := NewSink(env)
	ct.Must(t, err)
	defer sink.Close()
	ct.Must(t, sink.Connect(ct.Context(t)))
	return ct.Send(t, sink, ct.Items(records...))
}

func TestAStreamIsReadOnceAndInOrder(t *testing.T) {
	for _, retention := range []jetstream.RetentionPolicy{jetstream.LimitsPolicy, jetstream.InterestPolicy, jetstream.WorkQueuePolicy} {
		t.Run(retention.String(), func(t *testing.T) {
			server := start(t)
			env := at(server, "S", "s.n")
			source := ct.Open(t, NewSource, env, nil)
			source.Await("has no stream S")
			create(t, server, jetstream.StreamConfig{Retention: retention})
			source.Await("ok:")
			publish(t, env, ct.Numbers(0, 600)...)
			source.Expect(ct.Numbers(0, 100)...)
			source.Commit()
			source.Expect(ct.Numbers(100, 200)...)
			checkpoint := source.Checkpoint() // committed, but never acknowledged
			source.Expect(ct.Numbers(200, 300)...)
			ct.Must(t, source.Close())

			source = ct.Open(t, NewSource, env, checkpoint)
			source.Expect(ct.Numbers(200, 400)...)
			server.Stop()
			source.Await("connection refused")
			ct.Must(t, server.Start(ct.Context(t)))
			source.Await("ok:")
			publish(t, env, ct.Numbers(500, 700)...) // of which the stream knows half by their ids
			source.Expect(ct.Numbers(400, 700)...)
			source.Commit()

			for ctx, js := ct.Context(t), admin(t, server); ; {
				stream, err := js.Stream(ctx, "S")
				ct.Must(t, err)
				state := stream.CachedInfo().State
				if state.Consumers != 1 {
					t.Fatalf("the stream has %d consumers", state.Consumers)
				} else if retention == jetstream.LimitsPolicy || state.Msgs == 0 {
					break
				}
				ct.Must(t, connector.Pause(ctx, 0))
			}
		})
	}
}

func TestAReplacedInstanceLeavesItsSuccessorAlone(t *testing.T) {
	server := start(t)
	create(t, server, jetstream.StreamConfig{Retention: jetstream.InterestPolicy})
	open := func(incarnation string, instance uint64) *ct.Source {
		env := at(server, "S")
		env.Incarnation, env.Instance = incarnation, instance
		return ct.Open(t, NewSource, env, nil)
	}
	successor := open("x", 2)
	successor.Await("ok:")
	replaced := open("x", 1)
	replaced.Await("a later instance")
	publish(t, at(server, "S", "s.n"), "1")
	successor.Expect("1")

	ct.Must(t, errors.Join(replaced.Close(), successor.Close()))
	open("y", 1).Expect("1") // a topology that starts over counts anew
}

func TestANewStreamOfTheSameNameIsReadFromItsStart(t *testing.T) {
	server := start(t)
	create(t, server, jetstream.StreamConfig{})
	publish(t, at(server, "S", "s.n"), "1", "2")
	source := ct.Open(t, NewSource, at(server, "S"), nil)
	source.Expect("1", "2")
	checkpoint := source.Commit()
	ct.Must(t, source.Close())

	ct.Must(t, admin(t, server).DeleteStream(ct.Context(t), "S"))
	create(t, server, jetstream.StreamConfig{})
	publish(t, at(server, "S", "s.n"), "3", "4", "5")
	ct.Open(t, NewSource, at(server, "S"), checkpoint).Expect("3", "4", "5")
}

func TestWhatCannotBeSentOrRead(t *testing.T) {
	server := start(t, "max_payload: 4000")
	create(t, server, jetstream.StreamConfig{MaxMsgSize: 1000})
	to := func(name string, size int) string { return fmt.Sprintf(`{"to":%q,"pad":"%*s"}`, name, size, "") }
	records := []string{to("a.> *", 0), to("b", 600), to("c", 0), to("d", 4000), `{}`, to("e", 0)}
	if got, want := publish(t, at(server, "S", "s.{to}"), records...), []int{1, 3, 4}; !slices.Equal(got, want) {
		t.Errorf("rejected %v, want %v", got, want)
	}
	raw := at(server, "S", "s.raw")
	raw.Spec.Format = topology.FormatLines
	publish(t, raw, `"not JSON"`, "1")

	env := at(server, "S", "s.*")
	source := ct.Open(t, NewSource, env, nil)
	source.Expect(records[0], records[2], records[5])
	if meta := source.Records[0].Meta; meta != `{"topic":"s.a%2E%3E%20%2A"}` {
		t.Errorf("the meta is %s", meta)
	}
	source.Fails("on_error: skip")
	ct.Must(t, source.Close())
	env.SkipErrors = true
	ct.Open(t, NewSource, env, source.Checkpoint()).Expect("!", "1")

	sink, err := NewSink(at(server, "S", "elsewhere"))
	ct.Must(t, err)
	defer sink.Close()
	ct.Must(t, sink.Connect(ct.Context(t)))
	if n, err := sink.Send(ct.Context(t), ct.Items("1")); n != 0 || err == nil || connector.IsRejected(err) {
		t.Errorf("a subject outside the stream gives %d and %v", n, err)
	}
}

func TestPlainNATSOverTLS(t *testing.T) {
	addr, err := testserver.FreeAddr()
	ct.Must(t, err)
	certificate, cert, key := ct.Certificate(t, addr)
	host, _, _ := net.SplitHostPort(addr)
	tls := fmt.Sprintf("tls {ca_file: %q, cert_file: %[1]q, key_file: %q, verify: true, timeout: 60}", cert, key)
	server := start(t, fmt.Sprintf("listen: %q", addr), tls, fmt.Sprintf("websocket {host: %q, port: -1, %s}", host, tls))

	remote := topology.Remote{URL: "tls://" + addr, Username: testserver.User, Password: testserver.Password, TLS: certificate, Topics: []string{"a", "b"}}
	source := ct.Open(t, NewSource, ct.Env(remote), nil)
	source.Await("ok:")
	for _, subject := range remote.Topics {
		remote.Topics = []string{subject}
		publish(t, ct.Env(remote), ct.Numbers(0, 100)...)
		source.Expect(ct.Numbers(0, 100)...)
	}

	remote.URL = regexp.MustCompile(`wss://\S+`).FindString(server.Log())
	publish(t, ct.Env(remote), "100")
	source.Expect("100")

	remote.Password = "wrong-word"
	if report := ct.Open(t, NewSource, ct.Env(remote), nil).Await("Authorization Violation"); strings.Contains(report, remote.Password) {
		t.Error(report)
	}
}

func TestAWorkQueueKeepsWhatANewSubjectHasWaiting(t *testing.T) {
	server := start(t)
	create(t, server, jetstream.StreamConfig{Retention: jetstream.WorkQueuePolicy})
	publish(t, at(server, "S", "s.new"), "1")
	publish(t, at(server, "S", "s.old"), "2")
	source := ct.Open(t, NewSource, at(server, "S", "s.old"), nil)
	source.Expect("2")
	ct.Must(t, source.Close()) // committed, but never acknowledged
	publish(t, at(server, "S", "s.old"), "3")
	source = ct.Open(t, NewSource, at(server, "S", "s.*"), source.Checkpoint())
	source.Expect("1", "3")
}
