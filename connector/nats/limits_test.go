package nats

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
)

func TestASourceKeepsToTheServersLimits(t *testing.T) {
	server := start(t, "jetstream {limits {max_ack_pending: 10, max_request_batch: 5}}")
	create(t, server, jetstream.StreamConfig{})
	env := at(server, "S", "s.n")
	publish(t, env, ct.Numbers(0, 30)...)
	source := ct.Open(t, NewSource, env, nil)
	for n := 0; n < 30; n += 10 {
		source.Expect(ct.Numbers(n, n+10)...)
		source.Commit()
	}
}

func TestOnlyTheRecordOfARefusedSubjectIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		stream, listens string
		want            []int
	}{
		"plain":                {"", "s.>", []int{1, 3, 5}},
		"stream":               {"S", "s.>", []int{1, 3, 4, 5}},
		"stream and a watcher": {"S", "*.n", []int{1, 3, 4, 5}},
	} {
		t.Run(name, func(t *testing.T) {
			server := start(t, fmt.Sprintf(`authorization {timeout: 60, users: [{user: %q, password: %q, permissions: {publish: {deny: ["s.no", "s.never"]}}}]}`,
				testserver.User, testserver.Password))
			create(t, server, jetstream.StreamConfig{})
			source := ct.Open(t, NewSource, at(server, "", c.listens), nil)
			source.Await("ok:")
			to := func(a, b string, n int) string { return fmt.Sprintf(`{"a":%q,"b":%q,"n":%d}`, a, b, n) }
			records := []string{to("s", "n", 0), to("s", "no", 1), to("s", "n", 2), to("s", "never", 3), to("x", "n", 4), to("s", "no", 5), to("s", "n", 6), to("s", "n", 7)}
			env := at(server, c.stream, "{a}.{b}")
			env.Spec.Timeout = 4 * time.Second
			sink, err := NewSink(env)
			ct.Must(t, err)
			defer sink.Close()
			ct.Must(t, sink.Connect(ct.Context(t)))
			if got := ct.Send(t, sink, ct.Items(records[:7]...)); !slices.Equal(got, c.want) {
				t.Errorf("rejected %v, want %v", got, c.want)
			}
			if got := ct.Send(t, sink, ct.Items(records[7])); got != nil {
				t.Error("the next record is rejected too")
			}
			if source.Expect(records[0], records[2]); c.listens == "*.n" {
				source.Expect(records[4])
			}
			source.Expect(records[6:]...)

			fixed, err := NewSink(at(server, c.stream, "s.no"))
			ct.Must(t, err)
			defer fixed.Close()
			ct.Must(t, fixed.Connect(ct.Context(t)))
			if _, err := fixed.Send(ct.Context(t), ct.Items("1")); err == nil || connector.IsRejected(err) {
				t.Errorf("a subject that every record has gives %v", err)
			}
		})
	}
}

func TestWhatARunAndARemovalLeave(t *testing.T) {
	server := start(t)
	create(t, server, jetstream.StreamConfig{})
	consumers := func() (expiring, lasting int) {
		stream, err := admin(t, server).Stream(ct.Context(t), "S")
		ct.Must(t, err)
		for c := range stream.ListConsumers(ct.Context(t)).Info() {
			if c.Config.InactiveThreshold > 0 {
				expiring++
			} else {
				lasting++
			}
		}
		return expiring, lasting
	}
	expect := func(when, want string) {
		t.Helper()
		if got := fmt.Sprint(consumers()); got != want {
			t.Errorf("%s, the consumers that expire and that last are %s, want %s", when, got, want)
		}
	}
	deployed, run := at(server, "S"), at(server, "S")
	run.Scratch = true
	for _, env := range []connector.Env{deployed, run} {
		source := ct.Open(t, NewSource, env, nil)
		source.Await("ok:")
		ct.Must(t, source.Close())
	}
	expect("at first", "1 1")
	ct.End(t, NewSource, run)
	expect("after the run", "0 1")
	ct.End(t, NewSource, deployed)
	expect("after the removal", "0 0")
	ct.End(t, NewSource, at(server, "MISSING"))
}

func TestARunReadsAWorkQueueOnlyIfItIsToldTo(t *testing.T) {
	server := start(t)
	create(t, server, jetstream.StreamConfig{Retention: jetstream.WorkQueuePolicy})
	env := at(server, "S", "s.n")
	publish(t, env, "1")
	env.Scratch = true
	ct.Open(t, NewSource, env, nil).Fails("--consume")
	env.Consume = true
	ct.Open(t, NewSource, env, nil).Expect("1")
}
