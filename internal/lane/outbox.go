package lane

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Limits bound the memory of an instance, in bytes.
type Limits struct {
	Batch  int // unless one record is larger
	Local  int // of a batch that stays on its peer, if that may be larger
	Outbox int // of records kept, and of flights down one trunk; see window
	Inbox  int // of records waiting, beside each route's next batch
}

// DefaultLimits keep a LAN or a few cores busy. An inbox holds several
// outboxes, so that it drops batches only under wide fan-in.
var DefaultLimits = Limits{Batch: 256 << 10, Local: 512 << 10, Outbox: 4 << 20, Inbox: 32 << 20}

const maxFlights = 256 // of a branch; beyond it, waiting records share batches

// An Outbox sends the lanes of one instance. It alone decides which clone gets
// which range, and when a range is sent again.
type Outbox struct {
	place  *plan.Placement
	self   uint64
	stage  *plan.Stage
	limits Limits
	post   Post
	window int // limits.Outbox, as it is for this plan

	origins []*Origin
	turn    int    // the origin that gets the next credit
	probes  uint64 // sent so far
	trunks  []*trunk
	clones  map[string][]*clone // by stage
}

// NewOutbox returns the outbox of an instance, with no lanes yet.
func NewOutbox(p *plan.Placement, self *wire.Instance, limits Limits, post Post) *Outbox {
	o := &Outbox{self: self.Id, limits: limits, post: post}
	o.reroute(p.Stage(self.Stage))
	o.Replan(p)
	return o
}

// reroute takes the routes of a stage, and starts every lane down them from its
// floor. Routes change only together with all the instances along them.
func (o *Outbox) reroute(stage *plan.Stage) {
	o.stage, o.trunks, o.clones = stage, nil, nil
	for _, root := range stage.Children(-1) {
		o.trunks = append(o.trunks, newTrunk(stage, root))
	}
	for _, origin := range o.origins {
		o.branch(origin)
	}
}

func (o *Outbox) branch(origin *Origin) {
	origin.branches = nil
	for _, t := range o.trunks {
		origin.branches = append(origin.branches, &branch{trunk: t, floor: origin.floor, cursor: origin.floor})
	}
}

// Resume adds the lane of a unit, with the outputs that the ledger holds.
func (o *Outbox) Resume(u *wire.Unit, outputs []record.Record) *Origin {
	origin := newOrigin(u, outputs)
	o.branch(origin)
	o.origins = append(o.origins, origin)
	return origin
}

// Full reports whether the instance must stop producing: the backpressure.
func (o *Outbox) Full() bool { return o.Bytes() >= o.window }

// Bytes returns the size of the records that are kept.
func (o *Outbox) Bytes() (bytes int) {
	for _, origin := range o.origins {
		bytes += origin.bytes
	}
	return bytes
}

// Idle reports whether no flight is under way.
func (o *Outbox) Idle() bool {
	for _, origin := range o.origins {
		for _, b := range origin.branches {
			if len(b.flights) > 0 {
				return false
			}
		}
	}
	return true
}

// Replan follows a new plan. What was on its way through a clone that is gone
// is sent again. A new consumer asks for what it lacks by itself.
func (o *Outbox) Replan(p *plan.Placement) {
	if stage := p.Stage(o.stage.Name); stage != o.stage {
		o.reroute(stage)
	}
	old := o.clones
	o.place, o.clones, o.window = p, map[string][]*clone{}, window(p, o.stage, o.limits)
	for _, hop := range o.stage.Hops {
		name := hop.Stage.Name
		if hop.Stage.Consumer() || o.clones[name] != nil {
			continue
		}
		for _, in := range p.Active(hop.Stage) {
			c := findClone(old[name], in.Id)
			if c == nil {
				c = &clone{size: firstBatch}
			}
			c.Instance = in
			o.clones[name] = append(o.clones[name], c)
		}
	}
	for _, t := range o.trunks {
		t.local = o.staysHere(t)
		t.early = t.local && o.takesTentative(t)
	}
	o.recall(func(c *clone) bool { return p.Instance(c.Id) == nil })
}

// windowFeeds is how many instances of a stage one Limits.Outbox keeps busy while their commits are under way.
const windowFeeds = 2

// window returns how many bytes an origin may have under way. That grows with the widest stage that it
// feeds, or more hosts would only wait more. It stays within half an inbox, since all may be for one key.
func window(p *plan.Placement, origin *plan.Stage, limits Limits) int {
	widest := 0
	for _, hop := range origin.Hops {
		widest = max(widest, len(p.Active(hop.Stage)))
	}
	return max(limits.Outbox, int(min(int64(limits.Outbox/windowFeeds)*int64(widest), int64(limits.Inbox/2))))
}

// staysHere reports whether every instance down a trunk is on the outbox's own peer.
func (o *Outbox) staysHere(t *trunk) bool {
	here := o.place.Instance(o.self).GetPeer()
	elsewhere := func(in *wire.Instance) bool { return in.Peer != here }
	return !slices.ContainsFunc(o.stage.Hops[t.hop:o.stage.Hops[t.hop].End], func(hop plan.Hop) bool {
		return slices.ContainsFunc(o.place.Active(hop.Stage), elsewhere)
	})
}

// recall takes back every flight that has yet to pass a clone that matches.
func (o *Outbox) recall(match func(*clone) bool) {
	for _, origin := range o.origins {
		for _, b := range origin.branches {
			for _, f := range b.flights {
				for _, l := range f.legs {
					if match(l.clone) {
						f.recall()
					}
				}
			}
		}
	}
}

func findClone(clones []*clone, id uint64) *clone {
	if i := slices.IndexFunc(clones, func(c *clone) bool { return c.Id == id }); i >= 0 {
		return clones[i]
	}
	return nil
}

func (o *Outbox) origin(lane string) *Origin {
	if i := slices.IndexFunc(o.origins, func(origin *Origin) bool { return origin.name == lane }); i >= 0 {
		return o.origins[i]
	}
	return nil
}

// Ack takes an acknowledgement from peer.
func (o *Outbox) Ack(peer string, ack *wire.Ack) {
	origin, consumer := o.origin(ack.Lane), o.place.Named(ack.Sender, peer)
	if origin == nil || consumer == nil || ack.Epoch > origin.epoch {
		return
	}
	current := ack.Epoch == origin.epoch // else its offsets name other records
	if current {
		for _, unit := range o.place.Units(consumer) {
			origin.acked[unit] = max(origin.acked[unit], ack.Offset)
		}
	}
	for _, b := range origin.branches {
		b.settle(origin.acked)
		for hop, offset := range ack.Gaps {
			if !b.has(o.stage, hop) || o.stage.Hops[hop].Stage.Name != consumer.Stage {
				continue
			}
			if !current {
				offset = 0
			}
			if b.isNews(ack.Sender, ack.Probe, o.probes) {
				b.rewind(offset, ack.Sender)
			}
		}
	}
}

// Receipt takes a receipt from peer.
func (o *Outbox) Receipt(now time.Time, peer string, r *wire.Receipt) {
	origin := o.origin(r.Lane)
	c := findClone(o.clones[o.place.Named(r.Sender, peer).GetStage()], r.Sender)
	if origin == nil || c == nil || r.Epoch != origin.epoch || !plausible(r, origin) ||
		r.Hop >= uint32(len(o.stage.Hops)) || o.stage.Hops[r.Hop].Stage.Name != c.Stage {
		return
	}
	c.measure(r)
	for _, b := range origin.branches {
		if !b.has(o.stage, r.Hop) {
			continue
		}
		for _, f := range b.flights {
			f.receive(now, r)
		}
	}
}

// Pump forgets what is acknowledged, and sends all that credit allows.
func (o *Outbox) Pump(now time.Time) {
	for _, origin := range o.origins {
		floor := origin.released
		for _, b := range origin.branches {
			floor = min(floor, b.floor)
		}
		origin.trim(floor)
	}
	for idle := 0; idle < len(o.origins); {
		origin := o.origins[o.turn]
		o.turn = (o.turn + 1) % len(o.origins)
		idle++
		for _, b := range origin.branches {
			if o.sendNext(now, origin, b) {
				idle = 0
			}
		}
	}
}

// sendNext sends a branch's oldest recalled flight, or else a new one.
func (o *Outbox) sendNext(now time.Time, origin *Origin, b *branch) bool {
	limit := origin.released
	if b.early {
		limit = max(limit, origin.proposed)
	}
	limit = min(limit, o.place.Cut(origin.name))
	n := slices.IndexFunc(b.flights, func(f *flight) bool { return !f.sent })
	if n < 0 {
		if n = len(b.flights); b.cursor >= limit || n >= maxFlights {
			return false
		}
	}
	// A branch may always send its first flight, or a merge that waits for it
	// could be what holds the load.
	if n > 0 && b.load >= o.window {
		return false
	}
	legs, size := map[uint32]*leg{}, limit
	for _, h := range b.stateless {
		c := o.choose(now, o.stage.Hops[h].Stage)
		if c == nil {
			return false
		}
		legs[uint32(h)], size = &leg{clone: c}, min(size, c.size)
	}

	var f *flight
	if n == len(b.flights) {
		f = &flight{trunk: b.trunk, from: b.cursor, to: min(limit, b.cursor+size)}
		o.fit(origin, f)
		b.flights, b.cursor = append(b.flights, f), f.to
		f.combinable, b.plain = b.combines && b.plain == 0, max(b.plain-1, 0)
	} else {
		// It keeps its bounds, by which a slow clone knows it, unless it has
		// turned out to grow into more than a batch.
		f = b.flights[n]
		rest := &flight{trunk: b.trunk, to: f.to, repeat: true, only: f.only}
		f.from = max(f.from, b.floor)
		if o.fit(origin, f); f.to < rest.to {
			rest.from, b.flights = f.to, slices.Insert(b.flights, n+1, rest)
		}
	}
	f.legs, f.sent, f.moved = legs, true, now
	f.weigh(int(min(float64(f.bytes)*b.growth, maxWeight)))

	header := &wire.Batch{
		Lane: origin.name, Epoch: origin.epoch, From: f.from, To: f.to, End: origin.ended && f.to == origin.next,
		Floor: origin.floor, Hop: uint32(b.hop), Via: map[uint32]uint64{}, Sender: o.self, Revision: o.place.Head.Revision,
		Only: f.only, Watermark: origin.watermarkAt(f.to), Marker: origin.markers.Within(f.from, f.to),
		Combinable: f.combinable && !f.repeat, // a consumer may have part of one that is sent again
	}
	if f.to > origin.released {
		header.Tentative = origin.generation
	}
	if o.stage.Changes() {
		header.Watermark = origin.tableMarkAt(f.to)
	}
	for hop, l := range legs {
		l.clone.owed += f.to - f.from
		header.Via[hop] = l.clone.Id
	}
	batch := Batch{header, origin.slice(f.from, f.to)}
	if f.from < origin.resumed && slices.ContainsFunc(batch.Records, isRetry) {
		batch = liftRetries(o.stage, batch)
	}
	deliver(o.place, o.stage.Hops[b.hop], batch, o.post)
	return true
}

// fit shortens f to what will make a batch, as things have lately grown on the way.
func (o *Outbox) fit(origin *Origin, f *flight) {
	limit := o.limits.Batch
	if f.trunk.local {
		limit = max(limit, o.limits.Local)
	}
	budget := int(float64(limit) / f.trunk.growth)
	records := origin.slice(f.from, f.to)
	if end := f.from + uint64(len(records)); len(origin.slice(end, f.to)) > 0 {
		f.to = end
	}
	f.bytes = 0
	for i := range records {
		size := records[i].Size()
		if i > 0 && f.bytes+size > budget {
			f.to = records[i].Offset
			break
		}
		f.bytes += size
	}
}

// choose returns the clone of a stage that has credit and would finish first.
// One that was lately overdue is passed over, unless all were.
func (o *Outbox) choose(now time.Time, stage *plan.Stage) *clone {
	clones := o.clones[stage.Name]
	trusted := func(c *clone) bool { return !now.Before(c.backoffUntil) }
	picky := slices.ContainsFunc(clones, trusted)
	var best *clone
	for _, c := range clones {
		if c.hasCredit() && (!picky || trusted(c)) && (best == nil || c.backlog() < best.backlog()) {
			best = c
		}
	}
	return best
}
