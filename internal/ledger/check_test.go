package ledger_test

import (
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/ledger/ledgertest"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestAGuestsCommitMustBeOneThatASuccessorCanUse(t *testing.T) {
	l, err := ledger.Found(ledgertest.Table{}, plantest.Install(t, plantest.Topology("in:file k:keyed<in out:sink<k"), "v1", ""), "a")
	if err != nil {
		t.Fatal(err)
	}
	l.Apply(&wire.Entry{Base: 1, Change: &wire.Entry_Replan{Replan: plantest.Plan(l.Placement().Graph, 1, "k/0@tab")}})
	if l.Sound(&wire.Commit{Instance: 1, Changes: []*wire.Change{{}}}) {
		t.Error("before its claim, it may commit anything as a repeat")
	}
	l.Apply(&wire.Entry{Peer: "tab", Change: &wire.Entry_Claim{Claim: &wire.Claim{Instance: 1}}})
	keys := map[int]string{}
	for _, key := range strings.Fields("1 2 10 11 12 13") {
		keys[record.Partition(key, 2)] = key
	}
	for name, spoil := range map[string]func(*wire.Change){
		"":                        func(*wire.Change) {},
		"another partition's key": func(c *wire.Change) { c.Keys[0].Key = keys[1] },
		"an output left out":      func(c *wire.Change) { c.Unit.Next++ },
		"an output out of place":  func(c *wire.Change) { c.Outputs.Offsets[0]++ },
		"an end with no offset":   func(c *wire.Change) { c.Unit.Ended = true },
		"a lane that it has not":  func(c *wire.Change) { c.Unit.Inputs["k/1"] = &wire.Position{} },
		"a count beyond a tab":    func(c *wire.Change) { c.Unit.Counts = &wire.Counts{In: 1 << 53} },
		"a timer beyond a tab":    func(c *wire.Change) { c.Keys[0].TimerMs = -1 << 63 },
		"no unit":                 func(c *wire.Change) { c.Unit = nil },
	} {
		c := &wire.Change{
			Unit:    &wire.Unit{Name: "k/0", Next: 1, Inputs: map[string]*wire.Position{"in/0": {Offset: 3}}},
			Keys:    []*wire.KeyState{{Key: keys[0], State: []byte("1")}},
			Outputs: wire.Pack([]record.Record{{Data: []byte("1")}}),
		}
		if spoil(c); l.Sound(&wire.Commit{Instance: 1, Number: 1, Changes: []*wire.Change{c}}) != (name == "") {
			t.Errorf("it misjudges a commit with %q", name)
		}
	}
}
