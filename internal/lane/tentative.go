package lane

// Stages on one daemon commit together. An origin does not wait for its commit to be confirmed
// before it sends the outputs to consumers beside it, whose commits can then share the sync.
// Those batches are tentative. These rules keep that exact:
//
//  1. Only a consumer that does nothing but commit gets them, so never a sink.
//  2. A commit names the generation of each origin whose tentative batches it may rest on.
//  3. The ledger applies it only once it has those offsets from that very generation. If it
//     never will, the consumer starts again from the ledger.

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Propose says that all that the lanes have is in a commit. It reports whether any of that will go ahead.
func (o *Outbox) Propose() (ahead bool) {
	// Were an origin replaced now, its consumers would have to start again too.
	if head := o.place.Head; head.Update != nil || slices.ContainsFunc(head.Plan.Instances, (*wire.Instance).GetStandby) {
		return false
	}
	for _, origin := range o.origins {
		origin.proposed = origin.next
		ahead = ahead || origin.next > origin.released
	}
	return ahead && slices.ContainsFunc(o.trunks, func(t *trunk) bool { return t.early })
}

func (o *Outbox) takesTentative(t *trunk) bool {
	follows := false // a view's commit is in no hurry, so the origin's must not wait for that alone
	for _, hop := range t.consumers {
		s := o.stage.Hops[hop].Stage
		if s.Kind == plan.Sink || s.Kind == plan.Channel || s.Buffer != nil {
			return false
		}
		follows = follows || s.Kind != plan.View
	}
	return follows
}

// onlyTo drops the mail for other peers. Once a plan has moved its consumer, a tentative batch
// is as good as lost, and is asked for again.
func onlyTo(peer string, post Post) Post {
	return func(to wire.Address, body any) {
		if to.Peer == peer {
			post(to, body)
		}
	}
}

// tentative is what an inlet has had of such batches, beyond what it has committed.
type tentative struct {
	generation uint64 // the oldest; 0 for none
	to         uint64
}

func (t *tentative) note(b *wire.Batch) {
	if b.Tentative == 0 {
		return
	}
	if t.generation == 0 || b.Tentative < t.generation {
		t.generation = b.Tentative
	}
	t.to = max(t.to, b.To)
}

func (t *tentative) settle(committed *wire.Position) {
	if committed.GetOffset() >= t.to {
		*t = tentative{}
	}
}

// After returns what the next commit rests on, as wire.Commit has it.
func (in *Inbox) After() (generations map[string]uint64) {
	for _, l := range in.inlets {
		if l.tentative.generation != 0 && l.taken.Compare(l.committed) > 0 {
			if generations == nil {
				generations = map[string]uint64{}
			}
			generations[l.name] = l.tentative.generation
		}
	}
	return generations
}

// Bytes returns the size of the batches that wait.
func (in *Inbox) Bytes() int { return in.bytes }
