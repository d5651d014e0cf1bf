package node

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/scheduler"
)

// deployIn is how long a deploy is repeated. It covers sending the code.
const deployIn = time.Minute

// Deploy implements api.Daemon.
func (n *Node) Deploy(ctx context.Context, d api.Deployment) (api.Status, error) {
	return n.deployOn(ctx, nil, d)
}

func (n *Node) deployOn(ctx context.Context, base *basis, d api.Deployment) (api.Status, error) {
	if err := n.mustBeAdmin("deploy"); err != nil {
		return api.Status{}, err
	}
	g, err := n.vet(d)
	if err == nil && n.config.Stdin == nil {
		err = RefuseStreams(g.Topology)
	}
	if err == nil && queryName.MatchString(g.Topology.Name) {
		err = fmt.Errorf("names like %s are kept for `wlsp2p query`; choose another", g.Topology.Name)
	}
	if err != nil {
		return api.Status{}, api.Errorf(http.StatusBadRequest, "%v", err)
	}
	return n.deploy(ctx, base, g, d)
}

// deploy deploys d, whose graph is g.
func (n *Node) deploy(ctx context.Context, base *basis, g *plan.Graph, d api.Deployment) (api.Status, error) {
	name := g.Topology.Name
	if err := n.refuseCycle(ctx, g); err != nil {
		return api.Status{}, err
	}
	old, err := n.predecessor(ctx, name)
	if err != nil {
		return api.Status{}, err
	}
	var dropped *api.Discarded
	switch {
	case old == nil:
	case d.Fresh || old.status.State == wire.State_STATE_FINISHED && len(old.status.Rejects) > 0:
		// Nothing makes a removal depend on the last deploy. An edit that slips in before it keeps at least its text.
		if err := base.check(name, old.status.State, old.status.LastDeploy); err != nil {
			return api.Status{}, err
		}
		again := !d.Fresh && len(old.Reads()) == 0 // its own sources will give those records again
		status, err := n.halt(ctx, name, &wire.Halt{Outcome: wire.State_STATE_REMOVED, Force: d.Force || again})
		if err != nil {
			return api.Status{}, err
		}
		dropped = discarded(status.Halted)
	case !old.status.State.Over() && old.Deploy.Deployer != n.mesh.Self().Id && base == nil && stayingFiles(old, d) != nil:
		return n.deployFrom(ctx, old.Deploy.Deployer, d)
	}

	id, err := n.foundOrUpdate(ctx, base, name, d)
	if err != nil {
		return api.Status{}, err
	}
	status, err := n.awaitStart(ctx, name)
	if err != nil {
		return api.Status{}, err
	}
	if status.LastDeploy == id && status.Refusal != "" {
		return api.Status{}, api.Errorf(http.StatusConflict, "%s is unchanged: %s", name, status.Refusal)
	}
	shown, err := n.awaitConnectors(ctx, name, status)
	if shown.Discarded = dropped; err == nil && old != nil && status.LastDeploy == id && !status.Updating {
		shown.Warnings = append(shown.Warnings, n.endSessions(ctx, old, g.Topology)...)
	}
	return shown, err
}

// predecessor returns the version that a deploy replaces, or nil if nothing is left of one.
func (n *Node) predecessor(ctx context.Context, name string) (*version, error) {
	listing, err := n.lookUp(ctx, name, true)
	if err != nil || listing == nil || listing.State == wire.State_STATE_REMOVED {
		return nil, err
	}
	v, err := n.latestVersion(ctx, name)
	if _, away := errors.AsType[unreachable](err); away && listing.State.Over() {
		return nil, nil
	}
	return v, err
}

// awaitStart returns a topology's status once it runs, or cannot.
func (n *Node) awaitStart(ctx context.Context, name string) (*wire.Status, error) {
	return n.await(ctx, name, &wire.Command{}, func(s *wire.Status) bool {
		live := s.State == wire.State_STATE_RUNNING
		return s.Settled && (!s.Updating || !live) || ended(s.State)
	})
}

// vet checks a deployment, which may come from any program, and returns its graph.
func (n *Node) vet(d api.Deployment) (*plan.Graph, error) {
	t, err := topology.Decode(d.Description)
	if err != nil {
		return nil, err
	}
	g, err := plan.Compile(t)
	if err != nil {
		return nil, err
	}
	for _, s := range g.Stages {
		if script := s.Script(); script != nil && wire.BundleHash(d.Bundles[script.Hash]) != script.Hash {
			return nil, t.Errorf(s.Op, "the bundle of %s is missing", s.Name)
		}
	}
	if t.Sources != "" && wire.BundleHash(d.Bundles[t.Sources]) != t.Sources {
		return nil, t.Errorf(nil, "the archive of its sources is missing from the bundles")
	}
	return g, nil
}

// RefuseStreams returns an error if t uses a standard stream, which a daemon lacks.
func RefuseStreams(t *topology.Topology) error {
	for _, op := range t.Operators {
		for _, c := range []*topology.Connector{op.Source, op.Sink} {
			if c != nil && (c.Type == topology.TypeStdin || c.Type == topology.TypeStdout) {
				return t.Errorf(op, "%s uses %s, which works only under `wlsp2p run`; use a file, or follow an operator with `wlsp2p tail`", op.Name, c.Type)
			}
		}
	}
	return nil
}

// foundOrUpdate returns the id of the deploy that a supervisor has answered.
func (n *Node) foundOrUpdate(ctx context.Context, base *basis, name string, d api.Deployment) (string, error) {
	listing, err := n.lookUp(ctx, name, true)
	if err != nil {
		return "", err
	}
	deploy := func() *wire.Deploy {
		return &wire.Deploy{Id: rand.Text(), Name: name, Description: d.Description, Deployer: n.mesh.Self().Id}
	}

	if listing.GetState().Over() {
		if err := base.check(name, listing.State, listing.LastDeploy); err != nil {
			return "", err
		}
	} else if listing != nil {
		status, err := n.await(ctx, name, &wire.Command{}, func(s *wire.Status) bool { return s.State.Over() || s.Quorum })
		if err == nil {
			err = base.check(name, status.State, status.LastDeploy)
		}
		if err != nil {
			return "", err
		}
		if !status.State.Over() {
			update := deploy()
			update.Incarnation, update.Life, update.CreatedMs = listing.Incarnation, listing.Life, listing.CreatedMs
			update.Base = status.LastDeploy
			err := n.publish(ctx, update, d.Bundles, func() (bool, error) {
				reply, err := n.command(ctx, name, &wire.Command{})
				status = reply.GetStatus()
				return status.GetLastDeploy() != update.Base || status.GetState().Over(), err
			})
			switch {
			case err != nil || status.LastDeploy == update.Id:
				return update.Id, err
			case !status.State.Over(): // else it ended just now, and starts over
				return "", base.raced(name)
			}
		}
	}

	founding := deploy()
	founding.Incarnation, founding.Founder = rand.Text()[:16], n.founder()
	founding.Life, founding.CreatedMs = listing.GetLife()+1, time.Now().UnixMilli()
	return founding.Id, n.publish(ctx, founding, d.Bundles, func() (bool, error) {
		listing, err := n.lookUp(ctx, name, false)
		if listing.GetLife() >= founding.Life && listing.Incarnation != founding.Incarnation {
			err = base.raced(name)
		}
		return listing.GetIncarnation() == founding.Incarnation, err
	})
}

// founder chooses the first keeper of a topology. Of two daemons only one votes,
// and it had better be this one, without whose files little runs anyway.
func (n *Node) founder() string {
	if daemons := scheduler.Steadiest(n.peers()); len(daemons) > 2 {
		return daemons[0].Id
	}
	return n.mesh.Self().Id
}

// publish repeats a signed deploy, and serves its code, until it is answered.
func (n *Node) publish(ctx context.Context, d *wire.Deploy, bundles map[string][]byte, answered func() (bool, error)) error {
	server := n.actors.NewClient(wire.DeployActor(d.Id), func(_ wire.Address, msg any) any {
		request, ok := msg.(*wire.CodeRequest)
		if !ok {
			return nil
		}
		code := &wire.Code{Deploy: d.Id, Bundles: map[string][]byte{}}
		for _, hash := range request.Hashes {
			code.Bundles[hash] = bundles[hash]
		}
		return code
	})
	defer server.Close()

	signed := n.mesh.Sign(wire.Encode(d))
	var first, last time.Time
	return n.until(ctx, 4*poll, func() (bool, error) {
		if first.IsZero() {
			first = time.Now()
		} else if done, err := answered(); done || err != nil {
			return done, err
		}
		switch {
		case time.Since(first) > deployIn:
			return false, errors.New("no supervisor answered the deploy; see `wlsp2p peers`, and deploy again")
		case d.Founder != "" && !n.peers().Find(d.Founder).GetAlive():
			return false, api.Errorf(http.StatusServiceUnavailable, "%s went away while it was founding %s; deploy again", n.peers().Name(d.Founder), d.Name)
		case time.Since(last) < askAgain:
			return false, nil
		}
		last = time.Now()
		return false, n.mesh.Publish(ctx, signed)
	})
}
