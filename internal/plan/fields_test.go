package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func TestWhatAQueryOfAFileMayLeaveOutAndCombine(t *testing.T) {
	const total, windows = "SELECT k, SUM(v.x) AS s FROM f GROUP BY k EMIT FINAL", "SELECT COUNT(*) AS n FROM f WINDOW TUMBLING 1m"
	timed := func(time topology.Time) func(*topology.Topology) {
		return func(t *topology.Topology) { t.Operator("f").Time = &time }
	}
	for _, c := range []struct {
		query  string
		change func(*topology.Topology)
		want   string
	}{
		{total, nil, "[k v v.x] combined"},
		{"SELECT COUNT(*) AS n FROM f EMIT FINAL", nil, "[] combined"},
		{"SELECT k, SUM(v) AS s FROM f GROUP BY k", nil, "[k v]"},
		{"SELECT MAX(EVENT_TIME()) AS m FROM f EMIT FINAL", nil, "[]"},
		{"SELECT COUNT(*) AS n FROM (SELECT a FROM f UNION ALL SELECT b FROM f) EMIT FINAL", nil, "[a b]"},
		{"SELECT *, 1 AS one FROM f", nil, "whole"},
		{windows, timed(topology.Time{Field: "at.ms", Adaptive: true}), "[at at.ms] combined"},
		{windows, timed(topology.Time{Field: "at", Lateness: time.Second}), "whole combined"},
		{total, func(t *topology.Topology) { t.Operator("q").OnError = topology.Keep }, "whole"},
		{total, func(t *topology.Topology) { t.Operator("out").From[0].Operator = "f" }, "whole combined"},
	} {
		described := plantest.Queried(t, c.query, c.change)
		g, err := plan.Compile(described)
		if err != nil {
			t.Fatal(err)
		}
		got := "whole"
		if fields := g.FieldsRead(g.Stage("f")); fields != nil {
			got = fmt.Sprint(fields)
		}
		if slices.ContainsFunc(g.Stage("f").Hops, func(h plan.Hop) bool { return h.Combined != nil }) {
			got += " combined"
		}
		for _, name := range []string{"q:read", "q"} {
			if s := g.Stage(name); s != nil && s.Combining != strings.HasSuffix(got, "combined") {
				t.Errorf("%s: Combining is %v at %s", c.query, s.Combining, name)
			}
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.query, got, c.want)
		}
	}
}
