package replica

import (
	"slices"
	"time"

	"go.etcd.io/raft/v3"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Raft's own election timer would need a heartbeat in every group, and its
// randomness cannot be seeded. So followers never tick, and stand for election
// when the directory says that their leader is gone. Pre-vote keeps one that is
// wrong about that from doing harm.
const (
	electSoon  = 150 * time.Millisecond // at most, after a leader's death
	electLater = 300 * time.Millisecond // to twice that: time for a leader to speak, or a round to end
)

// watchLeader sets or clears the time of g's next campaign.
func (g *group) watchLeader() {
	lead := g.node.BasicStatus().Lead
	switch {
	// A keeper that has missed its own removal can still win an election, and
	// drops out without a word when it hears. So its being alive is not enough.
	case lead == g.Id || g.keeper(lead).GetVoter() && g.alive(lead),
		!g.keeper(g.Id).GetVoter(),
		!g.k.peers.Quorum(g.keepers()):
		g.elect = time.Time{}
	case !g.elect.IsZero():
	case g.soleVoter() != nil:
		g.campaign()
	case lead != raft.None:
		g.elect = g.k.now.Add(g.jitter(electSoon))
	default:
		g.elect = g.k.now.Add(electLater + g.jitter(electLater))
	}
}

func (g *group) campaign() {
	g.elect = g.k.now.Add(electLater + g.jitter(electLater))
	g.stir()
	g.ignore(g.node.Campaign())
}

func (g *group) jitter(d time.Duration) time.Duration {
	return time.Duration(g.k.rand.Int64N(int64(d)))
}

// peerChanged notes that a peer came, went or restarted.
func (g *group) peerChanged(peer string, restarted bool) {
	if g.soleVoter().GetPeer() == peer {
		g.saveWhole()
	}
	switch lead := g.node.BasicStatus().Lead; {
	case !slices.ContainsFunc(g.keepers(), func(k *wire.Keeper) bool { return k.Peer == peer }):
	case lead == g.Id:
		g.stir()      // entries may have waited for it
		g.stayAwake() // it may not know who leads, or may know of a newer leader
		for id, c := range g.copies {
			if g.peerOf(id) == peer {
				c.expires = g.k.now
			}
		}
	case restarted && g.peerOf(lead) == peer:
		g.ignore(g.node.ForgetLeader())
	}
}
