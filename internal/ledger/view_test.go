package ledger

import (
	"fmt"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const viewedChain = "in:file out:sink<in"

// viewedBook returns a ledger whose view has the rows 1 and 2.
func viewedBook(t *testing.T) *book {
	top := plantest.Topology(viewedChain)
	top.Operator("in").View = &topology.View{Type: topology.ViewTable, Keep: 50}
	b := newBook(t, top)
	b.Apply(b.next(b.start("in#view@a")[0], func(c *wire.Change) {
		for slot, n := range []uint64{2, 1} {
			c.Keys = append(c.Keys, &wire.KeyState{Key: fmt.Sprint(slot + 1), State: wire.RowState(record.Record{Offset: n, Data: fmt.Append(nil, n)})})
		}
	}))
	return b
}

func TestAViewOutlastsItsTopologyUntilThatIsRemoved(t *testing.T) {
	b := viewedBook(t)
	b.endAs(wire.State_STATE_FINISHED)
	rows, err := b.ReadView(&wire.ReadView{Operator: "in"})
	if err != nil || string(rows.Records.GetData()) != "12" {
		t.Fatalf("the rows are %v (%v)", rows, err)
	}
	if again, _ := b.ReadView(&wire.ReadView{Operator: "in", Final: rows.Final}); again.Records != nil {
		t.Errorf("a viewer that has them gets %v", again)
	}
	b.Apply(&wire.Entry{Protocol: wire.Protocol, Change: &wire.Entry_Halt{Halt: &wire.Halt{Turn: 1, Outcome: wire.State_STATE_REMOVED}}})
	if left, _ := b.ReadView(&wire.ReadView{Operator: "in", Final: rows.Final}); left.Number != 1 || b.count(keysTag) != 0 {
		t.Errorf("a removal leaves %v", left)
	}
}

func TestAnUpdateMayRemoveAView(t *testing.T) {
	b := viewedBook(t)
	if b.update(plantest.Topology(viewedChain)); b.Head().Refusal != "" || b.count(keysTag) != 0 {
		t.Errorf("%d rows are left, and the refusal is %q", b.count(keysTag), b.Head().Refusal)
	}
}

func TestResettingAnOperatorEmptiesItsView(t *testing.T) {
	b := viewedBook(t)
	next := *b.place.Graph
	next.Deploy = &wire.Deploy{ResetOperators: []string{"in"}}
	if b.reset(&next); b.count(keysTag) != 0 {
		t.Errorf("%d rows are left", b.count(keysTag))
	}
}
