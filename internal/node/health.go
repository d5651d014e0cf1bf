package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/api"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// connectIn is how long a deploy waits for its sources to reach their servers.
const connectIn = 5 * time.Second

// awaitSources returns the status of a deploy once its sources have connected or have
// failed to, since what is sent to one before that is lost or refused.
func (n *Node) awaitSources(ctx context.Context, g *plan.Graph, s *wire.Status) (api.Status, error) {
	status, began := n.present(g.Topology.Name, s), time.Now()
	connecting := func() (sources []string) {
		for _, op := range g.Topology.Operators {
			if op.Source != nil && status.State == api.Running && slices.ContainsFunc(status.Operators[op.Name].Instances,
				func(in api.Instance) bool { return in.State == api.HealthConnecting }) {
				sources = append(sources, op.Name)
			}
		}
		return sources
	}
	if connecting() == nil {
		return status, nil
	}
	err := n.Watch(ctx, status.Name, poll, func(now api.Status) bool {
		status = now
		return connecting() != nil && time.Since(began) < connectIn
	})
	for _, source := range connecting() {
		status.Warnings = append(status.Warnings, fmt.Sprintf("%s is still connecting, and may miss what is sent to it meanwhile; see `wlsp2p status %s`", source, status.Name))
	}
	return status, err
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
