package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func helpers(t *testing.T, top *topology.Topology) string {
	t.Helper()
	g, err := plan.Compile(top)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, s := range g.Stages {
		if s.Helper() {
			names = append(names, s.Name)
		}
	}
	return strings.Join(names, " ")
}

func TestRule10OutputThatMayVaryIsCommittedBeforeItSplits(t *testing.T) {
	const keyed = "in:file s:%s<in k:keyed<s out:sink<k"
	for _, c := range []struct {
		name, operators string
		adjust          func(*topology.Operator)
		want            string
	}{
		{"pure into a key", fmt.Sprintf(keyed, "pure"), nil, ""},
		{"random into a key", fmt.Sprintf(keyed, "random"), nil, "s#barrier"},
		{"random into one sink", "in:file s:random<in out:sink<s", nil, ""},
		{"a lookup into a key", fmt.Sprintf(keyed, "lookup"), nil, "s#barrier"},
		{"random into a server", "in:file s:random<in out:mqtt<s", nil, "s#barrier"},
		{"random into two sinks", "in:file s:random<in x:sink<s y:sink<s.bad", nil, "s#barrier"},
		{"a split further down", "in:file s:random<in p:pure<s x:sink<p y:sink<p", nil, "p#barrier"},
		{"a barrier ends it", "in:file s:random<in x:sink<s p:pure<s y:sink<p z:sink<p", nil, "s#barrier"},
		{"skipping errors", fmt.Sprintf(keyed, "pure"), func(op *topology.Operator) { op.SkipErrors = true }, "s#barrier"},
		{"said to vary", fmt.Sprintf(keyed, "pure"), func(op *topology.Operator) { op.Deterministic = new(false) }, "s#barrier"},
		{"said not to", fmt.Sprintf(keyed, "random"), func(op *topology.Operator) { op.Deterministic = new(true) }, ""},
		{"nothing reads it", "in:file s:random<in", nil, "s#discard"},
	} {
		top := plantest.Topology(c.operators)
		if c.adjust != nil {
			c.adjust(top.Operator("s"))
		}
		if got := helpers(t, top); got != c.want {
			t.Errorf("%s: the helpers are %q, want %q", c.name, got, c.want)
		}
	}
}

func TestADiamondIsTwoRoutesOfOneFeed(t *testing.T) {
	g := plantest.Place(t, plantest.Topology("in:file l:pure<in r:pure<in out:sink<l,r.bad"), "").Graph
	var hops []string
	for _, h := range g.Stage("in").Hops {
		hops = append(hops, fmt.Sprint(h.Input, ".", h.Port, ">", h.Stage.Name, " ", h.Parent))
	}
	if got, want := strings.Join(hops, "; "), "in.>l -1; l.>out 0; in.>r -1; r.bad>out 2"; got != want {
		t.Errorf("the hops are %s, want %s", got, want)
	}
	if feeds := g.Stage("out").Feeds; len(feeds) != 1 || fmt.Sprint(feeds[0].Hops) != "[1 3]" {
		t.Errorf("the feeds are %v", feeds)
	}
}

func TestDiamondsInARowAreRefusedBeforeTheyExplode(t *testing.T) {
	operators := "j0:file"
	for n := range 60 {
		operators += fmt.Sprintf(" l%d:pure<j%[1]d r%[1]d:pure<j%[1]d j%d:pure<l%[1]d,r%[1]d", n, n+1)
	}
	if _, err := plan.Compile(plantest.Topology(operators)); err == nil || !strings.Contains(err.Error(), "8192") {
		t.Errorf("got %v", err)
	}
}
