package topology

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// OnError says what becomes of a record that an operator cannot handle.
type OnError string

// The values of `on_error:`.
const (
	Fail OnError = "fail" // the topology stops at it
	Skip OnError = "skip" // it is discarded, and counted
	Keep OnError = "keep" // it is set aside as a reject
)

// settleErrors gives each operator of a sorted topology its way with errors. Where a
// source behind it is live, one bad record must not stop the rest. A job over finite
// files can be corrected and run again, so it fails rather than give a part of the result.
func (t *Topology) settleErrors() {
	t.settled = true
	live, read := map[string]bool{}, t.read()
	for _, op := range t.Operators {
		inputs := op.reads()
		live[op.Name] = len(inputs) == 0 && !op.Source.Finite() ||
			slices.ContainsFunc(inputs, func(in Input) bool { return live[in.Operator] || t.Operator(in.Operator) == nil })

		errors, usual := Input{op.Name, record.ErrorsPort}, Fail
		if live[op.Name] && (op.Sink == nil || op.Sink.mayRefuse()) || read[errors] && t.edited {
			usual = Keep
		}
		way := cmp.Or(op.OnError, usual)
		op.SkipErrors, op.KeepErrors = way != Fail, way == Keep
		if op.OnError == "" && op.Script != nil && len(inputs) == 0 {
			op.SkipErrors = false // when a source's script throws, there is no record to set aside
		}
	}
}
