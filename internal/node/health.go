package node

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/api"
	"github.com/wlsp2p/wlsp2p/internal/wire"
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
