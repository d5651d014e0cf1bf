// Package events is a source of the mesh's events, so that any sink can raise an alarm.
//
// Every daemon hears all events, so the source reads the journal of whichever it runs on. Its
// checkpoint is the last event that it emitted, which it finds again in any daemon's journal.
package events

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// Kinds lists the kinds of event.
var Kinds = []string{
	"failed", "pending", "rejects", "down", "up", "buffer", "disk", "notice", "conflict",
	"joined", "away", "back", "leaving", "left",
	"deployed", "updated", "started", "stopped", "finished", "removed", "supervisor", "keepers", "placed", "lost",
	"move", "clone", "retire", "relay",
}

// Definitions returns the source.
func Definitions() []connector.Definition {
	return []connector.Definition{{
		Type: "events", Doc: "Emits the mesh's events, such as a topology that has failed.",
		Keys: []connector.Key{{
			Name: "kinds", Type: topology.Names, Implied: "All", Field: func(s *connector.Settings) any { return &s.Topics },
			Doc: "The kinds to emit, such as `[failed, away]`",
		}},
		Check: check, NewReceiver: NewSource,
	}}
}

func check(s *connector.Settings, complain connector.Complain) {
	for _, kind := range s.Topics {
		if !slices.Contains(Kinds, kind) && s.Variables() == nil {
			complain("kinds", "no event is of the kind %s; there are %s", connector.Quote(kind), strings.Join(Kinds, ", "))
		}
	}
}

// An event is a record of the source. Each has every field, so that templates and columns can rely on them.
type event struct {
	Time     string `json:"time"`
	Kind     string `json:"kind"`
	Topology string `json:"topology"`
	Peer     string `json:"peer"`
	Text     string `json:"text"`
}

func eventOf(e connector.Event) event {
	return event{e.Time.UTC().Format("2006-01-02T15:04:05.000Z"), e.Kind, e.Topology, e.Peer, e.Text}
}

type checkpoint struct {
	Version int   `json:"version"`
	Last    event `json:"last,omitzero"`
	Newest  int64 `json:"newest"` // Unix milliseconds of the latest event that it has emitted, or of its start
}

const checkpointVersion = 1

type source struct {
	journal connector.Journal
	kinds   []string
	health  *connector.Health
}

// NewSource returns a source that begins with the next event, and after a pause with those that it has missed.
func NewSource(env connector.Env) (connector.Receiver, error) {
	if env.Host.Journal == nil {
		return nil, errors.New("this daemon keeps no events")
	}
	return &source{env.Host.Journal, env.Spec.Topics, env.Health}, nil
}

func (s *source) Receive(ctx context.Context, queue *connector.Queue) error {
	events, seen, added := s.journal.Since(0)
	var at checkpoint
	if json.Unmarshal(queue.Checkpoint(), &at) != nil {
		at, events = checkpoint{Version: checkpointVersion, Newest: time.Now().UnixMilli()}, nil
		if err := queue.Put(ctx, at.message()); err != nil {
			return err
		}
	} else if at.Version != checkpointVersion {
		return connector.Fatal(connector.ErrForeignCheckpoint)
	}
	s.health.OK("listening")
	for events = at.missed(events); ; events, seen, added = s.journal.Since(seen) {
		for _, e := range events {
			if len(s.kinds) > 0 && !slices.Contains(s.kinds, e.Kind) {
				continue
			}
			at.Last, at.Newest = eventOf(e), max(at.Newest, e.Time.UnixMilli())
			data, _ := json.Marshal(at.Last) // which has only texts
			if err := queue.Put(ctx, at.message(record.Record{Data: data, Time: e.Time.UnixMilli()})); err != nil {
				return err
			}
		}
		select {
		case <-added:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// missed returns the events of a journal that have not been emitted. Their times are by several
// clocks, and two daemons may hear them in different orders, so it goes by both time and order.
func (at checkpoint) missed(events []connector.Event) (missed []connector.Event) {
	behind := false
	for _, e := range events {
		if eventOf(e) == at.Last {
			behind = true
		} else if behind || e.Time.UnixMilli() > at.Newest {
			missed = append(missed, e)
		}
	}
	return missed
}

func (at checkpoint) message(records ...record.Record) (m connector.Message) {
	m.Records = records
	m.Checkpoint, _ = json.Marshal(at) // which cannot fail
	return m
}
