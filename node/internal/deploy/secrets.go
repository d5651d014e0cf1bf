package deploy

// The secrets of past versions. Hosts drop those of a deploy that has been replaced. So that
// a rollback brings them back, admins keep a copy for as long as that version is in the history.

import (
	"cmp"
	"context"

	logging "github.com/ipfs/go-log/v2"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
)

var log = logging.Logger("wlsp2p/node")

// keepSecrets gives the admins a copy of the secrets of a version that is about to be replaced.
func (dr *Deployer) keepSecrets(ctx context.Context, v *control.Version) {
	t, err := topology.Decode(v.Deploy.Description)
	if err != nil || t.Exposed() {
		return
	}
	for _, op := range t.Operators {
		if op.Remote() != nil {
			op.Place = topology.Place{Allow: []string{dr.Mesh.Self().Id}}
		}
	}
	past := &wire.Deploy{Id: wire.PastDeploy(v.Deploy.Id), Name: t.Name}
	if past.Description, err = t.Encode(); err == nil {
		err = dr.Mesh.Seal(ctx, past)
	}
	if err != nil { // which is no reason to refuse the next version
		log.Warnw("cannot keep the secrets of a version for a rollback", "topology", t.Name, "err", err)
	}
}

// SecretOf returns what a placeholder stands for in an operator of a present or past deploy, or nothing.
func (dr *Deployer) SecretOf(deploy, operator, name string) string {
	present, _ := dr.Mesh.Secret(deploy, operator, name)
	past, _ := dr.Mesh.Secret(wire.PastDeploy(deploy), operator, name)
	return cmp.Or(present, past)
}

// Reveal writes out the secrets of t that text knows, and returns the placeholders that are left.
func Reveal(t *topology.Topology, text func(operator, name string) string) (unknown []string) {
	for _, op := range t.Operators {
		if remote := op.Remote(); remote != nil {
			*remote = remote.Reveal(func(name string) string { return text(op.Name, name) })
			unknown = append(unknown, remote.Placeholders()...)
		}
	}
	return unknown
}
