package supervise

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// An assigner sends the plan to the peers that have a part in it, until their instances have
// answered. Each time that it needs fresh reports from all, it starts a new round.
type assigner struct {
	*shared
	round    uint64
	assigned map[string]time.Time // by peer: when it was last sent this round
}

// newRound asks every instance for a fresh report.
func (a *assigner) newRound() {
	a.round++
	clear(a.assigned)
}

func (a *assigner) assign(peer string) {
	a.assigned[peer] = a.now
	to := wire.Address{Peer: peer, Actor: wire.PeerActor}
	if p := a.peers.Find(peer); p.GetRole() >= wire.Role_ROLE_HOST {
		a.send(to, &wire.Assign{Head: a.head(), Term: a.view.Term, Round: a.round, Complete: a.view.Complete})
	} else if p.GetBrowser() {
		a.send(to, a.view.TabAssign(peer, a.self, a.view.Term, a.round))
	}
}

// assignRelays sends the plan to its relays, but for those that have just been sent it.
func (a *assigner) assignRelays() {
	for _, r := range a.head().Plan.Relays {
		if a.now.Sub(a.assigned[r.Via]) >= askAgain {
			a.assign(r.Via)
		}
	}
}

// unheard lists the peers that have an instance which has not answered this
// round, or is not yet ready: the report that says so may have been lost.
func (a *assigner) unheard() (peers []string) {
	for _, in := range a.head().Plan.Instances {
		r := a.tally.report(in.Id)
		if a.present(in) && !slices.Contains(peers, in.Peer) && (!a.current(r) || !r.Ready && r.Failure == "") {
			peers = append(peers, in.Peer)
		}
	}
	return peers
}

// current reports whether r answers this round.
func (a *assigner) current(r *wire.Report) bool {
	return r.GetTerm() == a.view.Term && r.GetRound() == a.round
}
