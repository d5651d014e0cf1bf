package rank

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// ClearlyBetter is the lead in rank that is worth a move. It is a little less than what twice the power gives.
const ClearlyBetter = 0.1

// Companion names the operator that a stage should run beside whatever the ranks, if any. Helpers and
// the steps of a query cost less than sending their input would.
func Companion(stage *plan.Stage) string {
	switch {
	case stage.Helper():
		return stage.Op.Name
	case stage.Step() != nil:
		i := slices.IndexFunc(stage.Op.From, func(in topology.Input) bool { return !stage.Table(in.Operator) })
		return stage.Op.From[max(i, 0)].Operator
	}
	return ""
}
