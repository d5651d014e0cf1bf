package ledger

import (
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// joining has a query of each name that joins a stream with a table, behind a script.
func joining(t *testing.T, params string, names ...string) *topology.Topology {
	top := plantest.Topology("in:file raw:file rows:pure<raw")
	top.Operator("raw").Table, top.Operator("rows").Params = true, []byte(params)
	for _, name := range names {
		top.Operators = append(top.Operators, &topology.Operator{
			Name: name, QuerySettings: topology.QuerySettings{Query: "STREAM s.k, r.v FROM \"in\" s JOIN \"rows\" r ON s.k = r.k"},
			KeySettings: topology.KeySettings{Partitions: 1}, Browser: topology.BrowserNever,
		})
	}
	if err := top.Expand(nil); err != nil {
		t.Fatal(err)
	}
	return top
}

func TestAnUpdateCannotNeedATableThatIsGone(t *testing.T) {
	for name, c := range map[string]struct {
		next    *topology.Topology
		refused bool
	}{
		"no change":      {joining(t, "{}", "q"), false},
		"another join":   {joining(t, "{}", "q", "p"), true},
		"another script": {joining(t, `{"v":2}`, "q"), true},
	} {
		b := newBook(t, joining(t, "{}", "q"))
		b.reach(b.start("q@a")[0], "raw/0", 5)
		if b.update(c.next); strings.Contains(b.Head().Refusal, "the table raw has been read already") != c.refused || b.Head().Update != nil {
			t.Errorf("%s: the refusal is %q, and the update %v", name, b.Head().Refusal, b.Head().Update)
		}
	}
}

func TestATableIsResetOnlyWithItsJoin(t *testing.T) {
	b := newBook(t, joining(t, "{}", "q"))
	b.reach(b.start("q@a")[0], "raw/0", 5)
	rehearse := func(reset ...string) *wire.Rehearsal {
		return b.Rehearse(signedWith(t, plantest.Install(t, joining(t, "{}", "q"), "v2", "v1"), func(d *wire.Deploy) { d.ResetOperators = reset }).Deploy)
	}
	if r := rehearse("raw"); !strings.Contains(r.Refusal, "a second time") || !slices.Equal(r.Obstacles, []string{"q"}) {
		t.Errorf("with the table alone: %v", r)
	}
	if r := rehearse("raw", "q"); r.Refusal != "" {
		t.Errorf("with both: %v", r)
	}
}
