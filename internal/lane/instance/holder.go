package instance

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A holder is an instance that holds units: any but a stateless one.
//
// It commits before it emits. Positions, keys and outputs go to the ledger in
// one commit, and only its confirmation releases the outputs and acknowledges
// the inputs. One commit is under way at a time, and the work that is done
// meanwhile makes up the next.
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
}

type phase uint8

const (
	preparing phase = iota
	warming         // a standby loads the keys that another instance is still changing
	standing        // by, until the plan says go
	claiming
	loadingKeys
	loadingOutputs
	working
)

// A role is what a holder does with records.
type role interface {
	step(msg any)
	proceed()
	busy() bool
	wake() time.Time
}

type commit struct {
	*wire.Commit
	acks map[string]*wire.Position // by lane
}

func newHolder(i *Instance) *holder {
	h := &holder{Instance: i, moved: map[string]bool{}, outputs: map[string][]record.Record{}}
	if i.stage.Kind == plan.Keyed {
		h.keys = newKeyStore()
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
}

func (h *holder) step(from wire.Address, msg any) {
	switch m := msg.(type) {
	case *wire.Page:
		h.takePage(m)
	case *wire.Grant:
		if h.phase == claiming && h.fromLedger(from) && len(m.Units) == len(h.self.Partitions) {
			h.takeGrant(m)
		}
	case *wire.Committed:
		if h.commit != nil && m.Number == h.commit.Number && h.fromLedger(from) {
			h.committed()
		}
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
	h.role.step(msg)
}

func (h *holder) proceed() {
	if h.phase == preparing && h.prepared {
		h.phase = standing
		if h.keys != nil {
			h.phase = warming
			h.load(wire.Load_PART_KEYS, nil, false)
		}
	}
	if h.phase == standing && !h.self.Standby {
		h.phase = claiming
		h.ask(&wire.Claim{Incarnation: h.place.Head.Incarnation, Instance: h.ID, Since: h.since})
	}
	if h.phase != working {
		return
	}
	h.pump() // first, since acknowledgements make room for the role
	h.role.proceed()
	h.pump()
	if h.changed && h.commit == nil {
		h.makeCommit()
	}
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

func (h *holder) takePage(page *wire.Page) {
	for _, k := range page.Keys {
		h.keys.put(k.Key, k.State, k.TimerMs)
	}
	if len(page.Keys) > 0 && h.outgrows(0, 0) { // the keys of several peers may not fit one
		return
	}
	for _, change := range page.Outputs {
		records, err := change.Outputs.Unpack()
		if err != nil {
			h.fail(fmt.Sprintf("the stored output of %s is damaged: %v", h.stage.Op.Name, err))
			return
		}
		h.outputs[change.Unit.GetName()] = append(h.outputs[change.Unit.GetName()], records...)
	}
	if h.phase == warming && (h.since == 0 || page.Index < h.since) {
		h.since = page.Index
	}
	switch more := len(page.Cursor) > 0; {
	case more && h.phase == loadingOutputs:
		h.load(wire.Load_PART_OUTPUTS, page.Cursor, true)
	case more:
		h.load(wire.Load_PART_KEYS, page.Cursor, h.phase == loadingKeys)
	case h.phase == warming:
		h.phase = standing
	case h.phase == loadingKeys:
		h.loadOutputs()
	default:
		h.begin()
	}
}

func (h *holder) takeGrant(grant *wire.Grant) {
	h.answered()
	for _, u := range grant.Units {
		u = proto.CloneOf(u) // on one daemon, the ledger's own
		u.Counts = u.Counts.Plus(nil)
		if u.Inputs == nil {
			u.Inputs = map[string]*wire.Position{}
		}
		h.units = append(h.units, u)
	}
	if h.keys != nil && !grant.CaughtUp {
		h.keys, h.phase = newKeyStore(), loadingKeys
		h.load(wire.Load_PART_KEYS, nil, true)
		return
	}
	for _, k := range grant.Keys {
		h.keys.put(k.Key, k.State, k.TimerMs)
	}
	h.loadOutputs()
}

func (h *holder) loadOutputs() {
	if slices.ContainsFunc(h.units, func(u *wire.Unit) bool { return u.Floor < u.Next }) {
		h.phase = loadingOutputs
		h.load(wire.Load_PART_OUTPUTS, nil, true)
	} else {
		h.begin()
	}
}

func (h *holder) begin() {
	h.phase = working
	if h.stage.Origin() {
		h.outbox = lane.NewOutbox(h.place, h.self, h.Limits.Limits, h.post)
		for _, u := range h.units {
			h.origins = append(h.origins, h.outbox.Resume(u, h.outputs[u.Name]))
		}
	}
	h.outputs = nil
	if h.stage.Consumer() {
		h.inbox = lane.NewInbox(h.place, h.self, h.units, h.Limits.Limits, h.post)
	}
	switch h.stage.Kind {
	case plan.Source:
		h.role = newSource(h)
	case plan.Keyed:
		h.role = newKeyed(h)
	case plan.Sink:
		h.role = &sink{holder: h}
	default:
		h.role = &helper{h}
	}
}

// updating reports whether lanes are being brought level for the next version.
// Nothing then starts that is not needed for that.
func (h *holder) updating() bool { return h.place.Head.Update != nil }

// blocked reports whether there is no room for more output. During an update
// there must be, since nothing beyond the cut can leave.
func (h *holder) blocked() bool { return h.outbox.Full() && !h.updating() }

// advance notes that the work on some runs is done.
func (h *holder) advance(runs []lane.Run) {
	for _, run := range runs {
		h.inbox.Advance(run)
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
	h.number++
	c := &commit{&wire.Commit{Incarnation: h.place.Head.Incarnation, Instance: h.ID, Number: h.number}, map[string]*wire.Position{}}
	for n, u := range h.units {
		change := &wire.Change{}
		if h.outbox != nil && !h.stage.Rereadable() {
			origin := h.origins[n]
			change.Outputs = wire.Pack(origin.Since(u.Next))
			u.Floor, u.Next = origin.Floor(), origin.Next()
		}
		change.Unit = &wire.Unit{
			Name: u.Name, Generation: u.Generation, Inputs: map[string]*wire.Position{},
			Floor: u.Floor, Next: u.Next, Ended: u.Ended, Checkpoint: u.Checkpoint, Counts: u.Counts.Plus(nil),
		}
		for name := range h.moved {
			change.Unit.Inputs[name] = u.Inputs[name]
		}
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
	h.changed, h.commit = false, c
	h.ask(c.Commit)
}

func (h *holder) committed() {
	for n, origin := range h.origins {
		origin.Release(h.commit.Changes[n].Unit.Next)
	}
	if h.inbox != nil {
		h.inbox.Committed(h.commit.acks)
	}
	h.commit = nil
	h.answered()
}

// settled reports whether the ledger has all that has been done.
func (h *holder) settled() bool { return !h.changed && h.commit == nil }

// unitOf returns the index of the unit that a key belongs to, or -1.
func (h *holder) unitOf(key string) int {
	return slices.Index(h.self.Partitions, uint32(record.Partition(key, h.stage.Partitions)))
}

func (h *holder) describe(r *wire.Report) {
	r.Ready = h.phase == working || h.phase == standing
	r.Busy = h.phase == working && (!h.settled() || h.failure == "" && h.role.busy())
}

func (h *holder) wake() time.Time {
	if h.phase != working {
		return time.Time{}
	}
	if h.outbox != nil && !h.outbox.Idle() {
		return earliest(h.ticked.Add(tick), h.role.wake())
	}
	return h.role.wake()
}
