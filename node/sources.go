package node

// How a topology's text gets into its ledger, and back.

import (
	"context"
	"errors"
	"net/http"
	"path"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/jsruntime"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/sources"
)

// BundleWithSources is Bundle for a topology that is as it was loaded. It adds
// the files that it was made from, unless they are too large, for the console to edit.
func BundleWithSources(t *topology.Topology) (api.Deployment, error) {
	b := &bundler{}
	d, err := b.bundle(t)
	if err != nil {
		return d, err
	}
	archive, err := sources.Collect(t, b.inputs)
	if err == nil {
		err = attach(&d, t, archive)
	}
	if errors.Is(err, sources.ErrTooLarge) {
		return d, nil
	}
	return d, err
}

// A bundler builds scripts, and notes the files that went into them.
type bundler struct {
	root   string // if set, they must lie under it
	inputs []string
}

func (b *bundler) build(source jsruntime.Source) (jsruntime.Bundle, error) {
	source.Root = b.root
	bundle, err := jsruntime.Build(source)
	b.inputs = append(b.inputs, bundle.Files...)
	return bundle, err
}

// attach adds an archive to t's deployment, as one more bundle. The daemon that
// publishes the deploy gives its description the same placeholders.
func attach(d *api.Deployment, t *topology.Topology, archive *sources.Archive) error {
	if err := archive.Hide(t); err != nil {
		return err
	}
	data, err := archive.Encode()
	if err != nil {
		return err
	}
	size := len(data)
	for _, bundle := range d.Bundles {
		size += len(bundle)
	}
	if size > api.MaxCode {
		return sources.ErrTooLarge
	}
	t.Sources = wire.BundleHash(data)
	d.Bundles[t.Sources] = data
	d.Description, err = t.Encode()
	return err
}

// An original is a topology's latest version, as an admin has signed it.
type original struct {
	*plan.Graph
	*sources.Archive
	status *wire.Status
}

// Sources implements api.Console.
func (n *Node) Sources(ctx context.Context, name string) (api.Sources, error) {
	if err := n.mustBeAdmin("read a topology's sources"); err != nil {
		return api.Sources{}, err
	}
	o, err := n.original(ctx, name)
	if err != nil {
		return api.Sources{}, err
	}
	return api.Sources{Revision: o.Topology.Sources, Main: path.Base(o.Main), Files: o.Texts(), Packages: o.Packages()}, nil
}

func (n *Node) original(ctx context.Context, name string) (*original, error) {
	refuse := func(format string, args ...any) (*original, error) {
		return nil, api.Errorf(http.StatusConflict, "%s cannot be edited: "+format, append([]any{name}, args...)...)
	}
	v, err := n.latestVersion(ctx, name)
	_, explained := errors.AsType[*api.Error](err)
	switch {
	case explained:
		return nil, err
	case err != nil:
		return refuse("%v", err)
	case v.Topology.Exposed():
		return refuse("it was stored with secrets written out, which %s has yet to take out; try again once that daemon is up, or deploy its file",
			n.peers().Name(v.Deploy.Deployer))
	case v.Topology.Sources != wire.BundleHash(v.archive):
		return refuse("its text was not stored, as happens when an older wlsp2p deploys or keeps a topology, when `wlsp2p run` or another " +
			"program starts it, or when its sources are over 32 MB. Deploy its file again with this release's `wlsp2p deploy`")
	}
	archive, err := sources.Decode(v.archive)
	if err != nil {
		return refuse("its sources cannot be read: %v", err)
	}
	return &original{v.Graph, archive, v.status}, nil
}
