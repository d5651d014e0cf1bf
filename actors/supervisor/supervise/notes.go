package supervise

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	noteEvery    = time.Second     // between two offers of notes
	notePatience = 3 * time.Second // how long they wait for a commit to take them along

	// A status waits so long for its counts to be stored, and no more than so many wait.
	countPatience = 2 * time.Second
	maxAwaiting   = 256
)

// A noter has the ledger store what only the supervisor knows: the counts of stateless instances,
// and the log. A count is stored before a user sees it, so no crash can make it fall.
type noter struct {
	*shared
	logs *logRing

	serial   uint64      // of the last offer
	offer    *wire.Notes // the last, until it is stored
	offered  time.Time
	pressed  bool      // that offer was to be stored at once
	since    time.Time // when the oldest news came that is not stored; zero if there is none
	awaiting []awaiting
}

// An awaiting is a reply whose counts are not yet stored.
type awaiting struct {
	wire.Mail
	serial uint64
	until  time.Time
}

// touch says that a count or the log has changed.
func (n *noter) touch() { n.since = wire.Earliest(n.since, n.now) }

// note offers what is new, and sends the replies that have waited for it.
func (n *noter) note() {
	stored := n.view.Notes
	has := func(serial uint64) bool { return stored.GetTerm() == n.view.Term && stored.GetSerial() >= serial }
	if n.offer != nil && has(n.serial) {
		if n.offer, n.since = nil, n.now; n.countsStored() && n.logs.next() <= stored.NextLine {
			n.since = time.Time{}
		}
	}
	n.awaiting = slices.DeleteFunc(n.awaiting, func(a awaiting) bool {
		done := has(a.serial) || !n.now.Before(a.until)
		if done {
			n.mail = append(n.mail, a.Mail)
		}
		return done
	})
	if !n.since.IsZero() && !n.now.Before(n.due()) {
		n.propose(n.head().State != wire.State_STATE_RUNNING || n.now.Sub(n.since) >= notePatience)
	}
}

// due returns when to offer the notes next.
func (n *noter) due() time.Time {
	if n.head().State != wire.State_STATE_RUNNING && n.offer == nil {
		return n.now
	}
	return n.offered.Add(noteEvery)
}

// wake returns when note wants to be called, or zero.
func (n *noter) wake() (at time.Time) {
	if !n.since.IsZero() {
		at = n.due()
	}
	if len(n.awaiting) > 0 {
		at = wire.Earliest(at, n.awaiting[0].until)
	}
	return at
}

// propose offers the notes to the next commit or, if they are pressing, has them stored by themselves.
func (n *noter) propose(pressing bool) {
	n.offered = n.now
	lines, next := n.logs.unstored(n.now, n.view.Notes.GetNextLine(), n.head().State != wire.State_STATE_RUNNING)
	if len(lines) == 0 && n.countsStored() && n.offer == nil {
		if next == n.logs.next() {
			n.since = time.Time{}
		}
		return
	}
	if !n.writable() {
		return
	}
	n.serial++
	n.offer, n.pressed = &wire.Notes{Term: n.view.Term, Serial: n.serial, Tallies: n.tally.notes(), Lines: lines, NextLine: next}, pressing
	e := &wire.Entry{Notes: n.offer}
	if pressing {
		e.Change = &wire.Entry_Commit{Commit: &wire.Commit{}}
	}
	n.shared.propose(e)
}

func (n *noter) writable() bool { return n.peers.Roomy().Quorum(n.head().Keepers) }

func (n *noter) countsStored() bool { return n.countsAre(n.view.Notes) }

func (n *noter) countsAre(notes *wire.Notes) bool {
	return slices.EqualFunc(n.tally.notes(), notes.GetTallies(), func(a, b *wire.Tally) bool { return proto.Equal(a, b) })
}

// sendOnceStored sends a reply as soon as the ledger has the counts that are in it.
func (n *noter) sendOnceStored(to wire.Address, reply *wire.Reply) {
	if n.countsStored() || !n.writable() || len(n.awaiting) == maxAwaiting {
		n.send(to, reply)
		return
	}
	if n.touch(); n.offer == nil || !n.pressed || !n.countsAre(n.offer) {
		n.propose(true)
	}
	n.awaiting = append(n.awaiting, awaiting{wire.Mail{To: to, Body: reply}, n.serial, n.now.Add(countPatience)})
}
