package instance

import (
	"fmt"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// deferFor is how long a commit that came too early waits at first, before it is sent again.
const deferFor = 10 * time.Millisecond

// A holder is an instance that holds units: any but a stateless one.
//
// It commits before it emits. Positions, keys and outputs go to the ledger in
// one commit, and only its confirmation releases the outputs and acknowledges
// the inputs. One commit is under way at a time, and the work that is done
// meanwhile makes up the next. Only consumers on its own daemon get the outputs
// sooner, in the tentative batches that package lane describes.
type holder struct {
	*Instance
	role  role
	phase phase
	keys  *keyStore // of a keyed stage

	since   uint64 // keys holds every key as of this log index or later
	outputs map[string][]record.Record

	units   []*wire.Unit // as they would be committed now
	inbox   *lane.Inbox
	outbox  *lane.Outbox
	origins []*lane.Origin // parallel to units

	changed bool            // since the last commit was made
	moved   map[string]bool // lanes whose positions did
	number  uint64
	commit  *commit // under way
	ticked  time.Time

	shipment shipment

	rejects     []*wire.Reject // for the next commit
	rejectBytes int

	commitAt   time.Time // when the last was made
	backToBack bool      // more was waiting when that was confirmed

	announced *wire.Watermark
	outgrown  bool
	undone    *wire.Grant // the last that has made it start again
}

// A role is what one kind of holder does with records.
type role interface {
	// step takes each message, after the holder's inbox and outbox have seen it.
	step(from wire.Address, msg any)
	// proceed starts whatever can start.
	proceed()
	// busy reports whether it has work under way.
	busy() bool
	// wake returns when a wire.Tick is wanted, or zero.
	wake() time.Time

	// seal adds to a unit's change whatever else the role must commit.
	seal(c *wire.Change)
	// sealed says that the last change is committed.
	sealed()
	// mayWait reports whether no record is waiting for the next commit.
	mayWait() bool
	// haste says how soon the commit that is being made is needed.
	haste() haste
	// amend adds the role's part to the holder's report.
	amend(r *wire.Report)
}

// plainRole is embedded in every role, for the last five methods that most have no use for.
type plainRole struct{}

func (plainRole) seal(*wire.Change)  {}
func (plainRole) sealed()            {}
func (plainRole) mayWait() bool      { return false }
func (plainRole) haste() haste       { return usual }
func (plainRole) amend(*wire.Report) {}

type commit struct {
	*wire.Commit
	acks map[string]*wire.Position // by lane
}

func newHolder(i *Instance) *holder {
	h := &holder{Instance: i, moved: map[string]bool{}, outputs: map[string][]record.Record{}}
	if i.stage.Kind == plan.Keyed {
		h.keys = newKeyStore(i.Limits.Patch)
	}
	return h
}

func (h *holder) replan() {
	if h.outbox != nil {
		h.outbox.Replan(h.place)
	}
	if h.inbox != nil {
		h.inbox.Replan(h.place)
	}
	h.watchShipment()
}

func (h *holder) step(from wire.Address, msg any) {
	switch m := msg.(type) {
	case *wire.Page:
		if h.phase != working { // else it is its role's
			h.takePage(m)
		}
	case *wire.Grant:
		if h.phase == claiming && h.fromLedger(from) && len(m.Units) == len(h.self.Partitions) {
			h.takeGrant(m)
		} else if h.commit != nil && h.fromLedger(from) && len(m.Units) == len(h.units) && m.Units[0].Generation > h.units[0].Generation {
			h.undone, h.phase, h.commit, h.request, h.loading = m, undoing, nil, request{}, request{}
		}
	case *wire.Deferred:
		if h.commit != nil && m.Number == h.commit.Number && h.fromLedger(from) {
			if h.request.sent = false; h.request.probed { // it was lost, and has waited long enough
				h.sendRequest(&h.request)
			} else {
				h.request.due = h.now.Add(deferFor << min(h.request.tries, 8))
			}
		}
	case *wire.Committed:
		if h.commit != nil && m.Number == h.commit.Number && h.fromLedger(from) {
			h.committed()
		}
	case *wire.ParcelKept:
		h.takeParcelKept(from.Peer, m)
	case wire.Tick:
		h.watchShipment()
	}
	if h.phase != working {
		return // an inbox begins by asking for all that was dropped here
	}
	if h.inbox != nil {
		switch m := msg.(type) {
		case lane.Batch:
			h.inbox.Offer(from.Peer, m)
		case *wire.Probe:
			h.inbox.Probe(from.Peer, m)
		}
	}
	if h.outbox != nil {
		switch m := msg.(type) {
		case *wire.Ack:
			h.outbox.Ack(from.Peer, m)
		case *wire.Receipt:
			h.outbox.Receipt(h.now, from.Peer, m)
		case wire.Tick:
			h.ticked = h.now
			h.outbox.Tick(h.now)
		}
	}
	h.role.step(from, msg)
}

func (h *holder) proceed() {
	if h.phase != working {
		h.takeOver()
		return
	}
	h.pump() // first, since acknowledgements make room for the role
	h.role.proceed()
	h.pump()
	if h.changed && h.commit == nil && !h.now.Before(h.commitDue()) {
		h.makeCommit()
	}
}

// commitDue returns the earliest time for the next commit.
func (h *holder) commitDue() time.Time {
	if h.role.mayWait() {
		return h.commitAt.Add(trickleEvery)
	}
	if h.backToBack {
		return h.commitAt.Add(h.Limits.CommitEvery)
	}
	return h.commitAt
}

func (h *holder) pump() {
	if h.outbox == nil {
		return
	}
	for n, origin := range h.origins {
		switch {
		case h.stage.Rereadable():
			origin.Release(origin.Next())
		case h.units[n].Eager && !origin.Ended(): // the end is never sent twice with two meanings
			origin.Release(origin.Next())
		}
	}
	if h.outbox.Idle() {
		h.ticked = h.now
	}
	h.outbox.Pump(h.now)
}

// updating reports whether lanes are being brought level for the next version.
// Nothing then starts that is not needed for that.
func (h *holder) updating() bool { return h.place.Head.Update != nil }

// still reports whether the sources are stopped, and the passing of time must make no records either.
func (h *holder) still() bool { return h.updating() || h.place.Head.Halt.Pauses() }

// blocked reports whether there is no room for more output. During an update
// there must be, since nothing beyond the cut can leave.
func (h *holder) blocked() bool { return h.outbox.Full() && !h.updating() || h.crowded() }

// advance notes that the work on some runs is done.
func (h *holder) advance(runs ...lane.Run) {
	for _, run := range runs {
		h.arrive(run)
		h.setAside(h.inbox.Advance(run)...)
		for _, u := range h.units {
			if run.To.Compare(u.Inputs[run.Lane]) > 0 {
				u.Inputs[run.Lane] = run.To
			}
		}
		h.moved[run.Lane], h.changed = true, true
	}
}

// emit appends a record to the lane of a unit, if anything reads it.
func (h *holder) emit(unit int, r record.Record) {
	if len(h.stage.Hops) > 0 {
		h.origins[unit].Append(r)
	}
}

// end marks the units as ended, and ends their lanes.
func (h *holder) end() {
	for n, u := range h.units {
		if !u.Ended {
			u.Ended, h.changed = true, true
			if h.outbox != nil {
				h.origins[n].End()
			}
		}
	}
}

func (h *holder) makeCommit() {
	haste := h.role.haste()
	h.number++
	c := &commit{&wire.Commit{Incarnation: h.place.Head.Incarnation, Instance: h.ID, Number: h.number}, map[string]*wire.Position{}}
	for n, u := range h.units {
		change := &wire.Change{}
		if h.stores() {
			origin := h.origins[n]
			change.Outputs = wire.Pack(origin.Since(u.Next))
			u.Floor, u.Next = origin.Floor(), origin.Next()
		}
		change.Unit = &wire.Unit{
			Name: u.Name, Generation: u.Generation, Inputs: map[string]*wire.Position{},
			Floor: u.Floor, Next: u.Next, Ended: u.Ended, Checkpoint: u.Checkpoint, Counts: u.Counts.Plus(nil), Clocks: u.Clocks,
		}
		for name := range h.moved {
			change.Unit.Inputs[name] = u.Inputs[name]
		}
		h.role.seal(change)
		c.Changes = append(c.Changes, change)
	}
	for name := range h.moved {
		c.acks[name] = lane.Least(h.units, name)
	}
	if h.keys != nil {
		for _, k := range h.keys.flush() {
			change := c.Changes[h.unitOf(k.Key)]
			change.Keys = append(change.Keys, k)
		}
	}
	clear(h.moved)
	c.Rejects, h.rejects, h.rejectBytes = h.rejects, nil, 0
	if h.inbox != nil {
		c.After = h.inbox.After()
	}
	if c.Urgent = !h.Tab && (haste == awaited || h.pressed()); h.Tab {
		h.ask(c.Commit)
	} else if !h.ship(c.Commit) {
		// A commit with rejects may have to wait for room, and would keep those behind it waiting.
		ahead := h.stores() && !h.units[0].Eager && len(c.Rejects) == 0 && h.outbox.Propose()
		c.Followed, c.Patient = ahead && haste != awaited, haste == patient
		h.ask(c.Commit)
		h.pump() // after the commit, which those of its consumers must not overtake
	}
	h.changed, h.commit, h.commitAt = false, c, h.now
}

func (h *holder) committed() {
	for n, origin := range h.origins {
		origin.Release(h.commit.Changes[n].Unit.Next)
	}
	if h.inbox != nil {
		h.inbox.Committed(h.commit.acks)
	}
	if h.keys != nil {
		h.keys.confirm()
	}
	h.commit, h.backToBack = nil, h.changed
	h.answered(&h.request)
	h.role.sealed()
}

// keeps reports whether h is a source whose records are in its outbox alone.
func (h *holder) keeps() bool {
	return h.Tab && h.stage.Kind == plan.Source && h.units[0].Eager
}

// stores reports whether a commit holds the lanes as they stand. Otherwise it
// holds a source's last mark.
func (h *holder) stores() bool {
	return h.outbox != nil && !h.stage.Rereadable() && (!h.keeps() || h.units[0].Ended)
}

// settled reports whether the ledger has all that has been done.
func (h *holder) settled() bool { return !h.changed && h.commit == nil }

// unitOf returns the index of the unit that a key belongs to, or -1.
func (h *holder) unitOf(key string) int {
	return slices.Index(h.self.Partitions, uint32(record.Partition(key, h.stage.Partitions)))
}

// outgrows fails the instance if so many more keys and bytes are past a limit.
func (h *holder) outgrows(keys, bytes int) bool {
	const remedy = "; deploy a script that forgets keys by setting ctx.state to undefined, " +
		"or spread it over more peers with `wlsp2p scale` and deploy it again"
	switch {
	case h.Limits.Keys > 0 && h.keys.live+keys > h.Limits.Keys:
		h.fail(fmt.Sprintf("operator %s has reached the limit of %d keys on one peer%s", h.stage.Name, h.Limits.Keys, remedy))
	case h.Limits.State > 0 && h.keys.bytes+bytes > h.Limits.State:
		h.fail(fmt.Sprintf("operator %s has reached the limit of %d MB of state on one peer%s", h.stage.Name, h.Limits.State>>20, remedy))
	default:
		return false
	}
	h.outgrown = true
	return true
}

func (h *holder) describe(r *wire.Report) {
	r.Outgrown = h.outgrown
	r.Ready = h.phase == working || h.phase == standing || h.undone != nil
	r.Busy = h.phase != working && h.undone != nil || h.phase == working && (!h.settled() || h.failure == "" && h.role.busy())
	for _, origin := range h.origins {
		r.Meter.Produced += origin.Next()
		r.Meter.Delivered += origin.Floor()
	}
	if h.stage.Kind == plan.Source && h.phase == working && !r.Busy && r.Meter.Produced == r.Meter.Delivered {
		r.Halted = h.place.Head.Halt.GetTurn()
	}
	r.Meter.Throttled = h.outbox != nil && h.outbox.Full()
	if h.keys != nil {
		r.Meter.StateBytes = h.stateBytes()
	}
	if h.phase == working {
		h.role.amend(r)
	}
}

func (h *holder) wake() time.Time {
	if h.phase != working {
		return time.Time{}
	}
	at := wire.Earliest(h.role.wake(), h.shipment.due())
	if h.changed && h.commit == nil {
		at = wire.Earliest(at, h.commitDue())
	}
	if h.outbox != nil && !h.outbox.Idle() {
		at = wire.Earliest(at, h.ticked.Add(tick))
	}
	return at
}
