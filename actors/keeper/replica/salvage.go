package replica

import (
	"go.etcd.io/raft/v3/raftpb"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// salvage says how recent our copy of a ledger is and, if told to, founds a new
// era on it. Any prefix of a log is a consistent ledger, since nothing is
// committed downstream before what it derives from; it is only out of date.
func (k *Keeper) salvage(from wire.Address, m *wire.Salvage) {
	g := k.groups[m.Incarnation]
	reply := &wire.Salvaged{}
	switch {
	case m.Force && k.peers.Find(from.Peer).GetRole() != wire.Role_ROLE_ADMIN:
		reply.Error = "only an admin may recover a topology"
	case g == nil || g.ledger == nil:
		reply.Error = "it holds no copy of the ledger"
	case m.Force && g.Era == m.Era:
		g.secede()
	default:
		reply.Index = g.log.last()
		reply.Term = g.log.termAt(reply.Index)
		if g.soleVoter() != nil {
			reply.WholeMs = g.wholeMs
		}
	}
	k.send(from, reply)
}

// secede replaces g by a group of one. Entries that g does not know to be
// committed are applied too, since the lost keepers may have confirmed them.
func (g *group) secede() {
	last := g.log.last()
	for _, e := range g.log.between(g.Applied, last) {
		if e.GetType() == raftpb.EntryNormal && len(e.Data) > 0 {
			g.ledger.Apply(g.decode(e))
		}
	}
	g.ledger.Recover(NextEra(g.Era, g.k.rand.Uint32()), &wire.Keeper{Id: g.Id, Peer: g.k.self, Voter: true})
	g.ledger.Save()
	g.close()
	term := g.Term + 1
	g.k.startGroup(&wire.Replica{
		Incarnation: g.Incarnation, Era: g.ledger.Head().Era, Id: g.Id, Slot: g.Slot,
		Term: term, Commit: last, Applied: last, Compacted: last, CompactedTerm: term, Exposed: g.Exposed,
	})
}

// NextEra returns an era that outranks another. Chance tells apart two that
// were begun on different copies at once, and spaces their instance ids.
func NextEra(era uint64, chance uint32) uint64 { return (era>>48+1)<<48 | uint64(chance>>8)<<24 }
