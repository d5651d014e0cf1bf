package deploy

// A topology's files belong to the daemon that signed its deploy, which is called its home.
// When another admin deploys a version with the same files, it is forwarded to the home to sign.

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/bundle"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/node/sources"
)

// ForwardIn is how long a home may take over a forwarded deploy.
const ForwardIn = 2 * deployIn

// AskHome sends a deploy or an edit to a topology's home, and waits for the outcome.
func (dr *Deployer) AskHome(ctx context.Context, home string, request *wire.Redeploy) (*wire.Redeployed, error) {
	answer, err := control.Call[*wire.Redeployed](ctx, dr.Control, wire.Address{Peer: home, Actor: wire.RedeployActor}, request, ForwardIn+control.ElectionIn)
	switch name := dr.Control.Peers().Name(home); {
	case errors.Is(err, control.ErrNoAnswer) && !dr.Control.Peers().Find(home).GetAlive():
		return nil, api.Errorf(http.StatusServiceUnavailable, "%s has the topology's files, and is away; deploy again when it is back", name)
	case errors.Is(err, control.ErrNoAnswer):
		return nil, api.Errorf(http.StatusServiceUnavailable, "%s, which has the topology's files, has not answered; see whether the edit is in force, or deploy again", name)
	case answer.GetError() != "":
		return nil, api.Errorf(http.StatusConflict, "%s", answer.Error)
	}
	return answer, err
}

// Forwards reports whether d would be forwarded to the daemon that has the files of v.
func (dr *Deployer) Forwards(v *control.Version, d api.Deployment) bool {
	return !v.Status.State.Over() && v.Deploy.Deployer != dr.Mesh.Self().Id && stayingFiles(v, d) != nil
}

// stayingFiles returns d's topology with its files where v has them, if it names the same files and
// some of them are on the daemon that deployed v. Otherwise it returns nil.
func stayingFiles(v *control.Version, d api.Deployment) *topology.Topology {
	pinned := slices.ContainsFunc(v.Status.Operators, func(op *wire.StatusOperator) bool { return op.Pin == v.Deploy.Deployer })
	t, err := topology.Decode(d.Description)
	if err != nil || !pinned || !t.HasFiles() || t.Rebase("", v.Topology) != nil || t.Overreach(v.Topology) != nil {
		return nil
	}
	return t
}

// forward has the daemon that deployed a topology deploy its next version.
func (dr *Deployer) forward(ctx context.Context, home string, d api.Deployment) (status api.Status, err error) {
	request, err := json.Marshal(d)
	if err != nil {
		return status, err
	}
	answer, err := dr.AskHome(ctx, home, &wire.Redeploy{Deployment: request})
	if err == nil {
		err = json.Unmarshal(answer.Status, &status)
	}
	return status, err
}

// DeployForwarded deploys what another admin has bundled, with the files that the topology has here.
func (dr *Deployer) DeployForwarded(ctx context.Context, request []byte) (status []byte, err error) {
	var d api.Deployment
	if err := json.Unmarshal(request, &d); err != nil {
		return nil, err
	}
	g, err := dr.Vet(d)
	if err != nil {
		return nil, err
	}
	v, err := dr.Control.LatestVersion(ctx, g.Topology.Name)
	if err != nil {
		return nil, err
	}
	t := stayingFiles(v, d)
	if t == nil || d.Fresh || v.Deploy.Deployer != dr.Mesh.Self().Id {
		return nil, Outdated(g.Topology.Name)
	}
	if d.Description, err = t.Encode(); err != nil {
		return nil, err
	}
	theirs, unread := sources.Decode(d.Bundles[t.Sources])
	if ours, err := sources.Decode(v.Archive); err == nil && unread == nil {
		theirs.Folder = ours.Folder // where a later edit's new files go
		if err := bundle.Attach(&d, t, theirs); err != nil {
			return nil, err
		}
	}
	shown, err := dr.DeployIf(ctx, &Precondition{v.Status.LastDeploy}, d)
	if err != nil {
		return nil, err
	}
	return json.Marshal(shown)
}
