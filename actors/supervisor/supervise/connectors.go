package supervise

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
)

// eachWarnings warns of the peers that `place.each` names but that do not run the source.
func (sw *statusWriter) eachWarnings() (warnings []string) {
	for _, stage := range sw.view.Stages {
		if !stage.Each() {
			continue
		}
		if reasons := filter.Absent(sw.view.Graph, stage, sw.peers); reasons != nil {
			warnings = append(warnings, fmt.Sprintf("%s does not run on all its peers: %s", stage.Name, strings.Join(reasons, "; ")))
		}
		waits := func(clock *plan.Stage) bool {
			return sw.awaitsAbsent(clock, stage) && slices.Contains(sw.view.Upstream(clock), stage)
		}
		if slices.ContainsFunc(sw.view.Stages, waits) {
			warnings = append(warnings, fmt.Sprintf("windows wait for each peer of %s that is away; `wlsp2p revoke` one that is gone for good, or give `time:` an `idle`", stage.Name))
		}
		if !sw.view.Vacant(plan.Lane{Origin: stage, Partition: stage.Partitions - 1}) {
			warnings = append(warnings, fmt.Sprintf("%s has run on the limit of %d peers, and starts on no more; give it another name, or deploy with --fresh",
				stage.Name, stage.Partitions))
		}
	}
	return warnings
}

// health returns what to show of an instance's. Once the topology has ended, only a failure says anything.
func (sw *statusWriter) health(stage *plan.Stage, r *wire.Report) *wire.Health {
	switch h := r.GetHealth(); {
	case stage.Connector() == nil && stage.Remote() == nil:
		return nil
	case sw.head().State == wire.State_STATE_RUNNING, h.GetState() == wire.Health_STATE_FAILED:
		return h
	}
	return nil
}

// backlog returns what the buffer of a stage holds, or nil if it has none.
func (sw *statusWriter) backlog(stage *plan.Stage, units map[string]*wire.Counts) *wire.Backlog {
	buffer := sw.view.BufferOf(stage)
	if buffer == nil {
		return nil
	}
	c := units[buffer.Unit(0)].Plus(nil)
	b := &wire.Backlog{Max: buffer.Buffer.Max, Dropped: c.Errors}
	if live := sw.held(buffer); live != nil {
		b.Records, b.Bytes, b.Full = live.Records, live.Bytes, live.Full
	} else if !sw.head().State.Over() {
		b.Records, b.Bytes = c.In-c.Out-c.Errors, c.BytesDone
	}
	return b
}

func (sw *statusWriter) held(buffer *plan.Stage) *wire.Backlog {
	return sw.tally.report(sw.view.Holder(plan.Lane{Origin: buffer}).GetId()).GetBacklog()
}

// bottleneck returns the operator that the controller has found to be one, and why. One whose buffer
// still has room is none, and one that waits for its server is said to.
func (sw *statusWriter) bottleneck() (operator, why string) {
	if operator, why = sw.scheduling.controller.Bottleneck(sw.view.Graph); operator == "" {
		return "", ""
	}
	stage := sw.view.Stage(operator)
	if buffer := sw.view.BufferOf(stage); buffer != nil && !sw.held(buffer).GetFull() {
		return "", ""
	}
	if stage.Remote() != nil && slices.ContainsFunc(sw.view.Active(stage), func(in *wire.Instance) bool {
		return sw.tally.report(in.Id).GetHealth().GetState() == wire.Health_STATE_RETRYING
	}) {
		why = "it waits for its server, and has no room in a `buffer:`"
	}
	return operator, why
}
