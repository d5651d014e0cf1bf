package ledger

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/ledger/ledgertest"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A book is a ledger with short ways to write in it.
type book struct {
	*testing.T
	*Ledger
	table    ledgertest.Table
	versions int
}

func newBook(t *testing.T, top *topology.Topology) *book {
	b := &book{T: t, table: ledgertest.Table{}}
	var err error
	if b.Ledger, err = Found(b.table, plantest.Install(t, top, "v0", ""), "a"); err != nil {
		t.Fatal(err)
	}
	return b
}

// start replaces all instances by new ones, which claim their units.
func (b *book) start(instances string) []*wire.Instance {
	p := plantest.Plan(b.place.Graph, b.Head().Plan.LastInstance+1, instances)
	b.Apply(&wire.Entry{Base: b.Head().Revision, Change: &wire.Entry_Replan{Replan: p}})
	for _, in := range p.Instances {
		b.claimBy(in)
	}
	return p.Instances
}

func (b *book) claimBy(in *wire.Instance) proto.Message {
	return b.Apply(&wire.Entry{Peer: in.Peer, Change: &wire.Entry_Claim{Claim: &wire.Claim{Instance: in.Id}}})
}

// next returns an instance's next commit, which changes each unit in the same way.
func (b *book) next(in *wire.Instance, change func(*wire.Change)) *wire.Entry {
	c := &wire.Commit{Instance: in.Id}
	for _, name := range b.place.Units(in) {
		c.Number = b.units[name].Commits + 1
		c.Changes = append(c.Changes, &wire.Change{Unit: proto.CloneOf(b.units[name])})
		change(c.Changes[len(c.Changes)-1])
	}
	return &wire.Entry{Peer: in.Peer, Change: &wire.Entry_Commit{Commit: c}}
}

func (b *book) reach(in *wire.Instance, lane string, offset uint64) {
	b.Apply(b.next(in, func(c *wire.Change) { setInput(c.Unit, lane, &wire.Position{Offset: offset}) }))
}

func (b *book) update(top *topology.Topology) *wire.Entry {
	b.versions++
	e := &wire.Entry{Protocol: wire.Protocol, Change: &wire.Entry_Install{Install: plantest.Install(b, top, fmt.Sprint("v", b.versions), b.Head().LastDeploy)}}
	b.Apply(e)
	return e
}

func (b *book) endAs(state wire.State) {
	b.Apply(&wire.Entry{Protocol: wire.Protocol, Base: b.Head().Revision, Change: &wire.Entry_End{End: &wire.End{State: state}}})
}

func (b *book) wantAt(unit, lane string, offset uint64) {
	b.Helper()
	if got := b.units[unit].Inputs[lane].GetOffset(); got != offset {
		b.Errorf("%s is at %d of %s, want %d", unit, got, lane, offset)
	}
}

func (b *book) reopen() (*Ledger, error) {
	b.Save()
	return Open(b.table)
}

func (b *book) count(tag string) int {
	b.Save()
	from, to := Range([]byte(tag))
	return len(keysIn(b.table, from, to, 0))
}

func is[T proto.Message](m proto.Message) bool {
	_, ok := m.(T)
	return ok
}

func setKey(state string) func(*wire.Change) {
	return func(c *wire.Change) { c.Keys = []*wire.KeyState{{Key: c.Unit.Name, State: []byte(state)}} }
}

func emit(c *wire.Change) {
	c.Outputs = wire.Pack([]record.Record{{Offset: c.Unit.Next, Data: []byte("1")}})
	c.Unit.Next++
}

const keyedChain = "in:file k:keyed<in out:sink<k"

func TestRule1EveryStartRaisesTheGenerationAndAZombieCanDoNothing(t *testing.T) {
	b := newBook(t, plantest.Topology(keyedChain))
	zombie := b.start("k@a")[0]
	b.Apply(b.next(zombie, setKey("1")))
	late := b.next(zombie, setKey("2"))

	heir := b.start("k@a")[0] // in place
	if grant := b.claimBy(heir).(*wire.Grant); grant.Units[0].Generation != 2 {
		t.Errorf("a repeated claim gives %v, want generation 2", grant)
	}
	if !is[*wire.Fenced](b.Apply(late)) || !is[*wire.Fenced](b.claimBy(zombie)) {
		t.Error("the zombie is not fenced")
	}
	stale := b.next(heir, func(c *wire.Change) { c.Unit.Generation = 1 })
	forged := b.next(heir, setKey("3"))
	forged.Peer = "b"
	if !is[*wire.Fenced](b.Apply(stale)) || !is[*wire.Fenced](b.Apply(forged)) {
		t.Error("a stale generation, or another peer, may commit")
	}
	page, _ := b.Load("a", &wire.Load{Instance: heir.Id, Part: wire.Load_PART_KEYS, Holding: true}, 1000)
	if len(page.Keys) != 2 || string(page.Keys[0].State) != "1" {
		t.Errorf("the heir loads %v", page)
	}
}

func TestRule2OnlyTheNextCommitIsAppliedAndRepeatsAreConfirmedAgain(t *testing.T) {
	b := newBook(t, plantest.Topology(keyedChain))
	k := b.start("k@a")[0]
	first := b.next(k, func(c *wire.Change) { c.Unit.Checkpoint = []byte("first") })
	b.Apply(first)
	b.Apply(b.next(k, func(c *wire.Change) { c.Unit.Checkpoint = []byte("second") }))
	gap := b.next(k, func(c *wire.Change) { c.Unit.Checkpoint = []byte("fourth") })
	gap.GetCommit().Number++

	if !is[*wire.Committed](b.Apply(first)) || b.Apply(gap) != nil {
		t.Error("a repeat is not confirmed, or a commit out of turn is")
	}
	if u := b.units["k/1"]; string(u.Checkpoint) != "second" || u.Commits != 2 {
		t.Errorf("the unit is %v", u)
	}
}

func TestRule3OutputsBelowTheFloorAreDeleted(t *testing.T) {
	b := newBook(t, plantest.Topology("in:script out:sink<in"))
	in := b.start("in@a")[0]
	for range 5 {
		b.Apply(b.next(in, emit))
	}
	b.Apply(b.next(in, func(c *wire.Change) { c.Unit.Floor = 3 }))

	var offsets []uint64
	for req := (&wire.Load{Instance: in.Id, Part: wire.Load_PART_OUTPUTS}); ; {
		page, _ := b.Load("a", req, 1)
		offsets = append(offsets, page.Outputs[0].Outputs.Offsets...)
		if req.Cursor = page.Cursor; page.Cursor == nil {
			break
		}
	}
	if fmt.Sprint(offsets) != "[3 4]" {
		t.Errorf("it holds the outputs %v", offsets)
	}
}

func TestRule8AnAtLeastOnceRestartRaisesTheEpoch(t *testing.T) {
	for guarantee, want := range map[topology.Guarantee]uint64{topology.ExactlyOnce: 0, topology.AtLeastOnce: 1} {
		top := plantest.Topology(keyedChain)
		top.Guarantee = guarantee
		b := newBook(t, top)
		b.start("in@a k@a")
		b.start("in@a k@b")
		if b.units["k/0"].Epoch != want || b.units["in/0"].Epoch != 0 {
			t.Errorf("%s: the units are %v", guarantee, b.units)
		}
	}
}

func TestRule8RecoveryNeverReusesAnInstanceID(t *testing.T) {
	b := newBook(t, plantest.Topology(keyedChain))
	old := b.start("k@a")[0]
	b.Recover(1<<48, &wire.Keeper{Id: 1, Peer: "b", Voter: true})
	if heir := b.start("k@a")[0]; heir.Id <= 1<<48 || !is[*wire.Fenced](b.claimBy(old)) {
		t.Errorf("the heir is %v", heir)
	}
}

const fanOut = "in:file s:pure<in x:sink<s y:sink<s"

func TestRule11AnUpdateCutsEachLaneAtItsHighestPosition(t *testing.T) {
	b := newBook(t, plantest.Topology(fanOut))
	sinks := b.start("x@a y@a")
	b.reach(sinks[0], "in/0", 9)
	b.reach(sinks[1], "in/0", 4)
	late := b.next(sinks[0], emit)

	b.update(plantest.Topology(fanOut + " z:sink<s"))
	if cut := b.place.Cut("in/0"); cut != 9 || b.place.Deploy.Id != "v0" || !is[*wire.Fenced](b.Apply(late)) {
		t.Fatalf("the cut is %d under version %s", cut, b.place.Deploy.Id)
	}
	sinks = b.start("x@a y@a")
	if b.reach(sinks[1], "in/0", 8); b.place.Deploy.Id != "v0" {
		t.Fatal("the new version began before the old had reached the cut")
	}
	if b.reach(sinks[1], "in/0", 9); b.place.Deploy.Id != "v1" || b.Head().Update != nil || len(b.Head().Plan.Instances) > 0 {
		t.Fatalf("the head is %v", b.Head())
	}
	b.wantAt("z/0", "in/0", 9)
}

func TestAFixResumesEachConsumerWhereItStopped(t *testing.T) {
	b := newBook(t, plantest.Topology("in:file good:pure<in x:sink<good bad:pure<in y:sink<bad"))
	sinks := b.start("x@a y@a")
	b.reach(sinks[0], "in/0", 9)
	b.reach(sinks[1], "in/0", 4)
	b.endAs(wire.State_STATE_FAILED)

	b.update(plantest.Topology("in:file good:pure<in x:sink<good z:sink<good fixed:pure<in y:sink<fixed"))
	if head := b.Head(); head.State != wire.State_STATE_RUNNING || head.Update != nil {
		t.Fatalf("the head is %v", head)
	}
	b.wantAt("x/0", "in/0", 9)
	b.wantAt("y/0", "in/0", 4)
	b.wantAt("z/0", "in/0", 4)
}

func TestAFixThatAddsABarrierRepeatsNothing(t *testing.T) {
	for y, refusal := range map[uint64]string{9: "", 7: "s needs `deterministic: true`"} {
		b := newBook(t, plantest.Topology(fanOut+" z:sink<in"))
		sinks := b.start("x@a y@a z@a")
		for n, offset := range []uint64{9, y, 2} {
			b.reach(sinks[n], "in/0", offset)
		}
		b.endAs(wire.State_STATE_FAILED)
		b.update(plantest.Topology("in:file s:random<in x:sink<s y:sink<s z:sink<in"))
		if refusal == "" {
			b.wantAt("s#barrier/0", "in/0", 9)
		} else if head := b.Head(); !strings.Contains(head.Refusal, refusal) || head.State != wire.State_STATE_FAILED {
			t.Errorf("the refusal is %q", head.Refusal)
		}
	}
}

func TestAnUpdateNeverErasesWhatASinkHasWritten(t *testing.T) {
	for name, c := range map[string]struct {
		adjust  func(*topology.Operator)
		refused bool
	}{
		"placed":         {func(op *topology.Operator) { op.Place.Allow = []string{"a"} }, false},
		"renamed":        {func(op *topology.Operator) { op.Name = "other" }, true},
		"another format": {func(op *topology.Operator) { op.Sink.Format = topology.FormatCSV }, true},
	} {
		b := newBook(t, plantest.Topology(keyedChain))
		b.Apply(b.next(b.start("out@a")[0], func(c *wire.Change) { c.Unit.Checkpoint, c.Unit.Counts = []byte("length"), &wire.Counts{In: 1} }))
		top := plantest.Topology(keyedChain)
		c.adjust(top.Operator("out"))
		b.update(top)
		if refusal := b.Head().Refusal; strings.Contains(refusal, "erase") != c.refused || string(b.units["out/0"].GetCheckpoint()) != "length" {
			t.Errorf("%s: the refusal is %q, and the sink %v", name, refusal, b.units["out/0"])
		}
	}
}

func TestAnUpdateThatWouldOrphanSomethingIsRefused(t *testing.T) {
	for _, c := range []struct {
		name, operators string
		adjust          func(*topology.Topology)
		refusal         string
	}{
		{"more operators", "in:file s:pure<in k:keyed<s out:sink<k", nil, ""},
		{"another rate", keyedChain, func(t *topology.Topology) { t.Operator("in").Source.Rate = 5 }, ""},
		{"another sink file", keyedChain, func(t *topology.Topology) { t.Operator("out").Sink = plantest.Topology("o:sink").Operators[0].Sink }, ""},
		{"removed", "in:file out:sink<in", nil, "orphan its state"},
		{"made stateless", "in:file k:pure<in out:sink<k", nil, "orphan its state"},
		{"another key", keyedChain, func(t *topology.Topology) { t.Operator("k").Key = "j" }, "orphan its state"},
		{"more partitions", keyedChain, func(t *topology.Topology) { t.Operator("k").Partitions = 3 }, "orphan its state"},
		{"another source file", keyedChain, func(t *topology.Topology) { t.Operator("in").Source = plantest.Topology("o:file").Operators[0].Source }, "orphan its position"},
	} {
		b := newBook(t, plantest.Topology(keyedChain))
		k := b.start("k@a")[0]
		b.reach(k, "in/0", 5)
		b.Apply(b.next(k, setKey("1")))
		top := plantest.Topology(c.operators)
		if c.adjust != nil {
			c.adjust(top)
		}
		b.update(top)
		refusal, taken := b.Head().Refusal, b.place.Deploy.Id == "v1"
		if taken != (c.refusal == "") || !strings.Contains(refusal, c.refusal) || b.count(keysTag) != 2 {
			t.Errorf("%s: taken is %v, the refusal %q, and %d keys are left", c.name, taken, refusal, b.count(keysTag))
		}
		if !taken && !is[*wire.Committed](b.Apply(b.next(k, emit))) {
			t.Errorf("%s: the refusal disturbed the running version", c.name)
		}
	}
}

func TestARemovedSourceDeliversWhatItHasCommitted(t *testing.T) {
	b := newBook(t, plantest.Topology("old:script in:file out:sink<in,old"))
	b.Apply(b.next(b.start("old@a")[0], emit))
	if b.update(plantest.Topology("in:file out:sink<in")); b.Head().Update == nil {
		t.Fatal("the update dropped a record")
	}
	if b.reach(b.start("out@a")[0], "old/0", 1); b.Head().Update != nil || b.count(outputsTag) > 0 || b.count(codeTag) > 0 {
		t.Errorf("the head is %v, and the store has %d keys", b.Head(), len(b.table))
	}
}

func TestAnUpdateCannotBeReplayed(t *testing.T) {
	b := newBook(t, plantest.Topology(fanOut))
	first := b.update(plantest.Topology(fanOut))
	b.update(plantest.Topology(fanOut))
	before := b.Head()
	if b.Apply(first); b.Head() != before || b.place.Deploy.Id != "v2" {
		t.Errorf("the head is %v", b.Head())
	}
}

func TestADecisionHoldsOnlyAtTheRevisionItWasMadeFor(t *testing.T) {
	b := newBook(t, plantest.Topology(fanOut))
	base := b.Head().Revision
	b.start("x@a")
	b.Apply(&wire.Entry{Base: base, Change: &wire.Entry_Replan{Replan: &wire.Plan{}}})
	if len(b.Head().Plan.Instances) != 1 {
		t.Errorf("the plan is %v", b.Head().Plan)
	}
}

func TestAStopDiscardsStateAndAFailureKeepsIt(t *testing.T) {
	for state, want := range map[wire.State]int{wire.State_STATE_REMOVED: 0, wire.State_STATE_FAILED: 2} {
		b := newBook(t, plantest.Topology(keyedChain))
		b.Apply(b.next(b.start("k@a")[0], setKey("1")))
		b.endAs(state)
		reopened, err := b.reopen()
		if err != nil || !proto.Equal(reopened.Head(), b.Head()) || b.count(keysTag) != want {
			t.Errorf("%v: %d keys are left, and Open says %v", state, b.count(keysTag), err)
		}
	}
}
