// Package connectortest stands in for an instance, in the tests of network connectors.
package connectortest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// Context ends with the test, or when it has waited too long.
func Context(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Env returns the surroundings of a connector that reads and writes JSON.
func Env(remote topology.Remote) connector.Env {
	return connector.Env{Spec: &topology.Connector{Remote: remote, Format: topology.FormatJSON}, Topology: "test", Operator: "end"}
}

// Items returns records whose ids are their text.
func Items(records ...string) (items []connector.Item) {
	for _, data := range records {
		items = append(items, connector.Item{Record: record.Record{Data: []byte(data)}, ID: data})
	}
	return items
}

// Numbers returns the records from one number up to another.
func Numbers(from, to int) (records []string) {
	for n := from; n < to; n++ {
		records = append(records, fmt.Sprint(n))
	}
	return records
}

// Send returns the indexes of the items that a connected sender rejects.
func Send(t *testing.T, sender connector.Sender, items []connector.Item) (rejected []int) {
	t.Helper()
	ctx := Context(t)
	for done := 0; done < len(items); {
		n, err := sender.Send(ctx, items[done:min(done+connector.MaxItems, len(items))])
		if done += n; connector.IsRejected(err) {
			rejected, done = append(rejected, done), done+1
		} else {
			Must(t, err)
		}
	}
	return rejected
}

// Write returns the outcome of writing records as an instance does, trying again as needed.
// It ends the test unless each is confirmed or refused.
func Write(t *testing.T, newSink func(connector.Env) (connector.Sender, error), env connector.Env, records ...string) (w work.Written) {
	t.Helper()
	env.SkipErrors = true
	sender, err := newSink(env)
	Must(t, err)
	batcher := connector.NewBatcher(env, sender)
	defer batcher.Close()
	all, places := make([]record.Record, len(records)), make([]work.Place, len(records))
	for i, data := range records {
		all[i].Data, places[i].Index = []byte(data), uint64(i+1) // of one offset
	}
	for left := len(all); left > 0; {
		part := batcher.Write(Context(t), all, places)
		if left = part.Left; part.Failure != "" {
			t.Fatalf("%d records are left: %s", left, part.Failure)
		}
		w.Refused, w.Logs = append(w.Refused, part.Refused...), append(w.Logs, part.Logs...)
	}
	return w
}

// End has a source's server forget it.
func End(t *testing.T, newSource func(connector.Env) (connector.Receiver, error), env connector.Env) {
	t.Helper()
	receiver, err := newSource(env)
	Must(t, err)
	Must(t, receiver.(connector.Subscriber).End(Context(t)))
}

// A Source is an open source. Its methods end the test if they fail.
type Source struct {
	*connector.Queue
	Records []record.Record // all that were read
	Unread  []work.Unread

	t      *testing.T
	ctx    context.Context
	chunks uint64
	health chan string
}

// Open starts a source from a checkpoint.
func Open(t *testing.T, newSource func(connector.Env) (connector.Receiver, error), env connector.Env, checkpoint []byte) *Source {
	t.Helper()
	s := &Source{t: t, ctx: Context(t), health: make(chan string, 1024)}
	env.Health = connector.NewHealth(func(detail string, err error) {
		if err != nil {
			s.health <- err.Error()
		} else {
			s.health <- "ok: " + detail
		}
	}, func(text string) { s.health <- "notice: " + text })
	receiver, err := newSource(env)
	Must(t, err)
	s.Queue = connector.NewQueue(s.ctx, env, receiver)
	s.Open(checkpoint, 0)
	t.Cleanup(func() { Must(t, s.Close()) })
	return s
}

// Await returns the next report of health that has some words: an error, or "ok: " and a detail.
func (s *Source) Await(words string) (report string) {
	s.t.Helper()
	for !strings.Contains(report, words) {
		select {
		case report = <-s.health:
		case <-s.ctx.Done():
			s.t.Fatalf("the source's health is %q, and not %q", report, words)
		}
	}
	return report
}

// Next reads one message, and returns its records. One that was skipped is "!".
func (s *Source) Next() (records []string, err error) {
	chunk, err := s.Read(s.ctx, 1)
	if err != nil {
		return nil, err
	}
	s.chunks, s.Records = s.chunks+1, append(s.Records, chunk.Records...)
	s.Unread = append(s.Unread, chunk.Unread...)
	for _, r := range chunk.Records {
		if r.Port == record.ErrorsPort {
			r.Data = []byte("!")
		}
		records = append(records, string(r.Data))
	}
	return records, nil
}

// Expect checks the next records.
func (s *Source) Expect(want ...string) {
	s.t.Helper()
	for len(want) > 0 {
		got, err := s.Next()
		if n := min(len(got), len(want)); err != nil || !slices.Equal(got, want[:n]) {
			s.t.Fatalf("got %.80q and %v, want %.80q", got, err, want[:max(n, 1)])
		}
		want = want[len(got):]
	}
}

// Fails checks that the source fails next, with some words.
func (s *Source) Fails(words string) {
	s.t.Helper()
	got, err := s.Next()
	for got == nil && err == nil {
		got, err = s.Next()
	}
	if err == nil || !strings.Contains(err.Error(), words) {
		s.t.Fatalf("got %.80q and %v, want an error with %q", got, err, words)
	}
}

// Commit acknowledges all that was read, and returns the checkpoint.
func (s *Source) Commit() []byte {
	s.Acknowledge(s.chunks)
	return s.Checkpoint()
}
