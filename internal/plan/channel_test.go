package plan_test

import (
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func TestPublishingOnlyAddsStages(t *testing.T) {
	for _, c := range []struct{ name, operators, timed, want string }{ // * marks a stage that sends watermarks
		{"a pure script", "in:file s:pure<in out:sink<s", "", "in s s#channel out"},
		{"a random one now splits", "in:file s:random<in out:sink<s", "", "in s s#barrier s#channel out"},
		{"unless nothing else reads it", "in:file s:random<in", "", "in s s#discard s#channel"},
		{"a later barrier stays", "in:file s:random<in u:pure<s k:keyed<u", "", "in s s#barrier s#channel u u#barrier k"},
		{"event time reaches it", "in:file s:keyed<in u:pure<in", "in", "in* s* s#channel* u u#discard"},
		{"a source that only others read", "s:script", "s", "s s#clock* s#discard s#channel*"},
		{"some of its input has no time", "in:file more:script s:pure<in,more", "in", "in more s s#discard s#channel"},
	} {
		top := plantest.Topology(c.operators)
		if c.timed != "" {
			top.Operator(c.timed).Time = &topology.Time{Field: "at"}
		}
		g, err := plan.Compile(top, "s")
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for _, s := range g.Stages {
			names = append(names, s.Name+map[bool]string{true: "*"}[s.Timed])
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAnOutputThatCannotBeReadSaysWhy(t *testing.T) {
	g, err := plan.Compile(plantest.Topology("flights:file late:pure<flights out:sink<late"))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]string{
		{"flight", "", `did you mean "flights"?`},
		{"out", "", "read t.late"},
		{"flights", "other", "only a script"},
		{"flights", "late", "STREAM * FROM flights.late"},
	} {
		if _, err := g.Output(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s.%s: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
}
