// Package edit gives the console a topology's source files, and checks and deploys
// the text that it sends back.
package edit

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/bundle"
	"github.com/wlsp2p/wlsp2p/node/harness"
	"github.com/wlsp2p/wlsp2p/node/internal/access"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/node/internal/deploy"
	"github.com/wlsp2p/wlsp2p/node/sources"
	"github.com/wlsp2p/wlsp2p/p2p"
)

// A draft is an api.Draft that has been checked and bundled.
type draft struct {
	api.Verdict
	deployment api.Deployment
	base       deploy.Precondition
	home       string            // the id of the peer that is to sign it
	text       api.Draft         // for that peer, with its values of Set written in
	inputs     map[string][]byte // to upload
}

// An Editor checks and deploys edits of the sources that ledgers store.
type Editor struct {
	Mesh     *p2p.Mesh
	Control  *control.Client
	Deployer *deploy.Deployer

	Connectors topology.Registry
	Harness    harness.Harness
}

// CheckDraft implements api.Console.
func (e *Editor) CheckDraft(ctx context.Context, text api.Draft) (api.Verdict, error) {
	d, err := e.prepare(ctx, text, false)
	if err != nil || len(d.Problems) > 0 || text.Topology == "" {
		return d.Verdict, err
	}
	run, err := e.Deployer.DryRunOn(ctx, d.home, d.deployment)
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status < http.StatusInternalServerError {
		run, err = api.DryRun{Name: d.Name, Action: api.ActionNone, Settings: []string{}, Operators: []api.Change{}, Refusal: refusal.Message}, nil
	}
	d.DryRun = &run
	return d.Verdict, err
}

// DeployDraft implements api.Console.
func (e *Editor) DeployDraft(ctx context.Context, text api.Draft) (api.Verdict, error) {
	d, err := e.prepare(ctx, text, false)
	switch {
	case err != nil || len(d.Problems) > 0:
		return d.Verdict, err
	case d.home != e.Mesh.Self().Id:
		return d.Verdict, e.redeployFrom(ctx, d.home, d.text)
	}
	return d.Verdict, e.deployPrepared(ctx, d)
}

func (e *Editor) deployPrepared(ctx context.Context, d draft) error {
	if d.Folder == e.draftFolder() {
		if err := os.Mkdir(d.Folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	if err := upload(d.Folder, d.inputs); err != nil {
		return err
	}
	_, err := e.Deployer.DeployIf(ctx, &d.base, d.deployment)
	return err
}

// draftFolder is the folder that relative paths start from, for a topology that was written in the console.
func (e *Editor) draftFolder() string { return e.Deployer.Shared[0] }

// prepare checks and bundles a draft. A foreign draft is one that another daemon has forwarded.
func (e *Editor) prepare(ctx context.Context, text api.Draft, foreign bool) (d draft, err error) {
	if err := access.MustBeAdmin(e.Mesh, "deploy"); err != nil {
		return d, err
	}
	self := e.Mesh.Self().Id
	d = draft{Verdict: api.Verdict{Problems: []api.Problem{}, Operators: []api.Outline{}}, home: self}
	archive := sources.New(text.Main, e.draftFolder())
	var old *topology.Topology
	if text.Topology != "" || foreign {
		o, err := e.original(ctx, text.Topology)
		if err != nil {
			return d, err
		}
		if o.Topology.Sources != text.Revision || foreign && o.Deploy.Deployer != self {
			return d, deploy.Outdated(text.Topology)
		}
		archive, old, d.base = o.Archive, o.Topology, deploy.Precondition{LastDeploy: o.status.LastDeploy}
		if o.tied() {
			d.home = o.Deploy.Deployer
		} else if o.Deploy.Deployer != self {
			archive.Folder = e.draftFolder()
		}
	}
	confined := api.CallerOf(ctx).Elsewhere && d.home == self
	if confined && !slices.ContainsFunc(e.Deployer.Shared, func(shared string) bool { return topology.Under(shared, archive.Folder) }) {
		archive.Folder = e.draftFolder()
	}
	if err := archive.Edit(text.Files); err != nil {
		return d, api.Errorf(http.StatusBadRequest, "%v", err)
	}
	files, err := archive.Unpack()
	if err != nil {
		return d, api.Errorf(http.StatusBadRequest, "the draft's files cannot be written: %v", err)
	}
	defer files.Close()

	t, err := topology.LoadWith(files.Path(files.Main), e.Connectors, text.Set)
	if err == nil {
		err = cmp.Or(t.Rebase(files.Folder, old), bundle.RefuseStreams(t), e.checkName(ctx, t, old), e.Mesh.CheckPlaceholders(t))
	}
	if err == nil && confined { // as its deploy will, but before any upload
		_, err = t.Confine(e.Deployer.Shared, old)
	}
	if err == nil && (foreign || d.home != self) { // the home checks this again; checking here reports it sooner
		err = overreach(t, old, text, e.Control.Peers().Name(d.home))
	} else if err == nil {
		d.inputs, err = e.inputs(t, old, text, files.Folder)
	}
	if err == nil {
		d.text, err = withSet(text, archive)
	}
	if err == nil {
		t.SpareFiles(old, false)
		d.deployment, err = bundle.FromCopy(t, files)
	}
	if err != nil {
		d.Problems = files.Problems(err, t)
		return d, nil
	}
	d.Name, d.Home, d.deployment.Fresh, d.deployment.Force = t.Name, e.Control.Peers().Name(d.home), text.Fresh, text.Force
	d.deployment.Reset = text.Reset
	if t.HasFiles() {
		d.Folder, d.Uploads = files.Folder, slices.Sorted(maps.Keys(d.inputs))
	}
	for _, op := range t.Operators {
		d.Operators = append(d.Operators, api.Outline{Name: op.Name, Kind: op.Kind(), From: op.Inputs()})
	}
	return d, nil
}

// withSet returns a draft that means the same without Set. The archive has its edits.
func withSet(text api.Draft, archive *sources.Archive) (api.Draft, error) {
	if len(text.Set) == 0 {
		return text, nil
	}
	main, files := path.Base(archive.Main), archive.Texts()
	data, err := topology.SetInFile(main, []byte(files[main]), text.Set)
	files[main], text.Files, text.Set = string(data), files, nil
	return text, err
}

// checkName refuses a draft that would replace another topology by accident.
func (e *Editor) checkName(ctx context.Context, t, old *topology.Topology) error {
	if old != nil {
		if t.Name != old.Name {
			return t.Errorf(nil, "an edit keeps its topology's name; write `name: %s`", old.Name)
		}
		return nil
	}
	listing, err := e.Control.LookUp(ctx, t.Name, false)
	if listing != nil && listing.State != wire.State_STATE_REMOVED {
		return t.Errorf(nil, "there is a topology named %s already; edit that one, or give this one another `name:`", t.Name)
	}
	return err
}
