package plan_test

import (
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func TestAViewIsKeptUnlessItsRecordsMustTouchNoDaemon(t *testing.T) {
	inTabs := func(top *topology.Topology) {
		top.Guarantee, top.Operator("s").Browser = topology.AtLeastOnce, topology.BrowserOnly
	}
	line := topology.View{Type: topology.ViewLine, Keep: 600}
	for _, c := range []struct {
		name, operators string
		view            topology.View
		adjust          func(*topology.Topology)
		want            string
	}{
		{"its only reader", "in:file s:random<in", line, nil, "s#view"},
		{"it shows what the sink gets", "in:file s:random<in out:sink<s", line, nil, "s#barrier s#view"},
		{"of a sink", "in:file s:sink<in", line, nil, "s#view"},
		{"a line in tabs", "in:file s:pure<in", line, inTabs, "s#discard"},
		{"a table in tabs", "in:file s:pure<in", topology.View{Type: topology.ViewTable, Keep: 50}, inTabs, "s#view"},
		{"of the first release", "in:file s:pure<in", topology.View{Type: topology.ViewLine}, nil, "s#discard"},
	} {
		top := plantest.Topology(c.operators)
		if top.Operator("s").View = &c.view; c.adjust != nil {
			c.adjust(top)
		}
		if got := helpers(t, top); got != c.want {
			t.Errorf("%s: the helpers are %q, want %q", c.name, got, c.want)
		}
	}
}
