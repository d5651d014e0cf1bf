package lane

import (
	"math"
	"slices"
	"weak"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// An Inbox receives the lanes of a consumer's instance. It gives out each
// offset once and in order, and acknowledges only what is committed.
type Inbox struct {
	place  *plan.Placement
	self   uint64
	stage  *plan.Stage
	limits Limits
	post   Post

	inlets []*inlet
	byLane map[string]*inlet
	turn   int // the inlet that Peek starts at
	bytes  int

	// The memory of the last Peek's runs, for the next. It points to their records,
	// so an idle inbox must not keep it.
	room weak.Pointer[[]work.Call]
}

// NewInbox returns the inbox of an instance that holds units, and asks every
// origin for all that the units have not committed.
func NewInbox(p *plan.Placement, self *wire.Instance, units []*wire.Unit, limits Limits, post Post) *Inbox {
	in := &Inbox{place: p, self: self.Id, stage: p.Stage(self.Stage), limits: limits, post: post, byLane: map[string]*inlet{}}
	for _, feed := range in.stage.Feeds {
		for partition, name := range feed.Origin.Units() {
			l := newInlet(name, plan.Lane{Origin: feed.Origin, Partition: partition}, feed.Hops, Least(units, name))
			l.furthest = slices.MaxFunc(units, byPosition(name)).Inputs[name]
			l.table = slices.ContainsFunc(l.routes, func(r *route) bool { return in.stage.Table(r.input) })
			in.inlets = append(in.inlets, l)
			in.byLane[name] = l
			in.ack(l, l.routes...)
		}
	}
	return in
}

// Least returns the position of the unit that is furthest behind in a lane.
func Least(units []*wire.Unit, lane string) *wire.Position {
	return slices.MinFunc(units, byPosition(lane)).Inputs[lane]
}

func byPosition(lane string) func(a, b *wire.Unit) int {
	return func(a, b *wire.Unit) int { return a.Inputs[lane].Compare(b.Inputs[lane]) }
}

// Replan follows a new plan, and tells each new origin where the instance stands.
func (in *Inbox) Replan(p *plan.Placement) {
	old := in.place
	in.place = p
	for _, l := range in.inlets {
		if p.Holder(l.lane).GetId() != old.Holder(l.lane).GetId() {
			in.ack(l)
		}
	}
}

// Offer takes a batch from peer.
func (in *Inbox) Offer(peer string, b Batch) {
	h := b.Header
	l := in.byLane[h.Lane]
	hop, ok := Admit(in.place, in.stage, peer, h)
	if !ok || h.Epoch < l.taken.GetEpoch() {
		return
	}
	if l.taken.GetEnded() {
		in.ack(l) // nothing follows the end, in any epoch
		return
	}
	if h.Epoch > l.taken.GetEpoch() {
		// The offsets may now name other records. All that the origin still has
		// is taken, at the price of repeats.
		in.bytes -= l.advance(&wire.Position{Epoch: h.Epoch, Offset: h.Floor})
	}
	r := l.route(h.Hop)
	taken := l.taken.GetOffset()
	switch next := r.received == taken && h.From <= taken; {
	case h.To <= r.received:
		in.ack(l) // the origin may have missed the last one
	case h.Combinable && hop.Combined != nil && l.wouldCut(r, h):
		in.ack(l, r) // it cannot be cut, and comes again with a row for each record
	case (in.bytes >= in.limits.Inbox || len(r.batches) >= MaxWaiting) && !next:
		r.dropped = true
	default:
		l.tentative.note(h)
		in.bytes += r.insert(b)
	}
}

// Refuse drops all that waits of a lane, and asks for it again. It then comes with no rows combined.
func (in *Inbox) Refuse(lane string) {
	l := in.byLane[lane]
	for _, r := range l.routes {
		in.bytes -= r.drop(math.MaxUint64)
		r.received = l.taken.GetOffset()
	}
	in.ack(l, l.routes...)
}

// Probe answers a probe from peer.
func (in *Inbox) Probe(peer string, p *wire.Probe) {
	l := in.byLane[p.Lane]
	if l == nil || in.place.Named(p.Sender, peer).GetStage() != l.lane.Origin.Name {
		return
	}
	r := l.route(p.Hop)
	if r != nil && (p.Epoch > l.taken.GetEpoch() || r.received < p.Offset) && in.wants(l, r) {
		in.answer(p.Number, l, r)
	} else {
		in.ack(l)
	}
}

// wants reports whether the batches that a route lacks would be taken now.
func (in *Inbox) wants(l *inlet, r *route) bool {
	return in.bytes <= in.limits.Inbox/2 || r.received == l.taken.GetOffset()
}

// Peek returns what can be applied now: about limit records at most, and no
// more than a few batches' bytes. The lanes take turns. The next Peek writes over the runs' records.
func (in *Inbox) Peek(limit int) []Run { return in.PeekMore(limit, 0) }

// PeekMore is Peek for at least so many bytes, if they are there.
func (in *Inbox) PeekMore(limit, bytes int) []Run {
	room := in.room.Value()
	if room == nil {
		room = new([]work.Call)
		in.room = weak.Make(room)
	}
	*room = (*room)[:0]
	var runs []Run
	bytes, loading := max(bytes, 4*in.limits.Batch), in.loading()
	for range in.inlets {
		l := in.inlets[in.turn]
		in.turn = (in.turn + 1) % len(in.inlets)
		if loading && !l.table {
			continue
		}
		if run, size := l.peek(limit, bytes, room); run.To != nil {
			runs = append(runs, run)
			if limit, bytes = limit-len(run.Records), bytes-size; limit <= 0 || bytes <= 0 {
				break
			}
		}
	}
	return runs
}

// Advance notes that a run from Peek, or the start of one, has been applied. It returns
// what the hops on the way have refused of it, which belongs in the same commit.
func (in *Inbox) Advance(run Run) []*wire.Reject {
	l := in.byLane[run.Lane]
	if run.To.Compare(l.taken) <= 0 {
		return nil // a new epoch began meanwhile
	}
	rejects := l.rejects(run.To.Offset)
	in.bytes -= l.advance(run.To)
	for _, l := range in.inlets {
		for _, r := range l.routes {
			if r.dropped && in.wants(l, r) {
				in.ack(l, r)
			}
		}
	}
	return rejects
}

// Committed acknowledges positions, by lane, that the ledger holds for every unit.
func (in *Inbox) Committed(positions map[string]*wire.Position) {
	for _, l := range in.inlets {
		if position, ok := positions[l.name]; ok {
			l.committed = position
			l.tentative.settle(position)
			in.ack(l)
		}
	}
}

// Pending reports whether Peek would return something.
func (in *Inbox) Pending() bool {
	loading := in.loading()
	return slices.ContainsFunc(in.inlets, func(l *inlet) bool { return (l.table || !loading) && l.received() > l.taken.GetOffset() })
}

// loading reports whether a table has yet to end, or to be whole again. The other lanes wait for that,
// which cannot stall the table, since a topology may not derive them from it.
func (in *Inbox) loading() bool {
	return slices.ContainsFunc(in.inlets, (*inlet).unsettled)
}

// Ended reports whether every lane has been applied to its end.
func (in *Inbox) Ended() bool {
	for range in.Open() {
		return false
	}
	return slices.ContainsFunc(in.inlets, func(l *inlet) bool { return l.taken.GetEnded() }) // and not all are vacant
}

// ack tells a lane's origin what is committed, and what gaps lack.
func (in *Inbox) ack(l *inlet, gaps ...*route) { in.answer(0, l, gaps...) }

// answer is ack for the gaps that a probe has found.
func (in *Inbox) answer(probe uint64, l *inlet, gaps ...*route) {
	origin := in.place.Holder(l.lane)
	if origin == nil {
		return
	}
	ack := &wire.Ack{Lane: l.name, Epoch: l.taken.GetEpoch(), Sender: in.self, Probe: probe}
	if l.committed.GetEpoch() == ack.Epoch {
		ack.Offset = l.committed.GetOffset()
	}
	for _, r := range gaps {
		if ack.Gaps == nil {
			ack.Gaps = map[uint32]uint64{}
		}
		ack.Gaps[r.hop], r.dropped = r.received, false
	}
	in.post(in.place.Address(origin), ack)
}
