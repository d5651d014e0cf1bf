package observe

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	logging "github.com/ipfs/go-log/v2"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
)

var (
	log      = logging.Logger("wlsp2p/node")
	eventLog = logging.Logger(eventSystem)
)

const eventSystem = "wlsp2p/events"

// Some notices tell of records that a broker has lost, so this log shows warnings unless the user has chosen levels.
func init() {
	if os.Getenv("GOLOG_LOG_LEVEL") == "" {
		_ = logging.SetLogLevel(eventSystem, "warn") // which fails only for an unknown name
	}
}

const (
	journalSize  = 1000
	maxEventText = 4 << 10 // bytes; the rest is cut off
)

// A Journal holds the latest events that this daemon has heard.
type Journal struct {
	mu     sync.Mutex
	events []connector.Event
	total  int64
	added  control.Signal
	silent bool // its events are not logged, since the command that runs the topology tells of them

	peers     wire.Peers      // as NotePeers last saw them
	newcomers map[string]bool // members that others have reported, and that have not been alive yet
}

// NewJournal returns an empty journal. A silent one logs nothing.
func NewJournal(silent bool) *Journal { return &Journal{silent: silent, newcomers: map[string]bool{}} }

// AddEvent records an event, and logs it: as an error if someone has to act on it, and as a warning if they should know of it.
func (j *Journal) AddEvent(e *wire.Event) {
	switch {
	case j.silent:
	case e.Kind == "failed", e.Kind == "rejects", e.Kind == "conflict":
		eventLog.Errorw(e.Text, "topology", e.Topology)
	case e.Kind == "notice":
		eventLog.Warnw(e.Text, "topology", e.Topology)
	}
	text := e.Text
	if len(text) > maxEventText {
		text = strings.ToValidUTF8(text[:maxEventText], "") + "…"
	}
	j.add(connector.Event{Time: time.UnixMilli(e.TimeMs), Kind: e.Kind, Topology: e.Topology, Peer: e.Peer, Text: text})
}

func (j *Journal) add(e connector.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.events = append(j.events[max(0, len(j.events)-journalSize+1):], e)
	j.total++
	j.added.Raise()
}

// Since implements connector.Journal.
func (j *Journal) Since(seen int64) ([]connector.Event, int64, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.events[max(0, int64(len(j.events))-(j.total-seen)):]), j.total, j.added.Next()
}

// NotePeers turns changes of the directory into events.
func (j *Journal) NotePeers(peers []*wire.Peer) {
	old := j.peers
	j.peers = peers
	note := func(p *wire.Peer, kind, text string) {
		j.AddEvent(&wire.Event{TimeMs: time.Now().UnixMilli(), Kind: kind, Peer: p.Name, Text: p.Name + " " + text})
	}
	restarted := false
	if old == nil {
		_, total, _ := j.Since(0)
		restarted = total > 0
	}
	for _, p := range peers {
		was := old.Find(p.Id)
		if p.DiskFull && !was.GetDiskFull() && p.Alive {
			note(p, "disk", "has a full disk, and stores no more records until there is room")
		}
		switch {
		case p.Alive && restarted:
			note(p, "back", "is back")
		case p.Alive && (was == nil || j.newcomers[p.Id]):
			delete(j.newcomers, p.Id)
			note(p, "joined", "joined")
		case was == nil:
			j.newcomers[p.Id] = old != nil // the first list is of those remembered
		case was.Alive && !p.Alive:
			note(p, "away", "is away")
		case p.Alive && (!was.Alive || was.StartedMs != p.StartedMs):
			note(p, "back", "is back")
		case p.Leaving && !was.Leaving:
			note(p, "leaving", "is handing its work over")
		}
	}
	for _, p := range old {
		if j.peers.Find(p.Id) == nil {
			delete(j.newcomers, p.Id)
			note(p, "left", "is no longer a member")
		}
	}
}

// NoteListing records a conflict, if a listing has replaced that of a rival deploy.
func (j *Journal) NoteListing(l ledger.Listed, peers func() wire.Peers) {
	if l.Old.GetLife() == l.New.Life && l.Old.Incarnation != l.New.Incarnation {
		text := fmt.Sprintf("%s was deployed on both sides of a partition; the older one goes on, and the one supervised by %s is removed",
			l.New.Name, peers().Name(l.Old.Supervisor))
		j.AddEvent(&wire.Event{TimeMs: time.Now().UnixMilli(), Kind: "conflict", Topology: l.New.Name, Text: text})
	}
}

// Events implements api.Daemon.
func (j *Journal) Events(ctx context.Context, follow bool, emit func(api.Event) error) error {
	for seen := int64(0); ; {
		events, total, added := j.Since(seen)
		seen = total
		for _, e := range events {
			if err := emit(api.Event(e)); err != nil {
				return err
			}
		}
		if !follow {
			return nil
		}
		select {
		case <-added:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
