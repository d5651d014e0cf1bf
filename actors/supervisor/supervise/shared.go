package supervise

import (
	"fmt"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// shared is what all parts of a Supervisor know, and the time and the mail of the current step.
type shared struct {
	self     string
	view     ledger.View
	peers    wire.Peers
	tally    tally
	crashes  crashes
	proposed time.Time // when a decision on this revision was last proposed

	now  time.Time
	mail []wire.Mail
}

func (sh *shared) event(kind, peer, format string, args ...any) {
	sh.send(wire.Everyone, &wire.Event{
		TimeMs: sh.now.UnixMilli(), Kind: kind, Topology: sh.head().Name, Peer: sh.peers.Name(peer), Text: fmt.Sprintf(format, args...),
	})
}

func (sh *shared) rejectsFull() bool { return sh.view.Rejects.GetBytes() >= ledger.MaxRejects }

func (sh *shared) head() *wire.Head { return sh.view.Head }

// present reports whether an instance, and the daemon that was given it, are still there.
func (sh *shared) present(in *wire.Instance) bool {
	p := sh.peers.Find(in.Peer)
	return p.GetAlive() && p.StartedMs == in.PeerStartedMs && !sh.crashes.has(in.Id)
}

// decide proposes an entry that holds only if the head is still the one we saw.
func (sh *shared) decide(e *wire.Entry) {
	if sh.now.Sub(sh.proposed) >= askAgain && sh.peers.Quorum(sh.head().Keepers) {
		sh.proposed, e.Base = sh.now, sh.head().Revision
		sh.propose(e)
	}
}

func (sh *shared) propose(e *wire.Entry) {
	sh.send(wire.Address{Peer: sh.self, Actor: wire.KeeperActor}, ledger.Proposal{Incarnation: sh.head().Incarnation, Entry: e})
}

func (sh *shared) send(to wire.Address, body any) {
	sh.mail = append(sh.mail, wire.Mail{To: to, Body: body})
}
