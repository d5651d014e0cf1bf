package deploy

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/node/internal/present"
)

// How long a deploy waits for its sources to reach their servers, and for a script
// that is a source to show that its `start` does not throw.
const (
	connectIn = 5 * time.Second
	startIn   = 200 * time.Millisecond
)

// AwaitStart returns a topology's status once it runs, or cannot.
func (dr *Deployer) AwaitStart(ctx context.Context, name string) (*wire.Status, error) {
	return dr.Control.Await(ctx, name, &wire.Command{}, func(s *wire.Status) bool {
		live := s.State == wire.State_STATE_RUNNING
		return s.Settled && (!s.Updating || !live) || control.Ended(s.State)
	})
}

// AwaitConnectors returns a topology's status once its files are open, and its sources have
// connected or failed to. What is sent to a source before that is lost or refused.
func (dr *Deployer) AwaitConnectors(ctx context.Context, name string, s *wire.Status) (api.Status, error) {
	began := time.Now()
	var err error
	done := func(s *wire.Status) bool {
		waited := time.Since(began)
		return waited >= connectIn || len(opening(s)) == 0 && (!s.Quorum || control.Ended(s.State) || s.Settled && (waited >= startIn || !starting(s)))
	}
	if !done(s) {
		s, err = dr.Control.Await(ctx, name, &wire.Command{}, done)
	}
	if err != nil {
		return api.Status{}, err
	}
	status := present.Status(dr.Control.Peers(), name, s)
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
