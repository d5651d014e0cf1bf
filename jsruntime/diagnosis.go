package jsruntime

import (
	"bytes"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/child"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
)

// maxKills is how many workers in a row may be killed from outside without
// getting any further. Beyond it, the killer is likely the kernel, short of the
// memory that the script wants.
const maxKills = 8

// A diagnosis finds the call that crashes a job's workers. It holds the job for the next
// try, and what the earlier crashes have shown.
type diagnosis struct {
	frame.Job
	unexplained string // the cause of a death that no call has been blamed for
	killedAt    int    // the call during which the last worker was killed
	kills       int    // in a row, during that call
}

// addDeath records a worker's death; begun is the last call that it announced. It
// reports whether another try could end differently.
func (d *diagnosis) addDeath(death *child.Death, begun int) bool {
	if death.Doubtful {
		return true
	}
	if death.Killed {
		if begun != d.killedAt {
			d.killedAt, d.kills = begun, 0
		}
		if d.kills++; d.kills < maxKills {
			d.Announce = true
			return true
		}
	}
	fault := death.Fault
	if fault.Call == frame.NoCall {
		if !d.Announce {
			d.Announce, d.unexplained = true, fault.Cause
			return true
		}
		fault.Call = begun
	}
	if fault.Call == frame.NoCall || slices.ContainsFunc(d.Condemned, func(f frame.Fault) bool { return f.Call == fault.Call }) {
		return false
	}
	d.Condemned, d.unexplained = append(d.Condemned, fault), ""
	return true
}

// finish completes the result of the try that succeeded.
func (d *diagnosis) finish(result work.Result) work.Result {
	if d.unexplained != "" {
		result.Logs = append(result.Logs, work.Log{Level: "warn", Text: "a worker was replaced, which resets module variables: " + d.unexplained})
	}
	// States are kept for long, and would keep the whole frame with them.
	for i := range result.Keys {
		result.Keys[i].State = bytes.Clone(result.Keys[i].State)
	}
	return result
}
