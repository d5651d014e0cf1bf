package runner

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// env returns what the runner's connector is made from.
func (r *Runner) env() connector.Env {
	spec, deploy, op := *r.stage.Connector(), r.given.Graph.Deploy, r.stage.Op
	if r.stage.Remote() != nil {
		spec.Remote = r.remote
	}
	if r.stage.Divided() {
		spec.Share = topology.Share{Index: int(r.given.Instance.Partitions[0]), Of: r.stage.Partitions}
	}
	env := connector.Env{
		Spec: &spec, Topology: deploy.Name, Incarnation: deploy.Incarnation, Operator: op.Name, Instance: r.given.Instance.GetId(),
		SkipErrors: op.SkipErrors, Retry: op.Retry, Health: r.health,
		Scratch: r.daemon.Scratch, Consume: r.daemon.Consume, Host: r.host(),
	}
	env.Zone, _ = timestamp.Zone(r.given.Graph.Topology.TZ) // parsing has checked it
	env.EventTime = slices.ContainsFunc(r.given.Graph.Topology.Upstream(op), func(op *topology.Operator) bool { return op.Time != nil })
	if r.stage.Each() {
		env.Peer = r.daemon.self
	}
	return env
}

func (r *Runner) host() connector.Host {
	d, g := r.daemon, r.given.Graph
	host := connector.Host{
		Deployer: g.Deploy.Deployer == d.self, Folders: d.Mesh.Self().Files, Journal: d.Journal,
		Restored: g.Deploy.Restores,
		Live:     slices.ContainsFunc(g.Stages, (*plan.Stage).Live),
		Context:  r.ctx,
		Waiting:  func(reason string) { r.tell(instance.Waiting{Reason: reason}) },
	}
	if r.stage.Op.Time != nil {
		host.Time = new(g.TimeSetting(r.stage))
	}
	for _, op := range g.Topology.Operators {
		if spec := cmp.Or(op.Source, op.Sink); spec != nil && op.Name != r.stage.Op.Name {
			host.Others = append(host.Others, spec)
		}
	}
	if host.Deployer && d.Stdin != nil {
		host.Stdin, host.Stdout = d.Stdin, d.Stdout
	}
	if host.Deployer && d.Caller != nil {
		if caller := d.Caller(g.Deploy.Name); caller != nil {
			host.Stdout = caller
		}
	}
	if within := r.stage.Connector().Within; host.Deployer && within != "" {
		host.Deployer, host.Folders = false, []string{within}
	}
	return host
}
