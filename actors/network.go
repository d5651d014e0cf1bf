package actors

import (
	"context"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/connector"
	"github.com/wlsp2p/wlsp2p/internal/connector/file"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// lastAcks is how long a source that is dismissed may go on acknowledging what it
// has committed, which would otherwise come again.
const lastAcks = time.Second

func (r *runner) reportHealth(detail string, err error) {
	health := instance.Health{Detail: r.secrets.Redact(detail)}
	if err != nil {
		health.Problem = r.secrets.Redact(err.Error())
	}
	r.tell(health)
}

func (r *runner) prepareNetwork(spec topology.Connector, deployedHere bool) error {
	spec.Remote = r.remote
	deploy, op := r.given.Graph.Deploy, r.stage.Op
	env := connector.Env{
		Spec: &spec, Topology: deploy.Name, Incarnation: deploy.Incarnation, Operator: op.Name, Instance: r.given.Instance.Id,
		SkipErrors: op.SkipErrors, Retry: op.Retry, Health: r.health,
	}
	if r.stage.Each() {
		env.Peer = r.system.self
	}
	if r.stage.Kind == plan.Source {
		receiver, err := receivers[spec.Type](env)
		if err == nil {
			ctx, cancel := context.WithCancel(context.WithoutCancel(r.ctx))
			context.AfterFunc(r.ctx, func() { time.AfterFunc(lastAcks, cancel) })
			r.intake = connector.NewIntake(ctx, env, connector.Wary(receiver))
			r.source = r.intake
		}
		return err
	}
	sender, err := r.newSender(env, deployedHere)
	if err == nil {
		r.outlet = connector.NewOutlet(env, sender)
	}
	return err
}

func (r *runner) newSender(env connector.Env, deployedHere bool) (_ connector.Sender, err error) {
	newTransactor := transactors[env.Spec.Type]
	if newTransactor == nil {
		return senders[env.Spec.Type](env)
	}
	var at file.Location
	if env.Spec.Local() {
		if at, err = file.Locate(env.Spec, deployedHere, r.system.config.Mesh.Self().Files); err != nil {
			return nil, err
		}
	}
	transactor, err := newTransactor(env, at)
	return connector.Once(env, transactor), err
}

func (r *runner) send(t instance.Write) instance.Wrote {
	w := r.outlet.Write(r.ctx, t.Records, t.Places)
	if w.Failure != "" {
		w.Failure = r.blame(w.Failure)
	}
	r.redact(w.Logs)
	return instance.Wrote(w)
}

func (r *runner) redact(logs []work.Log) {
	for i := range logs {
		logs[i].Text = r.secrets.Redact(logs[i].Text)
	}
}
