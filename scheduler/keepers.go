package scheduler

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const groupSize = 3

// Steadiest lists the daemons that could keep a ledger, the most likely to stay
// first: those on mains power, then those that have run longest.
func Steadiest(peers wire.Peers) []*wire.Peer {
	daemons := slices.DeleteFunc(slices.Clone(peers), func(p *wire.Peer) bool { return !p.Daemon() || p.Leaving })
	mobile := func(p *wire.Peer) int {
		if p.Metrics != nil && p.Metrics.Battery != nil {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(daemons, func(a, b *wire.Peer) int {
		return cmp.Or(cmp.Compare(mobile(a), mobile(b)), cmp.Compare(a.StartedMs, b.StartedMs))
	})
	return daemons
}

// Keepers chooses the keepers of a ledger, given the current ones and their
// leader. One that is away keeps its place until lost says otherwise and there
// is a daemon to take it. Fewer than three have one vote between them, since
// with two votes the loss of either would stop both.
func Keepers(current []*wire.Keeper, leader string, peers wire.Peers, lost func(peer string) bool) (voters, learners []string) {
	var live, away, spare []string
	votes := map[string]bool{}
	for _, k := range current {
		votes[k.Peer] = k.Voter
		switch p := peers.Find(k.Peer); {
		case p == nil || p.Leaving && p.Alive:
		case k.Peer == leader:
			live = slices.Insert(live, 0, k.Peer)
		case p.Alive:
			live = append(live, k.Peer)
		default:
			away = append(away, k.Peer)
		}
	}
	for _, p := range Steadiest(peers) {
		if _, keeps := votes[p.Id]; !keeps {
			spare = append(spare, p.Id)
		}
	}
	if len(live)+len(spare) == 0 { // the leader is leaving, with nobody to hand over to
		for _, k := range current {
			if k.Voter {
				voters = append(voters, k.Peer)
			} else {
				learners = append(learners, k.Peer)
			}
		}
		return voters, learners
	}
	var missed, gone []string
	for _, peer := range away {
		if lost(peer) || len(live) == 0 {
			gone = append(gone, peer)
		} else {
			missed = append(missed, peer)
		}
	}
	chosen := slices.Concat(live, missed, spare, gone)
	chosen = chosen[:min(len(chosen), groupSize)]
	// A learner that is away cannot catch up, so it cannot be given a vote.
	if len(chosen) == groupSize && !slices.ContainsFunc(chosen, func(peer string) bool { return slices.Contains(away, peer) && !votes[peer] }) {
		return chosen, nil
	}
	return chosen[:1], chosen[1:]
}
