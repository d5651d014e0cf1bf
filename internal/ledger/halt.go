package ledger

// Stopping and removing go in two steps. A Halt stops the sources, and the supervisor's
// End follows once the lanes have drained, or have ceased to move. What is then still
// in them is counted in that same entry, so a removal never loses a record unawares.

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func (l *Ledger) halt(halt *wire.Halt) {
	head := l.Head()
	if halt.Turn != head.Turn+1 || head.State == wire.State_STATE_REMOVED {
		return
	}
	if head.Restoring { // it holds nothing that its backup does not
		l.edit(func(h *wire.Head) { h.Turn, h.Halted = halt.Turn, &wire.Halted{Turn: halt.Turn} })
		if halt.Outcome == wire.State_STATE_REMOVED {
			l.abandonRestore()
		}
		return
	}
	halt = proto.CloneOf(halt)
	halt.Stops = head.Halt.GetOutcome() == wire.State_STATE_STOPPED || head.Halt.GetStops()
	if halt.Closes() && l.readsFiniteFile() { // whose results would be of a part of it
		halt.Outcome = wire.State_STATE_STOPPED
	}
	l.edit(func(h *wire.Head) { h.Turn, h.Halt = halt.Turn, halt })

	end := &wire.End{State: halt.Outcome, Retired: head.Plan.Retired}
	hopeless := halt.Outcome == wire.State_STATE_REMOVED && !halt.Force && l.rejects.Total() > 0
	switch running := head.State == wire.State_STATE_RUNNING; {
	case running && !hopeless: // the supervisor ends it
	case halt.Closes(), halt.Outcome == wire.State_STATE_STOPPED && head.State.Over():
		l.end(&wire.End{State: head.State, Reason: head.Reason, Failure: head.Failure, Retired: head.Plan.Retired})
	default:
		l.end(end)
	}
}

func (l *Ledger) readsFiniteFile() bool {
	return slices.ContainsFunc(l.place.Stages, func(s *plan.Stage) bool { return s.Rereadable() && !l.units[s.Unit(0)].Ended })
}

// end takes the topology out of the running state. If it is halting, that ends too,
// however it has come to this: one that fails as it drains is still stopped or removed.
func (l *Ledger) end(end *wire.End) {
	state, halt := end.State, l.Head().Halt
	var halted *wire.Halted
	if halt != nil {
		halted = &wire.Halted{Turn: halt.Turn, Owed: l.Owed(), Rejects: l.rejects.Total()}
	}
	if halt.GetOutcome() == wire.State_STATE_REMOVED {
		if halted.Refused = !halt.Force && halted.Owed+halted.Rejects > 0; !halted.Refused {
			state = wire.State_STATE_REMOVED
			halted.Keys, halted.Windows = l.countKeys(l.place.Stages)
		} else if halt.Stops && state != wire.State_STATE_FINISHED {
			state = wire.State_STATE_STOPPED
		} else if state == wire.State_STATE_REMOVED {
			l.edit(func(h *wire.Head) { h.Halt, h.Halted = nil, halted })
			return
		}
	} else if halt.Pauses() && state == wire.State_STATE_FAILED {
		state = wire.State_STATE_STOPPED
	}
	l.edit(func(h *wire.Head) {
		h.State, h.Reason, h.Failure, h.Halt = state, end.Reason, end.Failure, nil
		h.Plan.Instances, h.Plan.Retired = nil, end.Retired
		if halted != nil {
			h.Halted = halted
		}
		if state != wire.State_STATE_STOPPED {
			h.Update = nil
		}
	})
	if state == wire.State_STATE_STOPPED {
		for _, s := range l.place.Stages {
			for _, name := range s.Units() {
				l.catchUp(s, name)
			}
		}
	}
	if state.Over() {
		l.release()
	}
	if state == wire.State_STATE_REMOVED {
		l.discardRejects()
		l.discardLog()
	}
}

func (l *Ledger) resume(r *wire.Resume) {
	if head := l.Head(); r.Turn == head.Turn+1 && !head.State.Over() && !head.Halt.Closes() && !head.Restoring {
		l.edit(func(h *wire.Head) {
			h.Turn, h.Halt, h.State, h.Reason, h.Failure = r.Turn, nil, wire.State_STATE_RUNNING, "", nil
		})
	}
}

// delivered returns the offset below which every consumer has committed a lane that the ledger holds.
func (l *Ledger) delivered(origin *plan.Stage, name string) uint64 {
	u, at := l.units[name], least(l.positions(origin, name))
	if at.GetEpoch() < u.Epoch && !at.GetEnded() {
		return u.Floor
	}
	return min(max(at.GetOffset(), u.Floor), u.Next)
}

// waiting returns how many records a unit holds outside its lanes: in a buffer's backlog, in
// the files that a sink has yet to publish, or for the topologies that read a channel.
func waiting(s *plan.Stage, u *wire.Unit) uint64 {
	switch c := u.Counts; {
	case s.Buffer != nil, s.Kind == plan.Sink && s.Op.Sink.Abilities.Rolls:
		return c.GetIn() - c.GetOut() - c.GetErrors()
	case s.Kind == plan.Channel:
		return u.Next - u.Floor
	}
	return 0
}

// Drained reports whether all that the ledger holds for delivery has been delivered.
func (l *Ledger) Drained() bool {
	for _, s := range l.place.Stages {
		for _, name := range s.Units() {
			if u := l.units[name]; waiting(s, u) > 0 || stores(s) && l.delivered(s, name) < u.Next {
				return false
			}
		}
	}
	return true
}

// Progress returns a number that changes whenever a consumer has committed more.
func (l *Ledger) Progress() (sum uint64) {
	for _, u := range l.units {
		sum += u.Floor + u.Counts.GetOut()
		for _, at := range u.Inputs {
			sum += at.GetOffset()
		}
	}
	return sum
}

// Owed counts the records that are on their way to a sink, and exist only in the ledger.
func (l *Ledger) Owed() (n uint64) {
	if l.Head().State.Over() {
		return 0
	}
	for _, s := range l.place.Stages {
		for _, name := range s.Units() {
			if n += waiting(s, l.units[name]); stores(s) {
				n += l.undelivered(s, name)
			}
		}
	}
	return n
}

// undelivered counts the records in a lane that some stage has yet to get.
func (l *Ledger) undelivered(origin *plan.Stage, name string) (n uint64) {
	owed := owedBy(origin)
	l.eachUndelivered(origin, name, func(r record.Record) {
		if owed(r) {
			n++
		}
	})
	return n
}

// owedBy returns a test for whether any stage is to get a record of an origin.
func owedBy(origin *plan.Stage) func(record.Record) bool {
	read := map[string]bool{}
	for reader, port := range origin.Readers() {
		read[port] = read[port] || reader.Kind != plan.Discard && reader.Kind != plan.View
	}
	return func(r record.Record) bool {
		_, _, retry := lane.RetryTarget(r)
		port := wire.PortOf(r)
		return retry || read[port] || read[plan.AnyPort] && port == ""
	}
}

func (l *Ledger) eachUndelivered(origin *plan.Stage, name string, visit func(record.Record)) {
	from := l.delivered(origin, name)
	_, to := Range(unitPrefix(outputsTag, name))
	l.store.Scan(outputsKey(name, from+1), to, func(_, value []byte) bool {
		visitOutputs(value, from, visit)
		return true
	})
}

// visitOutputs visits the stored outputs of one commit, from an offset on.
func visitOutputs(stored []byte, from uint64, visit func(record.Record)) {
	var packed wire.Records
	_ = proto.Unmarshal(stored, &packed) // its holder reports damage
	records, _ := packed.Unpack()
	for _, r := range records[lane.Before(records, from):] {
		visit(r)
	}
}

// catchUp raises the floor of an at-least-once lane to what is delivered. Its holder commits
// that only with its next records, and its successor would send everything above it again.
func (l *Ledger) catchUp(origin *plan.Stage, name string) {
	if old := l.units[name]; old.Eager && stores(origin) {
		u := proto.CloneOf(old)
		u.Floor = l.delivered(origin, name)
		l.putUnit(u)
		l.changeOutputs(old, u, nil)
	}
}

// countKeys counts the keys that have state in some stages, and those of them that have a window open.
func (l *Ledger) countKeys(stages []*plan.Stage) (keys, windows uint64) {
	for _, s := range stages {
		if s.Kind != plan.Keyed {
			continue
		}
		before := keys
		for _, name := range s.Units() {
			from, to := Range(unitPrefix(keysTag, name))
			l.store.Scan(from, to, func(_, _ []byte) bool { keys++; return true })
		}
		if s.Step() != nil && s.Step().Windowed() {
			windows += keys - before
		}
	}
	return keys, windows
}
