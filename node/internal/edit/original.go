package edit

import (
	"context"
	"errors"
	"net/http"
	"path"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/access"
	"github.com/wlsp2p/wlsp2p/node/sources"
)

// An original is the version that an edit starts from, with its source files.
type original struct {
	*plan.Graph
	*sources.Archive
	status *wire.Status
}

// Sources implements api.Console.
func (e *Editor) Sources(ctx context.Context, name string) (api.Sources, error) {
	if err := access.MustBeAdmin(e.Mesh, "read a topology's sources"); err != nil {
		return api.Sources{}, err
	}
	o, err := e.original(ctx, name)
	if err != nil {
		return api.Sources{}, err
	}
	return api.Sources{Revision: o.Topology.Sources, Main: path.Base(o.Main), Files: o.Texts(), Packages: o.Packages()}, nil
}

func (e *Editor) original(ctx context.Context, name string) (*original, error) {
	refuse := func(format string, args ...any) (*original, error) {
		return nil, api.Errorf(http.StatusConflict, "%s cannot be edited: "+format, append([]any{name}, args...)...)
	}
	v, err := e.Control.LatestVersion(ctx, name)
	_, explained := errors.AsType[*api.Error](err)
	switch {
	case explained:
		return nil, err
	case err != nil:
		return refuse("%v", err)
	case v.Topology.Exposed():
		return refuse("it was stored with secrets written out, which %s has yet to take out; try again once that daemon is up, or deploy its file",
			e.Control.Peers().Name(v.Deploy.Deployer))
	case v.Topology.Sources != wire.BundleHash(v.Archive):
		return refuse("its text was not stored, as happens when an older wlsp2p deploys or keeps a topology, when `wlsp2p run` or another " +
			"program starts it, or when its sources are over 32 MB. Deploy its file again with this release's `wlsp2p deploy`")
	}
	archive, err := sources.Decode(v.Archive)
	if err != nil {
		return refuse("its sources cannot be read: %v", err)
	}
	return &original{v.Graph, archive, v.Status}, nil
}

// StartOver deploys a finished topology again, from the sources in its ledger.
func (e *Editor) StartOver(ctx context.Context, name string) error {
	o, err := e.original(ctx, name)
	if err != nil {
		return api.Errorf(http.StatusConflict, "%s has finished; deploy its file to start it over", name)
	}
	verdict, err := e.DeployDraft(ctx, api.Draft{Topology: name, Revision: o.Topology.Sources})
	if err != nil {
		return err
	}
	if len(verdict.Problems) > 0 {
		p := verdict.Problems[0]
		return api.Errorf(http.StatusConflict, "%s cannot start over: %s:%d: %s", name, p.File, p.Line, p.Message)
	}
	return nil
}
