package deploy

// A daemon may use any of its files for a topology that it signs. One that reaches it from another machine, as
// by --url, gets no more than a topology that another member has signed: the folders that the daemon shares.

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/bundle"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/node/sources"
)

// confine changes t and its deployment, if the caller is on another machine. old is the version that it replaces, or nil.
// The notes say where its new files are.
func (dr *Deployer) confine(ctx context.Context, old *control.Version, t *topology.Topology, d *api.Deployment) (notes []string, _ error) {
	if !api.CallerOf(ctx).Elsewhere {
		return nil, nil
	}
	var was *topology.Topology
	folder := dr.Shared[0] // where a later edit's new files go
	if old != nil && old.Deploy.Deployer == dr.Mesh.Self().Id {
		was = old.Topology
		if archive, err := sources.Decode(old.Archive); err == nil {
			folder = archive.Folder
		}
	}
	confined, err := t.Confine(dr.Shared, was)
	if err != nil {
		return nil, api.Errorf(http.StatusBadRequest, "%v", err)
	}
	t.SpareFiles(was, was != nil && !old.Status.State.Over())
	for _, c := range confined {
		if err := os.MkdirAll(c.Within, 0o700); err != nil {
			return nil, err
		}
		if note := fmt.Sprintf("%s is on %s, as %s", c.Written, dr.Mesh.Self().Name, c.Path); c.Written != c.Path && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	archive, err := sources.Decode(d.Bundles[t.Sources])
	if err != nil { // it has none
		d.Description, err = t.Encode()
		return notes, err
	}
	archive.Folder = folder
	return notes, bundle.Attach(d, t, archive)
}
