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

// An inquest is a job, and what the deaths of its workers have shown.
type inquest struct {
	frame.Job
	unexplained string // the cause of a death that no call has been blamed for
	killedAt    int    // the call during which the last worker was killed
	kills       int    // in a row, during that call
}

// hear takes in a death that followed the announcement of call begun. It
// reports whether another try could end differently.
func (q *inquest) hear(death *child.Death, begun int) bool {
	if death.Killed {
		if begun != q.killedAt {
			q.killedAt, q.kills = begun, 0
		}
		if q.kills++; q.kills < maxKills {
			q.Announce = true
			return true
		}
	}
	fault := death.Fault
	if fault.Call == frame.NoCall {
		if !q.Announce {
			q.Announce, q.unexplained = true, fault.Cause
			return true
		}
		fault.Call = begun
	}
	if fault.Call == frame.NoCall || slices.ContainsFunc(q.Condemned, func(f frame.Fault) bool { return f.Call == fault.Call }) {
		return false
	}
	q.Condemned, q.unexplained = append(q.Condemned, fault), ""
	return true
}

// close finishes the result of the try that succeeded.
func (q *inquest) close(result work.Result) work.Result {
	if q.unexplained != "" {
		result.Logs = append(result.Logs, work.Log{Level: "warn", Text: "a worker was replaced, which resets module variables: " + q.unexplained})
	}
	// States are kept for long, and would keep the whole frame with them.
	for i := range result.Keys {
		result.Keys[i].State = bytes.Clone(result.Keys[i].State)
	}
	return result
}
