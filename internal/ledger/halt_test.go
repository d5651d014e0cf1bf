package ledger

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	running = wire.State_STATE_RUNNING
	stopped = wire.State_STATE_STOPPED
	removed = wire.State_STATE_REMOVED
)

func (b *book) haltAs(outcome wire.State, force bool) *wire.Entry {
	e := &wire.Entry{Change: &wire.Entry_Halt{Halt: &wire.Halt{Turn: b.Head().Turn + 1, Outcome: outcome, Force: force}}}
	b.Apply(e)
	return e
}

func (b *book) wantState(state wire.State, halted *wire.Halted) {
	b.Helper()
	if h := b.Head(); h.State != state || h.Halt != nil || !proto.Equal(h.Halted, halted) {
		b.Errorf("it is %v with %v after %v, want %v after %v", h.State, h.Halt, h.Halted, state, halted)
	}
}

// owing returns a ledger with two keys, whose source has three records that the keyed stage has taken one of.
func owing(t *testing.T) (*book, []*wire.Instance) {
	b := newBook(t, plantest.Topology("in:script k:keyed<in out:sink<k"))
	in := b.start("in@a k@a out@a")
	for range 3 {
		b.Apply(b.next(in[0], emit))
	}
	b.Apply(b.next(in[1], setKey("1")))
	b.reach(in[1], "in/0", 1)
	return b, in
}

func TestAStopKeepsEverythingAndARepeatOfItDoesNothing(t *testing.T) {
	b, _ := owing(t)
	halt := b.haltAs(stopped, false)
	b.Apply(&wire.Entry{Base: b.Head().Revision, Change: &wire.Entry_End{End: &wire.End{State: stopped, IfDrained: true}}})
	if b.Head().State != running || b.Drained() {
		t.Error("it has stopped as if it had drained")
	}
	b.endAs(stopped)
	b.wantState(stopped, &wire.Halted{Turn: 1, Owed: 2})
	if b.count(keysTag) != 2 || b.count(outputsTag) != 3 || b.count(codeTag) != 1 {
		t.Error("it has let go of something")
	}
	b.Apply(&wire.Entry{Change: &wire.Entry_Resume{Resume: &wire.Resume{Turn: 2}}})
	b.Apply(halt)
	b.wantState(running, &wire.Halted{Turn: 1, Owed: 2})
}

func TestARemovalThatWouldLoseRecordsChangesNothingUnlessItIsForced(t *testing.T) {
	b, in := owing(t)
	b.haltAs(removed, false)
	b.endAs(removed)
	b.wantState(running, &wire.Halted{Turn: 1, Refused: true, Owed: 2})
	if !is[*wire.Committed](b.Apply(b.next(in[0], emit))) {
		t.Error("its instances cannot go on")
	}
	b.haltAs(removed, true)
	b.endAs(wire.State_STATE_FAILED) // as it drains
	b.wantState(removed, &wire.Halted{Turn: 2, Owed: 3, Keys: 2})
	if b.count(keysTag)+b.count(outputsTag) > 0 {
		t.Error("something is left")
	}
}

func TestADeployStartsAStoppedTopologyWithItsState(t *testing.T) {
	b, _ := owing(t)
	b.haltAs(stopped, false)
	b.endAs(stopped)
	b.update(plantest.Topology("in:script out:sink<in")) // which is refused
	b.wantState(stopped, &wire.Halted{Turn: 1, Owed: 2})
	b.update(plantest.Topology("in:script k:keyed<in out:sink<k"))
	if b.Head().State != running || b.count(keysTag) != 2 {
		t.Errorf("it is %v with %d keys", b.Head().State, b.count(keysTag))
	}
}

func TestAJobThatIsPartOfTheWayThroughAFileIsStoppedAndNotFinished(t *testing.T) {
	b := newBook(t, plantest.Topology("in:file live:script out:sink<in,live"))
	if b.haltAs(wire.State_STATE_FINISHED, false); !b.Head().Halt.Pauses() {
		t.Errorf("its halt is %v", b.Head().Halt)
	}
}

func TestAStopOfProtocol1StillDiscardsAtAnyRevision(t *testing.T) {
	b, _ := owing(t)
	end := &wire.Entry_End{End: &wire.End{State: removed}}
	b.Apply(&wire.Entry{Protocol: wire.Protocol, Change: end})
	b.wantState(running, nil)
	b.Apply(&wire.Entry{Change: end})
	b.wantState(removed, nil)
}

func TestARefusalDoesNotUndoAStop(t *testing.T) {
	b, _ := owing(t)
	b.haltAs(stopped, false)
	b.haltAs(removed, false)
	b.endAs(removed)
	b.wantState(stopped, &wire.Halted{Turn: 2, Refused: true, Owed: 2})

	b.update(plantest.Topology("other:script k:keyed<other out:sink<k")) // which must first deliver what in has
	b.Apply(&wire.Entry{Base: b.Head().Revision, Change: &wire.Entry_Cutover{Cutover: &wire.Cutover{}}})
	if h := b.Head(); h.State != stopped || h.Refusal == "" {
		t.Errorf("it is %v, and says %q", h.State, h.Refusal)
	}
}

func TestAnAtLeastOnceTopologyRepeatsNothingAfterACleanStop(t *testing.T) {
	top := plantest.Topology("in:script out:sink<in")
	top.Guarantee = topology.AtLeastOnce
	b := newBook(t, top)
	in := b.start("in@a out@a")
	b.Apply(b.next(in[0], emit))
	b.reach(in[1], "in/0", 1)
	b.haltAs(stopped, false)
	if b.endAs(stopped); b.units["in/0"].Floor != 1 || b.count(outputsTag) != 0 {
		t.Errorf("its source is %v", b.units["in/0"])
	}
}
