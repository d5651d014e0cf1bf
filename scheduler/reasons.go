package scheduler

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

const maxReasons = 6

// rejections says why peers cannot run a stage.
func rejections(s Situation, stage *plan.Stage, all []*rank.Candidate) string {
	only := filter.Pinned(s.Graph, stage, s.Plan.GetPins()[stage.Name])
	if only != "" && rank.Find(all, only) == nil {
		return "the peer that has " + filter.Possession(stage.Connector()) + " has left the mesh"
	}
	var reasons []string
	for _, k := range all {
		if k.Standing == filter.Ineligible && (only == k.Id || only == "" && (k.Alive || !k.Browser) && k.View == "") {
			reasons = append(reasons, k.Name+" "+k.Why)
		}
	}
	slices.Sort(reasons)
	if stage.Op.Browser == topology.BrowserOnly && !stage.Helper() && !slices.ContainsFunc(all, func(k *rank.Candidate) bool { return k.Browser && k.Alive && k.View == "" }) {
		return "it runs only in a browser, and none is open; open the link from `wlsp2p invite --url`"
	}
	return enumerate(reasons, "; ")
}

// enumerate joins the first few of some texts, and counts the rest.
func enumerate(texts []string, separator string) string {
	if more := len(texts) - maxReasons; more > 0 {
		texts = append(texts[:maxReasons:maxReasons], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(texts, separator)
}
