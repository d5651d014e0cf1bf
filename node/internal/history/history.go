// Package history lists the versions that a topology's ledger keeps, and deploys them again.
//
// A rollback is an update like any other, to the description and the code of an earlier
// version. So it keeps state by the same rules, and is itself a version.
package history

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/access"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/node/internal/deploy"
	"github.com/wlsp2p/wlsp2p/node/sources"
	"github.com/wlsp2p/wlsp2p/p2p"
)

// A Historian reads and restores the past versions of topologies.
type Historian struct {
	Mesh     *p2p.Mesh
	Control  *control.Client
	Deployer *deploy.Deployer
}

// Versions implements api.History.
func (h *Historian) Versions(ctx context.Context, name string) ([]api.Version, error) {
	if err := access.RefuseGuest(h.Mesh); err != nil {
		return nil, err
	}
	_, kept, err := h.read(ctx, name)
	var versions []api.Version
	for i, v := range kept {
		shown := api.Version{Version: v.Number, By: h.Control.Peers().Name(v.By), RollbackOf: v.RollbackOf, Current: i == len(kept)-1}
		if v.TimeMs != 0 {
			shown.Time = time.UnixMilli(v.TimeMs)
		}
		versions = append(versions, shown)
	}
	return versions, err
}

func (h *Historian) read(ctx context.Context, name string) (incarnation string, _ []*wire.PastVersion, _ error) {
	listing, err := h.Control.Existing(ctx, name)
	if err != nil {
		return "", nil, err
	}
	history, err := control.ReadLedger[*wire.History](ctx, h.Control, name, &wire.ReadHistory{Incarnation: listing.Incarnation})
	return listing.Incarnation, history.GetVersions(), err
}

// A version is one that the keepers have sent, and whose signature is good.
type version struct {
	*plan.Graph
	number uint64
	code   map[string][]byte
}

// fetch returns a version, or for the number 0 the one before the current.
func (h *Historian) fetch(ctx context.Context, name string, number uint64) (*version, error) {
	incarnation, kept, err := h.read(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case number == 0 && len(kept) < 2:
		return nil, api.Errorf(http.StatusConflict, "%s has no earlier version; its history began when it was last started over", name)
	case number == 0:
		number = kept[len(kept)-2].Number
	case !slices.ContainsFunc(kept, func(v *wire.PastVersion) bool { return v.Number == number }):
		return nil, api.Errorf(http.StatusNotFound, "%s has no version %d; `wlsp2p history %[1]s` lists those that are kept", name, number)
	}
	install, err := control.ReadLedger[*wire.Install](ctx, h.Control, name, &wire.ReadVersion{Incarnation: incarnation, Number: number})
	if err != nil {
		return nil, err
	}
	g, err := h.Control.ReadSigned(install.Deploy)
	if err == nil && (g.Deploy.Incarnation != incarnation || g.Topology.Name != name) {
		err = fmt.Errorf("it is one of %s", g.Topology.Name)
	}
	if err != nil {
		return nil, api.Errorf(http.StatusConflict, "version %d of %s cannot be used: %v", number, name, err)
	}
	return &version{g, number, install.Code}, nil
}

// VersionSources implements api.History.
func (h *Historian) VersionSources(ctx context.Context, name string, number uint64) (api.Sources, error) {
	if err := access.MustBeAdmin(h.Mesh, "read a topology's sources"); err != nil {
		return api.Sources{}, err
	}
	v, err := h.fetch(ctx, name, number)
	if err != nil {
		return api.Sources{}, err
	}
	hash := v.Topology.Sources
	if wire.BundleHash(v.code[hash]) != hash || v.Topology.Exposed() {
		return api.Sources{}, api.Errorf(http.StatusNotFound, "the text of version %d of %s was not stored", v.number, name)
	}
	archive, err := sources.Decode(v.code[hash])
	if err != nil {
		return api.Sources{}, fmt.Errorf("the text of version %d of %s: %w", v.number, name, err)
	}
	return api.Sources{Revision: hash, Main: path.Base(archive.Main), Files: archive.Texts(), Packages: archive.Packages()}, nil
}

// Rollback implements api.History.
func (h *Historian) Rollback(ctx context.Context, name string, r api.Rollback) (api.Status, error) {
	d, err := h.deployment(ctx, name, r)
	if err != nil {
		return api.Status{}, err
	}
	return h.Deployer.Deploy(withItsFiles(ctx), d)
}

// DryRunRollback implements api.History.
func (h *Historian) DryRunRollback(ctx context.Context, name string, r api.Rollback) (api.DryRun, error) {
	d, err := h.deployment(ctx, name, r)
	if err != nil {
		return api.DryRun{}, err
	}
	return h.Deployer.DryRun(withItsFiles(ctx), d)
}

// withItsFiles lets a caller on another machine go back to the files that a version has had.
func withItsFiles(ctx context.Context) context.Context {
	return api.WithCaller(ctx, api.Caller{Name: api.CallerOf(ctx).Name})
}

// deployment returns a version as it was first deployed, with its secrets written out.
func (h *Historian) deployment(ctx context.Context, name string, r api.Rollback) (d api.Deployment, err error) {
	if err := access.MustBeAdmin(h.Mesh, "roll a topology back"); err != nil {
		return d, err
	}
	v, err := h.fetch(ctx, name, r.Version)
	if err != nil {
		return d, err
	}
	latest, err := h.Control.LatestVersion(ctx, name)
	if err != nil {
		return d, err
	}
	refuse := func(format string, args ...any) (api.Deployment, error) {
		return api.Deployment{}, api.Errorf(http.StatusConflict, "%s cannot go back to version %d: %s", name, v.number, fmt.Sprintf(format, args...))
	}
	if latest.Status.State.Over() {
		return refuse("it has finished; deploy its file to start it over")
	}
	if lost := deploy.Reveal(v.Topology, func(op, secret string) string { return h.Deployer.SecretOf(v.Deploy.Id, op, secret) }); len(lost) > 0 {
		return refuse("this daemon does not hold its secret ${%s}; take its text from `wlsp2p history %s %d`, write the secret in, and deploy that", lost[0], name, v.number)
	}
	d = api.Deployment{Bundles: v.code, Reset: r.Reset, RollbackOf: v.number}
	if d.Description, err = v.Topology.Encode(); err != nil {
		return d, err
	}
	// Whoever signs a path lets it be any file of its own, so this daemon signs no other's.
	if home := v.Deploy.Deployer; home != h.Mesh.Self().Id && v.Topology.HasFiles() && !h.Deployer.Forwards(latest, d) {
		return refuse("it has files on %s; roll it back there", h.Control.Peers().Name(home))
	}
	return d, nil
}
