package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// How long a deploy waits for its sources to reach their servers, and for a script
// that is a source to show that its `start` does not throw.
const (
	connectIn = 5 * time.Second
	startIn   = 200 * time.Millisecond
)

// awaitConnectors returns a topology's status once its sources have connected or failed to,
// since what is sent to one before that is lost or refused, and its files are open.
func (n *Node) awaitConnectors(ctx context.Context, name string, s *wire.Status) (api.Status, error) {
	began := time.Now()
	var err error
	done := func(s *wire.Status) bool {
		waited := time.Since(began)
		return waited >= connectIn || len(opening(s)) == 0 && (!s.Quorum || ended(s.State) || s.Settled && (waited >= startIn || !starting(s)))
	}
	if !done(s) {
		s, err = n.await(ctx, name, &wire.Command{}, done)
	}
	if err != nil {
		return api.Status{}, err
	}
	status := n.present(name, s)
	for _, op := range opening(s) {
		if len(op.From) == 0 && op.Pin == "" {
			status.Warnings = append(status.Warnings, fmt.Sprintf("%s is still connecting, and may miss what is sent to it meanwhile; see `wlsp2p status %s`", op.Name, name))
		}
	}
	return status, nil
}

// starting reports whether a script that is a source has yet to emit anything.
func starting(s *wire.Status) bool {
	return slices.ContainsFunc(s.Operators, func(op *wire.StatusOperator) bool {
		return len(op.From) == 0 && op.Subscription == nil && op.Counts.GetIn() == 0 && len(op.Instances) > 0 && op.Instances[0].Health == nil
	})
}

// opening lists the sources and files of a running topology that have yet to work, or are about to fail it.
func opening(s *wire.Status) []*wire.StatusOperator {
	return slices.DeleteFunc(slices.Clone(s.Operators), func(op *wire.StatusOperator) bool {
		return s.State != wire.State_STATE_RUNNING || !slices.ContainsFunc(op.Instances, func(in *wire.StatusInstance) bool {
			state := in.Health.GetState()
			return state == wire.Health_STATE_FAILED || in.Health != nil && state == wire.Health_STATE_CONNECTING && (len(op.From) == 0 || op.Pin != "")
		})
	})
}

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

// worstHealth returns that of the instance that is worst off, or has had the latest error.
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
		case op.Late == 0 || op.Of != "" && op.Of != name: // a query answers for its parts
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
