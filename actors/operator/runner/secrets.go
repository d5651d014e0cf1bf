package runner

import (
	"context"
	"os"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// resolve fills in the references of a network connector or a lookup, from the daemon's
// environment and then from its secrets. It must come before anything can be said that
// might hold one.
func (r *Runner) resolve() {
	remote := r.stage.Remote()
	if remote == nil {
		return
	}
	mesh, deploy, operator := r.daemon.Mesh, r.given.Graph.Deploy.Id, r.stage.Op.Name
	missed := mesh.WatchSecrets()
	r.remote, r.secrets, r.lacks = connector.Resolve(*remote, func(name string) string {
		if text := os.Getenv(name); text != "" && topology.IsVariable(name) {
			return text
		}
		text, _ := mesh.Secret(deploy, operator, name)
		return text
	})
	for i, name := range r.lacks {
		if _, named := mesh.Secret(deploy, operator, name); named { // so that the status can tell the two apart
			r.lacks[i] = topology.SealedPrefix + name
		}
	}
	if len(r.lacks) > 0 {
		context.AfterFunc(r.ctx, missed) // the supervisor has heard by the time that it dismisses us
	}
}
