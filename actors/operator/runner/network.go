package runner

import (
	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/file"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
)

func (r *Runner) reportHealth(detail string, err error) {
	health := instance.Health{Detail: r.secrets.Redact(detail)}
	if err != nil {
		health.Problem = r.secrets.Redact(err.Error())
	}
	r.tell(health)
}

// env returns what the runner's network connector is made from.
func (r *Runner) env() connector.Env {
	spec, deploy, op := *r.stage.Connector(), r.given.Graph.Deploy, r.stage.Op
	spec.Remote = r.remote
	env := connector.Env{
		Spec: &spec, Topology: deploy.Name, Incarnation: deploy.Incarnation, Operator: op.Name, Instance: r.given.Instance.GetId(),
		SkipErrors: op.SkipErrors, Retry: op.Retry, Health: r.health,
		Scratch: r.daemon.Scratch, Consume: r.daemon.Consume,
	}
	env.Zone, _ = timestamp.Zone(r.given.Graph.Topology.TZ) // parsing has checked it
	if r.stage.Each() {
		env.Peer = r.daemon.self
	}
	return env
}

func (r *Runner) prepareNetwork(deployedHere bool) error {
	env := r.env()
	if r.stage.Kind == plan.Source {
		var err error
		r.receiver, err = receivers[env.Spec.Type](env)
		return err
	}
	sender, err := r.newSender(env, deployedHere)
	if err == nil {
		r.batcher = connector.NewBatcher(env, sender)
	}
	return err
}

func (r *Runner) newSender(env connector.Env, deployedHere bool) (_ connector.Sender, err error) {
	newTransactor := transactors[env.Spec.Type]
	if newTransactor == nil {
		return senders[env.Spec.Type](env)
	}
	var at file.Location
	if env.Spec.Local() {
		if at, err = file.Locate(env.Spec, deployedHere, r.daemon.Mesh.Self().Files); err != nil {
			return nil, err
		}
	}
	transactor, err := newTransactor(env, at)
	return connector.Once(env, transactor), err
}

func (r *Runner) send(t instance.Write) instance.Wrote {
	w := r.batcher.Write(r.ctx, t.Records, t.Places)
	if w.Failure != "" {
		w.Failure = r.blame(w.Failure)
	}
	for i := range w.Refused {
		w.Refused[i].Cause = r.secrets.Redact(w.Refused[i].Cause)
	}
	r.redact(w.Logs)
	return instance.Wrote(w)
}

func (r *Runner) redact(logs []work.Log) {
	for i := range logs {
		logs[i].Text = r.secrets.Redact(logs[i].Text)
	}
}
