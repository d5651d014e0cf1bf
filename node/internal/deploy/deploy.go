// Package deploy checks a deployment, signs and publishes it, and waits until the
// topology runs or cannot.
package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/bundle"
	"github.com/wlsp2p/wlsp2p/node/internal/access"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/node/internal/present"
	"github.com/wlsp2p/wlsp2p/node/internal/sessions"
	"github.com/wlsp2p/wlsp2p/p2p"
)

const maxBy = 256

// A Deployer starts and updates topologies.
type Deployer struct {
	Mesh       *p2p.Mesh
	Control    *control.Client
	Sessions   *sessions.Ender
	HasStreams bool // the daemon has a standard input and output, as under `run`

	Shared []string // the folders for a deploy from another machine, as absolute paths; at least one
}

// Deploy implements api.Daemon.
func (dr *Deployer) Deploy(ctx context.Context, d api.Deployment) (api.Status, error) {
	return dr.DeployIf(ctx, nil, d)
}

// DeployIf is Deploy with a precondition.
func (dr *Deployer) DeployIf(ctx context.Context, base *Precondition, d api.Deployment) (api.Status, error) {
	g, err := dr.Admit(d)
	if err != nil {
		return api.Status{}, err
	}
	return dr.Apply(ctx, base, g, d)
}

// Admit returns the graph of a deployment, if this daemon may deploy that.
func (dr *Deployer) Admit(d api.Deployment) (*plan.Graph, error) {
	if err := access.MustBeAdmin(dr.Mesh, "deploy"); err != nil {
		return nil, err
	}
	g, err := dr.Vet(d)
	if err == nil && !dr.HasStreams {
		err = bundle.RefuseStreams(g.Topology)
	}
	if err == nil && control.IsQuery(g.Topology.Name) {
		err = fmt.Errorf("names like %s are kept for `wlsp2p query`; choose another", g.Topology.Name)
	}
	if err != nil {
		return nil, api.Errorf(http.StatusBadRequest, "%v", err)
	}
	return g, nil
}

// Apply deploys d, for which Vet has returned g. The caller has checked the role and the name.
func (dr *Deployer) Apply(ctx context.Context, base *Precondition, g *plan.Graph, d api.Deployment) (api.Status, error) {
	name := g.Topology.Name
	if err := dr.refuseCycle(ctx, g); err != nil {
		return api.Status{}, err
	}
	old, err := dr.predecessor(ctx, name)
	if err = cmp.Or(err, checkUpdate(old, g.Topology, d)); err != nil {
		return api.Status{}, err
	}
	d.By = cmp.Or(d.By, api.CallerOf(ctx).Name, dr.Mesh.Self().Name)
	if old != nil && base == nil && !d.Fresh && dr.Forwards(old, d) {
		return dr.forward(ctx, old.Deploy.Deployer, d)
	}
	notes, err := dr.confine(ctx, old, g.Topology, &d)
	if err != nil {
		return api.Status{}, err
	}
	var dropped *api.Discarded
	switch {
	case old == nil:
	case d.Fresh || old.Status.State == wire.State_STATE_FINISHED && len(old.Status.Rejects) > 0:
		// A removal cannot carry a precondition, so that is checked beforehand.
		if err := base.check(name, old.Status.State, old.Status.LastDeploy); err != nil {
			return api.Status{}, err
		}
		again := !d.Fresh && len(old.Reads()) == 0 // its own sources will give those records again
		status, err := dr.Control.Halt(ctx, name, &wire.Halt{Outcome: wire.State_STATE_REMOVED, Force: d.Force || again})
		if err != nil {
			return api.Status{}, err
		}
		dropped = present.Discarded(status.Halted)
	case !old.Status.State.Over():
		dr.keepSecrets(ctx, old)
	}

	id, err := dr.foundOrUpdate(ctx, base, name, d)
	if err != nil {
		return api.Status{}, err
	}
	status, err := dr.AwaitStart(ctx, name)
	if err != nil {
		return api.Status{}, err
	}
	if status.LastDeploy == id && status.Refusal != "" {
		return api.Status{}, api.Errorf(http.StatusConflict, "%s is unchanged: %s", name, status.Refusal)
	}
	if dropped == nil && status.LastDeploy == id && !status.Updating && status.Discarded != nil {
		dropped = present.Discarded(status.Discarded)
	}
	shown, err := dr.AwaitConnectors(ctx, name, status)
	shown.Warnings = append(shown.Warnings, notes...)
	if shown.Discarded = dropped; err == nil && old != nil && status.LastDeploy == id && !status.Updating {
		shown.Warnings = append(shown.Warnings, dr.Sessions.End(ctx, old, g.Topology)...)
	}
	return shown, err
}

// predecessor returns the version that a deploy replaces, or nil if nothing is left of one.
func (dr *Deployer) predecessor(ctx context.Context, name string) (*control.Version, error) {
	listing, err := dr.Control.LookUp(ctx, name, true)
	if err != nil || listing == nil || listing.State == wire.State_STATE_REMOVED {
		return nil, err
	}
	v, err := dr.Control.LatestVersion(ctx, name)
	if _, away := errors.AsType[control.Unreachable](err); away && listing.State.Over() {
		return nil, nil
	}
	return v, err
}

// Vet checks a deployment, which may come from any program, and returns its graph.
func (dr *Deployer) Vet(d api.Deployment) (*plan.Graph, error) {
	t, err := topology.Decode(d.Description)
	if err != nil {
		return nil, err
	}
	g, err := plan.Compile(t)
	if err != nil {
		return nil, err
	}
	if len(d.By) > maxBy {
		return nil, fmt.Errorf("`by` is longer than the limit of %d bytes", maxBy)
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

// refuseCycle refuses a topology that would read its own output, by way of other topologies.
func (dr *Deployer) refuseCycle(ctx context.Context, g *plan.Graph) error {
	if len(g.Reads()) == 0 {
		return nil
	}
	if _, err := dr.Control.LookUp(ctx, g.Topology.Name, true); err != nil { // so that the catalog is whole
		return err
	}
	catalog, err := dr.Control.Catalog(ctx)
	if cycle := wire.Listings(catalog.Listings).Cycle(g.Topology.Name, g.Reads()); cycle != "" {
		return api.Errorf(http.StatusConflict, "topologies may not read each other in a cycle: %s; remove one of those inputs", cycle)
	}
	return err
}
