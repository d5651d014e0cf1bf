// Package sessions ends the sessions that removed sources have on their servers. A broker
// keeps a session, and queues messages for it, until it is told not to.
package sessions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/p2p"
	"github.com/wlsp2p/wlsp2p/scheduler"
)

const endSessionIn = 20 * time.Second

// An Ender ends sessions, by asking the daemons that can run their sources.
type Ender struct {
	Mesh    *p2p.Mesh
	Control *control.Client
}

// End ends the sessions of v's sources, except those that the next version goes on with.
// next is nil for a removal. It returns a warning for each session that may be left.
func (e *Ender) End(ctx context.Context, v *control.Version, next *topology.Topology) (warnings []string) {
	for _, op := range v.Topology.Operators {
		if op.Source == nil || !op.Source.HasSession() || next != nil && inherits(next, op) {
			continue
		}
		if other := e.sharer(ctx, v.Topology.Name, op.Source); other != "" {
			warnings = append(warnings, fmt.Sprintf("the session of %s stays, since %s may have the same `client_id`", op.Name, other))
			continue
		}
		if err := e.endSession(ctx, v, v.Stage(op.Name)); err != nil {
			warning := fmt.Sprintf("%s may still have a session on its server: %v", op.Name, err)
			if next == nil {
				warning += fmt.Sprintf("; run `wlsp2p remove %s` again once that is mended", v.Topology.Name)
			}
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// inherits reports whether a source of next may have the session that op had.
func inherits(next *topology.Topology, op *topology.Operator) bool {
	return slices.ContainsFunc(next.Operators, func(heir *topology.Operator) bool {
		c := heir.Source
		return c != nil && c.Type == op.Source.Type && (heir.Name == op.Name || c.ClientID != "")
	})
}

// sharer returns another topology that has the same client id as a source, or that cannot be asked.
func (e *Ender) sharer(ctx context.Context, name string, c *topology.Connector) string {
	if c.ClientID == "" {
		return ""
	}
	catalog, _ := e.Control.Catalog(ctx) // without it, nobody can be asked to end the session either
	for other, l := range catalog.Listings {
		if other == name || l.State.Over() {
			continue
		}
		if v, err := e.Control.LatestVersion(ctx, other); err != nil || slices.ContainsFunc(v.Topology.Operators, func(op *topology.Operator) bool {
			return op.Source != nil && op.Source.Type == c.Type && op.Source.ClientID == c.ClientID
		}) {
			return other
		}
	}
	return ""
}

// endSession asks the daemon on which a source last ran, and then the others that could
// run it. Under `place.each` every one of them has a session of its own.
func (e *Ender) endSession(ctx context.Context, v *control.Version, stage *plan.Stage) (err error) {
	ranOn := func(p *wire.Peer) bool {
		return slices.ContainsFunc(v.Status.Operators, func(op *wire.StatusOperator) bool {
			return op.Name == stage.Name && slices.ContainsFunc(op.Instances, func(in *wire.StatusInstance) bool { return in.Peer == p.Id })
		})
	}
	var first, others wire.Peers
	for _, p := range e.Control.Peers() {
		switch {
		case !p.Daemon() || scheduler.Unfit(v.Graph, stage, "", p) != "":
		case ranOn(p):
			first = slices.Insert(first, 0, p)
		case p.Id == v.Deploy.Deployer:
			first = append(first, p)
		default:
			others = append(others, p)
		}
	}
	if len(first)+len(others) == 0 {
		return errors.New("no daemon that can run it is alive")
	}
	for _, p := range slices.Concat(first, others) {
		request := &wire.EndSession{Deploy: v.Signed, Operator: stage.Name}
		answer, failure := control.Call[*wire.SessionEnded](ctx, e.Control, wire.Address{Peer: p.Id, Actor: wire.SessionsActor}, request, endSessionIn)
		if answer.GetError() != "" {
			failure = errors.New(answer.Error)
		}
		if failure != nil {
			err = cmp.Or(err, fmt.Errorf("%s: %w", p.Name, failure))
		} else if !stage.Each() {
			return nil
		}
	}
	return err
}

// Serve ends sessions from this daemon when an admin asks, until stop is called.
func (e *Ender) Serve() (stop func()) {
	return control.ServeCalls(e.Control, wire.SessionsActor, &wire.SessionEnded{Error: "it is busy"}, func(ctx context.Context, m *wire.EndSession) any {
		g, err := e.Control.ReadSigned(m.Deploy)
		if err == nil {
			err = e.Control.Actors.EndSession(ctx, g, m.Operator)
		}
		if err != nil {
			return &wire.SessionEnded{Error: err.Error()}
		}
		return &wire.SessionEnded{}
	})
}
