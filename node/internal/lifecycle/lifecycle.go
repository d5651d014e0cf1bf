// Package lifecycle stops, starts, removes and recovers topologies, and moves and
// scales their operators.
package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"

	"github.com/wlsp2p/wlsp2p/actors/keeper/replica"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/access"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/node/internal/deploy"
	"github.com/wlsp2p/wlsp2p/node/internal/edit"
	"github.com/wlsp2p/wlsp2p/node/internal/observe"
	"github.com/wlsp2p/wlsp2p/node/internal/present"
	"github.com/wlsp2p/wlsp2p/node/internal/sessions"
	"github.com/wlsp2p/wlsp2p/p2p"
)

// A Manager carries out the commands that change a deployed topology.
type Manager struct {
	Mesh     *p2p.Mesh
	Control  *control.Client
	Deployer *deploy.Deployer
	Editor   *edit.Editor
	Observer *observe.Observer
	Sessions *sessions.Ender
}

// Stop implements api.Daemon.
func (m *Manager) Stop(ctx context.Context, name string, now bool) (api.Status, error) {
	return m.stopAs(ctx, name, &wire.Halt{Outcome: wire.State_STATE_STOPPED, Now: now})
}

// Finish ends a topology's live sources as if their input had, and waits until it has
// finished. One that is part of the way through a finite file is stopped instead.
func (m *Manager) Finish(ctx context.Context, name string) (api.Status, error) {
	return m.stopAs(ctx, name, &wire.Halt{Outcome: wire.State_STATE_FINISHED})
}

func (m *Manager) stopAs(ctx context.Context, name string, halt *wire.Halt) (api.Status, error) {
	if err := access.MustBeAdmin(m.Mesh, "stop a topology"); err != nil {
		return api.Status{}, err
	}
	if _, err := m.Control.Existing(ctx, name); err != nil {
		return api.Status{}, err
	}
	status, err := m.Control.Halt(ctx, name, halt)
	if err != nil {
		return api.Status{}, err
	}
	return present.Status(m.Control.Peers(), name, status), nil
}

// Start implements api.Daemon.
func (m *Manager) Start(ctx context.Context, name string) (api.Status, error) {
	if err := access.MustBeAdmin(m.Mesh, "start a topology"); err != nil {
		return api.Status{}, err
	}
	if _, err := m.Control.Existing(ctx, name); err != nil {
		return api.Status{}, err
	}
	status, err := m.Control.Await(ctx, name, &wire.Command{}, (*wire.Status).GetQuorum)
	switch {
	case err != nil:
		return api.Status{}, err
	case status.Restoring:
		return api.Status{}, api.Errorf(http.StatusConflict, "%s cannot start: %s", name, status.Reason)
	case status.State.Over():
		if err := m.Editor.StartOver(ctx, name); err != nil {
			return api.Status{}, err
		}
		return m.Observer.Status(ctx, name)
	case control.Ended(status.State) || status.Halt != nil:
		resume := &wire.Resume{Turn: status.Turn + 1}
		if _, err := m.Control.Await(ctx, name, &wire.Command{Incarnation: status.Incarnation, Verb: &wire.Command_Resume{Resume: resume}}, func(s *wire.Status) bool {
			return s.Turn >= resume.Turn || s.State.Over()
		}); err != nil {
			return api.Status{}, err
		}
	}
	if status, err = m.Deployer.AwaitStart(ctx, name); err != nil {
		return api.Status{}, err
	}
	return m.Deployer.AwaitConnectors(ctx, name, status)
}

// Remove implements api.Daemon. For a topology that is removed already, it ends the sessions again.
func (m *Manager) Remove(ctx context.Context, name string, how api.Removal) (api.Status, error) {
	if err := access.MustBeAdmin(m.Mesh, "remove a topology"); err != nil {
		return api.Status{}, err
	}
	listing, err := m.Control.Listing(ctx, name)
	if err != nil {
		return api.Status{}, err
	}
	if _, supervised := m.supervised(ctx, listing); !supervised {
		return m.abandon(ctx, listing, how.Force)
	}
	status, err := m.Control.Halt(ctx, name, &wire.Halt{Outcome: wire.State_STATE_REMOVED, Now: how.Now, Force: how.Force})
	if err != nil {
		return api.Status{}, err
	}
	shown := present.Status(m.Control.Peers(), name, status)
	if listing.State != wire.State_STATE_REMOVED {
		shown.Discarded = present.Discarded(status.Halted)
	}
	if how.KeepSessions {
		return shown, nil
	}
	if v, err := m.Control.LatestVersion(ctx, name); err != nil {
		shown.Warnings = append(shown.Warnings, fmt.Sprintf("its sources may still have sessions on their servers: %v", err))
	} else if v.Status.Incarnation == status.Incarnation { // else they are in use again
		shown.Warnings = append(shown.Warnings, m.Sessions.End(ctx, v, nil)...)
	}
	return shown, nil
}

// abandon removes a topology whose keepers are out of reach. A tombstone from a later era makes
// every keeper and host drop it, whenever they return.
func (m *Manager) abandon(ctx context.Context, l *wire.Listing, force bool) (api.Status, error) {
	if l.State == wire.State_STATE_REMOVED {
		return present.Status(m.Control.Peers(), l.Name, &wire.Status{State: l.State}), nil
	}
	if !force {
		return api.Status{}, api.Errorf(http.StatusServiceUnavailable,
			"most of the keepers of %s are away or have lost their copies, so nobody can tell what it holds; wait for them, or give that up with --force", l.Name)
	}
	tombstone := &wire.Listing{
		Name: l.Name, Incarnation: l.Incarnation, Life: l.Life, CreatedMs: l.CreatedMs,
		Era: replica.NextEra(l.Era, rand.Uint32()), State: wire.State_STATE_REMOVED,
	}
	err := m.Control.Until(ctx, control.Poll, func() (bool, error) {
		err := m.Mesh.Publish(ctx, tombstone)
		now, err2 := m.Control.Listing(ctx, l.Name)
		return now.Compare(tombstone) >= 0, cmp.Or(err, err2)
	})
	warning := "its keepers are away, so what it held is not counted, and its sources keep their sessions on their servers"
	return present.Status(m.Control.Peers(), l.Name, &wire.Status{State: tombstone.State, Warnings: []string{warning}}), err
}
