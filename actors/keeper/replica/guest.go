package replica

import (
	"math"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// claiming stands in leader.proposed for a guest's claim, which has no number.
const claiming = math.MaxUint64

// serveGuest takes what a guest may ask, which is only for an instance that the
// plan has on it, and one entry at a time.
func (k *Keeper) serveGuest(from wire.Address, msg any) {
	request, ok := msg.(interface {
		GetIncarnation() string
		GetInstance() uint64
	})
	if !ok {
		return
	}
	g, id := k.groups[request.GetIncarnation()], request.GetInstance()
	if g == nil || !g.serving || g.proposed[id] != 0 {
		return
	}
	in := g.ledger.Placement().Named(id, from.Peer)
	if _, load := msg.(*wire.Load); in == nil || !load && (in.Standby || len(in.Partitions) == 0) {
		return
	}
	g.stir()
	switch m := msg.(type) {
	case *wire.Load:
		g.serve(from, m)
	case *wire.Claim:
		g.propose(&wire.Entry{Peer: from.Peer, Change: &wire.Entry_Claim{Claim: m}})
		g.proposed[id] = claiming
	case *wire.Commit:
		if g.ledger.Sound(m) {
			g.serve(from, m)
		} else {
			k.tell(ledger.Unsound{Incarnation: g.Incarnation, Instance: id})
		}
	}
}
