package node

// A topology's files are those of the daemon that signed its deploy. So when another
// admin edits or deploys it, that daemon signs the new version too, provided that it
// opens no file there that the topology did not have. Of an edit it is sent only the
// text, and bundles that itself.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/sources"
)

const redeployIn = 2 * deployIn

// tied reports whether the topology has files, or listens on the deploying daemon or would start to.
// Files count wherever they are placed, since whoever signs a path lets it be any file of its own.
func (o *original) tied() bool {
	return o.Topology.HasFiles() || slices.ContainsFunc(o.status.Operators, func(op *wire.StatusOperator) bool {
		stage := o.Stage(op.Name)
		if stage == nil {
			return false
		}
		c := stage.Connector()
		return c != nil && c.Listen != "" && (len(stage.Op.Place.Allow) == 0 || op.Pin == o.Deploy.Deployer)
	})
}

func overreach(t, old *topology.Topology, home string) error {
	if op := t.Overreach(old); op != nil {
		return t.Errorf(op, "%s names a new file, or uses one in a new way or place, which only %s may decide, since it has this topology's files; "+
			"make this change in the console of %[2]s", op.Name, home)
	}
	return nil
}

// redeployFrom has another daemon deploy an edit.
func (n *Node) redeployFrom(ctx context.Context, home string, text api.Draft) error {
	_, err := n.askHome(ctx, home, &wire.Redeploy{Topology: text.Topology, Revision: text.Revision, Files: text.Files, Fresh: text.Fresh, Force: text.Force})
	return err
}

func (n *Node) askHome(ctx context.Context, home string, request *wire.Redeploy) (*wire.Redeployed, error) {
	answer, err := sendErrand[*wire.Redeployed](ctx, n, wire.Address{Peer: home, Actor: wire.RedeployActor}, request, redeployIn+electionIn)
	switch name := n.peers().Name(home); {
	case errors.Is(err, errNoAnswer) && !n.peers().Find(home).GetAlive():
		return nil, api.Errorf(http.StatusServiceUnavailable, "%s has the topology's files, and is away; deploy again when it is back", name)
	case errors.Is(err, errNoAnswer):
		return nil, api.Errorf(http.StatusServiceUnavailable, "%s, which has the topology's files, has not answered; see whether the edit is in force, or deploy again", name)
	case answer.GetError() != "":
		return nil, api.Errorf(http.StatusConflict, "%s", answer.Error)
	}
	return answer, err
}

// stayingFiles returns t with its files where v has them, if it names the very same and
// some of them are on the daemon that deployed v. Otherwise it returns nil.
func stayingFiles(v *version, d api.Deployment) *topology.Topology {
	pinned := slices.ContainsFunc(v.status.Operators, func(op *wire.StatusOperator) bool { return op.Pin == v.Deploy.Deployer })
	t, err := topology.Decode(d.Description)
	if err != nil || !pinned || !t.HasFiles() || t.Rebase("", v.Topology) != nil || t.Overreach(v.Topology) != nil {
		return nil
	}
	return t
}

// deployFrom has the daemon that deployed a topology deploy its next version.
func (n *Node) deployFrom(ctx context.Context, home string, d api.Deployment) (status api.Status, err error) {
	request, err := json.Marshal(d)
	if err != nil {
		return status, err
	}
	answer, err := n.askHome(ctx, home, &wire.Redeploy{Deployment: request})
	if err == nil {
		err = json.Unmarshal(answer.Status, &status)
	}
	return status, err
}

func (n *Node) serveRedeploys() {
	busy := &wire.Redeployed{Error: n.Name() + " is busy with other edits; deploy again"}
	runErrands(n, wire.RedeployActor, busy, func(ctx context.Context, m *wire.Redeploy) any {
		ctx, cancel := context.WithTimeoutCause(ctx, redeployIn, errors.New("the edit has not come into force in time; see the topology's status"))
		defer cancel()
		answer := &wire.Redeployed{}
		var err error
		if len(m.Deployment) > 0 {
			answer.Status, err = n.deployFor(ctx, m.Deployment)
		} else {
			err = n.redeploy(ctx, api.Draft{Topology: m.Topology, Revision: m.Revision, Files: m.Files, Fresh: m.Fresh, Force: m.Force})
		}
		if err != nil {
			answer.Error = err.Error()
		}
		return answer
	})
}

// deployFor deploys what another admin has bundled, with the files that the topology has here.
func (n *Node) deployFor(ctx context.Context, request []byte) (status []byte, err error) {
	var d api.Deployment
	if err := json.Unmarshal(request, &d); err != nil {
		return nil, err
	}
	g, err := n.vet(d)
	if err != nil {
		return nil, err
	}
	v, err := n.latestVersion(ctx, g.Topology.Name)
	if err != nil {
		return nil, err
	}
	t := stayingFiles(v, d)
	if t == nil || d.Fresh || v.Deploy.Deployer != n.mesh.Self().Id {
		return nil, outdated(g.Topology.Name)
	}
	if d.Description, err = t.Encode(); err != nil {
		return nil, err
	}
	theirs, unread := sources.Decode(d.Bundles[t.Sources])
	if ours, err := sources.Decode(v.archive); err == nil && unread == nil {
		theirs.Folder = ours.Folder // where a later edit's new files go
		if err := attach(&d, t, theirs); err != nil {
			return nil, err
		}
	}
	shown, err := n.deployOn(ctx, &basis{v.status.LastDeploy}, d)
	if err != nil {
		return nil, err
	}
	return json.Marshal(shown)
}

func (n *Node) redeploy(ctx context.Context, text api.Draft) error {
	d, err := n.prepare(ctx, text, true)
	if err != nil {
		return err
	}
	if len(d.Problems) > 0 {
		p := d.Problems[0]
		return fmt.Errorf("%s refuses the edit: %s:%d: %s", n.Name(), p.File, p.Line, p.Message)
	}
	return n.deployPrepared(ctx, d)
}
