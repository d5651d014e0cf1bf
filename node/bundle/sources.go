package bundle

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/sources"
)

// WithSources is Build for a topology that is unchanged since it was loaded. It adds
// the files that it was made from, unless they are too large, for the console to edit.
func WithSources(t *topology.Topology) (api.Deployment, error) {
	b := &bundler{}
	d, err := b.bundle(t)
	if err != nil {
		return d, err
	}
	archive, err := sources.Collect(t, b.inputs)
	if err == nil {
		err = Attach(&d, t, archive)
	}
	if errors.Is(err, sources.ErrTooLarge) {
		return d, nil
	}
	return d, err
}

// FromCopy is WithSources for a topology that was loaded from an unpacked archive.
// It may use no file outside that.
func FromCopy(t *topology.Topology, files sources.Copy) (api.Deployment, error) {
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
	err = Attach(&d, t, files.Archive)
	return d, err
}

// Attach adds an archive to t's deployment, as one more bundle. The daemon that
// publishes the deploy gives its description the same placeholders.
func Attach(d *api.Deployment, t *topology.Topology, archive *sources.Archive) error {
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
