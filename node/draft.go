package node

// Checking and deploying the text that the console sends.

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/sources"
)

// A draft is an api.Draft that has been checked and bundled.
type draft struct {
	api.Verdict
	deployment api.Deployment
	base       basis
	home       string // the id of the peer that is to sign it
}

// CheckDraft implements api.Console.
func (n *Node) CheckDraft(ctx context.Context, text api.Draft) (api.Verdict, error) {
	d, err := n.prepare(ctx, text, false)
	return d.Verdict, err
}

// DeployDraft implements api.Console.
func (n *Node) DeployDraft(ctx context.Context, text api.Draft) (api.Verdict, error) {
	d, err := n.prepare(ctx, text, false)
	switch {
	case err != nil || len(d.Problems) > 0:
		return d.Verdict, err
	case d.home != n.mesh.Self().Id:
		return d.Verdict, n.redeployFrom(ctx, d.home, text)
	}
	return d.Verdict, n.deployPrepared(ctx, d)
}

func (n *Node) deployPrepared(ctx context.Context, d draft) error {
	if d.Folder == n.draftFolder() {
		if err := os.Mkdir(d.Folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	_, err := n.deployOn(ctx, &d.base, d.deployment)
	return err
}

// draftFolder stands for the topology file's folder, when the console has written the file.
func (n *Node) draftFolder() string {
	folder := filepath.Join(n.config.Dir, "files")
	if shared := n.mesh.Self().Files; len(shared) > 0 {
		folder = shared[0]
	}
	absolute, _ := filepath.Abs(folder) // fails only if the working folder is gone
	return cmp.Or(absolute, folder)
}

// prepare checks and bundles a draft. One that is foreign was written on another daemon.
func (n *Node) prepare(ctx context.Context, text api.Draft, foreign bool) (d draft, err error) {
	if err := n.mustBeAdmin("deploy"); err != nil {
		return d, err
	}
	self := n.mesh.Self().Id
	d = draft{Verdict: api.Verdict{Problems: []api.Problem{}, Operators: []api.Outline{}}, home: self}
	archive := sources.New(text.Main, n.draftFolder())
	var old *topology.Topology
	if text.Topology != "" || foreign {
		o, err := n.original(ctx, text.Topology)
		if err != nil {
			return d, err
		}
		if o.Topology.Sources != text.Revision || foreign && o.Deploy.Deployer != self {
			return d, outdated(text.Topology)
		}
		archive, old, d.base = o.Archive, o.Topology, basis{o.status.LastDeploy}
		if o.tied() {
			d.home = o.Deploy.Deployer
		} else if o.Deploy.Deployer != self {
			archive.Folder = n.draftFolder()
		}
	}
	if err := archive.Edit(text.Files); err != nil {
		return d, api.Errorf(http.StatusBadRequest, "%v", err)
	}
	files, err := archive.Unpack()
	if err != nil {
		return d, api.Errorf(http.StatusBadRequest, "the draft's files cannot be written: %v", err)
	}
	defer files.Close()

	t, err := topology.Load(files.Path(files.Main))
	if err == nil {
		err = cmp.Or(t.Rebase(files.Folder, old), RefuseStreams(t), n.checkName(ctx, t, old), n.mesh.CheckPlaceholders(t))
	}
	if err == nil && (foreign || d.home != self) { // the asker says early what home would refuse
		err = overreach(t, old, n.peers().Name(d.home))
	}
	if err == nil {
		t.SpareFiles(old)
		d.deployment, err = bundleCopy(t, files)
	}
	if err != nil {
		d.Problems = files.Problems(err, t)
		return d, nil
	}
	d.Name, d.Home, d.deployment.Fresh, d.deployment.Force = t.Name, n.peers().Name(d.home), text.Fresh, text.Force
	if t.HasFiles() {
		d.Folder = files.Folder
	}
	for _, op := range t.Operators {
		d.Operators = append(d.Operators, api.Outline{Name: op.Name, Kind: op.Kind(), From: op.Inputs()})
	}
	return d, nil
}

// checkName keeps a draft from replacing a topology, or that one's files, unawares.
func (n *Node) checkName(ctx context.Context, t, old *topology.Topology) error {
	if old != nil {
		if t.Name != old.Name {
			return t.Errorf(nil, "an edit keeps its topology's name; write `name: %s`", old.Name)
		}
		return nil
	}
	listing, err := n.lookUp(ctx, t.Name, false)
	if listing != nil && listing.State != wire.State_STATE_REMOVED {
		return t.Errorf(nil, "there is a topology named %s already; edit that one, or give this one another `name:`", t.Name)
	}
	return err
}

func bundleCopy(t *topology.Topology, files sources.Copy) (api.Deployment, error) {
	b := &bundler{root: files.Root}
	for path := range t.Certificates {
		if !strings.HasPrefix(path, files.Root+string(filepath.Separator)) {
			return api.Deployment{}, t.Errorf(nil, "%s is not among the topology's own files; add it as a file here, and name it by a relative path", path)
		}
		b.inputs = append(b.inputs, path)
	}
	d, err := b.bundle(t)
	if err != nil {
		return d, err
	}
	files.Trim(b.inputs)
	err = attach(&d, t, files.Archive)
	return d, err
}
