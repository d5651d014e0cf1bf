package node

// Stopping, starting and removing a topology.

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/wlsp2p/wlsp2p/actors/keeper/replica"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// Stop implements api.Daemon.
func (n *Node) Stop(ctx context.Context, name string, now bool) (api.Status, error) {
	return n.stopAs(ctx, name, &wire.Halt{Outcome: wire.State_STATE_STOPPED, Now: now})
}

// Finish ends a topology's live sources as if their input had, and waits until it has
// finished. One that is part of the way through a finite file is stopped instead.
func (n *Node) Finish(ctx context.Context, name string) (api.Status, error) {
	return n.stopAs(ctx, name, &wire.Halt{Outcome: wire.State_STATE_FINISHED})
}

func (n *Node) stopAs(ctx context.Context, name string, halt *wire.Halt) (api.Status, error) {
	if err := n.mustBeAdmin("stop a topology"); err != nil {
		return api.Status{}, err
	}
	if _, err := n.existing(ctx, name); err != nil {
		return api.Status{}, err
	}
	status, err := n.halt(ctx, name, halt)
	if err != nil {
		return api.Status{}, err
	}
	return n.present(name, status), nil
}

// halt gives a topology a halt, and returns its status once that has ended.
func (n *Node) halt(ctx context.Context, name string, halt *wire.Halt) (*wire.Status, error) {
	before, err := n.await(ctx, name, &wire.Command{}, (*wire.Status).GetQuorum)
	if err != nil || before.State == wire.State_STATE_REMOVED {
		return before, err
	}
	status := before
	for lost := true; lost && err == nil; { // a halt that loses its turn to another takes the next, as if it had come later
		halt = &wire.Halt{Turn: status.Turn + 1, Outcome: halt.Outcome, Now: halt.Now, Force: halt.Force}
		status, err = n.await(ctx, name, &wire.Command{Incarnation: before.Incarnation, Verb: &wire.Command_Halt{Halt: halt}}, func(s *wire.Status) bool {
			lost = s.Halt.GetTurn() == halt.Turn && !s.Halt.Satisfies(halt)
			return lost || s.State == wire.State_STATE_REMOVED || s.Turn >= halt.Turn && s.Halt == nil
		})
	}
	switch {
	case err != nil:
		return nil, err
	case status.State == wire.State_STATE_REMOVED:
	case status.Halted.GetTurn() < halt.Turn:
		return nil, api.Errorf(http.StatusConflict, "someone has started or deployed %s meanwhile; see `wlsp2p status %[1]s`", name)
	case halt.Outcome == wire.State_STATE_REMOVED && status.Halted.Refused:
		return nil, api.Errorf(http.StatusConflict, "%s is left as it was, since %s", name, holdings(name, status.Halted))
	case halt.Outcome == wire.State_STATE_REMOVED, !ended(status.State):
		return nil, api.Errorf(http.StatusConflict, "another command to stop or remove %s came at the same time; see `wlsp2p status %[1]s`", name)
	}
	return status, nil
}

// holdings says what a removal would have lost, and what to do about that.
func holdings(name string, h *wire.Halted) string {
	var held, remedies []string
	if h.Owed > 0 {
		held = append(held, english.Plural(int(h.Owed), "record", "")+" that a sink has yet to get")
		remedies = append(remedies, "let it deliver them")
	}
	if h.Rejects > 0 {
		held = append(held, english.Plural(int(h.Rejects), "reject", ""))
		remedies = append(remedies, fmt.Sprintf("see `wlsp2p rejects %s`", name))
	}
	return fmt.Sprintf("it holds %s; %s, or discard them with --force", strings.Join(held, ", and "), strings.Join(remedies, " and "))
}

func discarded(h *wire.Halted) *api.Discarded {
	return &api.Discarded{Keys: h.GetKeys(), Windows: h.GetWindows(), Records: h.GetOwed(), Rejects: h.GetRejects()}
}

// Start implements api.Daemon.
func (n *Node) Start(ctx context.Context, name string) (api.Status, error) {
	if err := n.mustBeAdmin("start a topology"); err != nil {
		return api.Status{}, err
	}
	if _, err := n.existing(ctx, name); err != nil {
		return api.Status{}, err
	}
	status, err := n.await(ctx, name, &wire.Command{}, (*wire.Status).GetQuorum)
	switch {
	case err != nil:
		return api.Status{}, err
	case status.State.Over():
		return n.startOver(ctx, name)
	case ended(status.State) || status.Halt != nil:
		resume := &wire.Resume{Turn: status.Turn + 1}
		if _, err := n.await(ctx, name, &wire.Command{Incarnation: status.Incarnation, Verb: &wire.Command_Resume{Resume: resume}}, func(s *wire.Status) bool {
			return s.Turn >= resume.Turn || s.State.Over()
		}); err != nil {
			return api.Status{}, err
		}
	}
	if status, err = n.awaitStart(ctx, name); err != nil {
		return api.Status{}, err
	}
	return n.awaitConnectors(ctx, name, status)
}

// startOver deploys a finished topology again, from the sources in its ledger.
func (n *Node) startOver(ctx context.Context, name string) (api.Status, error) {
	o, err := n.original(ctx, name)
	if err != nil {
		return api.Status{}, api.Errorf(http.StatusConflict, "%s has finished; deploy its file to start it over", name)
	}
	verdict, err := n.DeployDraft(ctx, api.Draft{Topology: name, Revision: o.Topology.Sources})
	if err != nil {
		return api.Status{}, err
	}
	if len(verdict.Problems) > 0 {
		p := verdict.Problems[0]
		return api.Status{}, api.Errorf(http.StatusConflict, "%s cannot start over: %s:%d: %s", name, p.File, p.Line, p.Message)
	}
	return n.Status(ctx, name)
}

// Remove implements api.Daemon. For a topology that is removed already, it ends the sessions again.
func (n *Node) Remove(ctx context.Context, name string, now, force bool) (api.Status, error) {
	if err := n.mustBeAdmin("remove a topology"); err != nil {
		return api.Status{}, err
	}
	listing, err := n.listing(ctx, name)
	if err != nil {
		return api.Status{}, err
	}
	if !n.supervised(ctx, listing) {
		return n.abandon(ctx, listing, force)
	}
	status, err := n.halt(ctx, name, &wire.Halt{Outcome: wire.State_STATE_REMOVED, Now: now, Force: force})
	if err != nil {
		return api.Status{}, err
	}
	shown := n.present(name, status)
	if listing.State != wire.State_STATE_REMOVED {
		shown.Discarded = discarded(status.Halted)
	}
	if v, err := n.latestVersion(ctx, name); err != nil {
		shown.Warnings = append(shown.Warnings, fmt.Sprintf("its sources may still have sessions on their servers: %v", err))
	} else if v.status.Incarnation == status.Incarnation { // else they are in use again
		shown.Warnings = append(shown.Warnings, n.endSessions(ctx, v, nil)...)
	}
	return shown, nil
}

// abandon removes a topology whose keepers cannot. A tombstone from a later era makes
// every keeper and host drop it, whenever they return.
func (n *Node) abandon(ctx context.Context, l *wire.Listing, force bool) (api.Status, error) {
	if l.State == wire.State_STATE_REMOVED {
		return n.present(l.Name, &wire.Status{State: l.State}), nil
	}
	if !force {
		return api.Status{}, api.Errorf(http.StatusServiceUnavailable,
			"most of the keepers of %s are away or have lost their copies, so nobody can tell what it holds; wait for them, or give that up with --force", l.Name)
	}
	tombstone := &wire.Listing{
		Name: l.Name, Incarnation: l.Incarnation, Life: l.Life, CreatedMs: l.CreatedMs,
		Era: replica.NextEra(l.Era, rand.Uint32()), State: wire.State_STATE_REMOVED,
	}
	err := n.until(ctx, poll, func() (bool, error) {
		err := n.mesh.Publish(ctx, tombstone)
		now, err2 := n.listing(ctx, l.Name)
		return now.Compare(tombstone) >= 0, cmp.Or(err, err2)
	})
	warning := "its keepers are away, so what it held is not counted, and its sources keep their sessions on their servers"
	return n.present(l.Name, &wire.Status{State: tombstone.State, Warnings: []string{warning}}), err
}

// existing is listing for a topology that has not been removed.
func (n *Node) existing(ctx context.Context, name string) (*wire.Listing, error) {
	listing, err := n.listing(ctx, name)
	if listing.GetState() == wire.State_STATE_REMOVED {
		err = removed(name)
	}
	return listing, err
}

func removed(name string) error {
	return api.Errorf(http.StatusNotFound, "%s was removed; deploy its file to start it anew", name)
}
