package edit

// A topology's files are those of the daemon that signed its deploy. So when another
// admin edits or deploys it, that daemon signs the new version too, provided that it
// opens no file there that the topology did not have. Of an edit it is sent only the
// text, and bundles that itself.

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/node/internal/deploy"
)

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

func overreach(t, old *topology.Topology, text api.Draft, home string) error {
	if len(text.Uploads) > 0 {
		return t.Errorf(nil, "%s has this topology's files, so upload to it in its own console", home)
	}
	if op := t.Overreach(old); op != nil {
		return t.Errorf(op, "%s names a new file, or uses one in a new way or place, which only %s may decide, since it has this topology's files; "+
			"make this change in the console of %[2]s", op.Name, home)
	}
	return nil
}

// redeployFrom has another daemon deploy an edit.
func (e *Editor) redeployFrom(ctx context.Context, home string, text api.Draft) error {
	_, err := e.Deployer.AskHome(ctx, home, &wire.Redeploy{
		Topology: text.Topology, Revision: text.Revision, Files: text.Files, Fresh: text.Fresh, Force: text.Force, ResetOperators: text.Reset,
	})
	return err
}

// ServeForwarded deploys the edits and deployments that other admins forward, until stop is called.
func (e *Editor) ServeForwarded() (stop func()) {
	busy := &wire.Redeployed{Error: e.Mesh.Self().Name + " is busy with other edits; deploy again"}
	return control.ServeCalls(e.Control, wire.RedeployActor, busy, func(ctx context.Context, m *wire.Redeploy) any {
		ctx, cancel := context.WithTimeoutCause(ctx, deploy.ForwardIn, errors.New("the edit has not come into force in time; see the topology's status"))
		defer cancel()
		answer := &wire.Redeployed{}
		var err error
		if len(m.Deployment) > 0 {
			answer.Status, err = e.Deployer.DeployForwarded(ctx, m.Deployment)
		} else {
			err = e.redeploy(ctx, api.Draft{Topology: m.Topology, Revision: m.Revision, Files: m.Files, Fresh: m.Fresh, Force: m.Force, Reset: m.ResetOperators})
		}
		if err != nil {
			answer.Error = err.Error()
		}
		return answer
	})
}

func (e *Editor) redeploy(ctx context.Context, text api.Draft) error {
	d, err := e.prepare(ctx, text, true)
	if err != nil {
		return err
	}
	if len(d.Problems) > 0 {
		p := d.Problems[0]
		return fmt.Errorf("%s refuses the edit: %s:%d: %s", e.Mesh.Self().Name, p.File, p.Line, p.Message)
	}
	return e.deployPrepared(ctx, d)
}
