package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

func presentHealth(h *wire.Health) (shown api.Health) {
	if h == nil {
		return shown
	}
	shown = api.Health{State: strings.ToLower(strings.TrimPrefix(h.State.String(), "STATE_")), Detail: h.Detail, LastError: h.LastError}
	if h.LastError != "" {
		shown.LastErrorTime = time.UnixMilli(h.LastErrorMs)
	}
	return shown
}

// worstHealth returns the health of the instance that is worst off, or has had the latest error.
func worstHealth(instances []api.Instance) api.Health {
	if len(instances) == 0 {
		return api.Health{}
	}
	order := []string{api.HealthOK, api.HealthConnecting, api.HealthRetrying, api.HealthFailed}
	return slices.MaxFunc(instances, func(a, b api.Instance) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.State), slices.Index(order, b.State)), a.LastErrorTime.Compare(b.LastErrorTime))
	}).Health
}

func presentBuffer(b *wire.Backlog) *api.Buffer {
	if b == nil {
		return nil
	}
	return &api.Buffer{Records: b.Records, Bytes: b.Bytes, Max: b.Max, Dropped: b.Dropped, Full: b.Full}
}

// troubles returns the warnings about an operator's health and its buffer.
func troubles(name string, op api.Operator) (warnings []string) {
	if op.State == api.HealthRetrying {
		warnings = append(warnings, fmt.Sprintf("%s is trying again: %s", name, op.LastError))
	}
	if b := op.Buffer; b != nil && b.Dropped > 0 {
		warnings = append(warnings, fmt.Sprintf("the buffer of %s has dropped %d records; raise its `max`, or write `when_full: block`", name, b.Dropped))
	}
	if b := op.Buffer; b != nil && b.Full {
		warnings = append(warnings, fmt.Sprintf("the buffer of %s is full, and holds its sources back; raise its `max`, or write `when_full: drop_oldest`", name))
	}
	return warnings
}

// lateWarnings tells of the records that queries left out. An operator with a time passes its late records on,
// so it is mentioned only while no query has counted any.
func lateWarnings(s api.Status) []string {
	var missed, disordered []string
	for _, name := range s.Order {
		switch op := s.Operators[name]; {
		case op.Late == 0 || op.Of != "" && op.Of != name: // counted with its query
		case op.Kind == "query" || op.Kind == "lookup":
			missed = append(missed, fmt.Sprintf("%s left out %d of its records, which came too late; see them with `wlsp2p rejects %s --late`, "+
				"read them from %[1]s.late, or raise `lateness` in `time:`", name, op.Late, s.Name))
		default:
			disordered = append(disordered, fmt.Sprintf("%s had %d of its records further out of order than its `lateness`; "+
				"they went on, and %[1]s.late has them too", name, op.Late))
		}
	}
	if len(missed) > 0 {
		return missed
	}
	return disordered
}
