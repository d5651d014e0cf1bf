package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/plan"
)

const (
	// lastAcks is how long a source that is dismissed may go on acknowledging what it
	// has committed, which would otherwise come again.
	lastAcks = time.Second

	// endTimeout is how long a server is given to end a session.
	endTimeout = 3 * time.Second
)

// openIntake connects a network source, or takes its connection over from its last instance.
func (r *Runner) openIntake(at instance.Open) (checkpoint []byte, err error) {
	r.intake, checkpoint, err = r.daemon.intakes.open(r.ctx, newHeldIntake(r.env(), r.stage.Connector(), r.receiver), at)
	return checkpoint, err
}

// acknowledge cuts a connection that takes no acknowledgements from a dismissed
// instance, which would otherwise never end.
func (r *Runner) acknowledge(chunks uint64) {
	done := make(chan struct{})
	defer close(done)
	defer context.AfterFunc(r.ctx, func() {
		select {
		case <-done:
		case <-time.After(lastAcks):
			r.intake.cut()
		}
	})()
	r.intake.Acknowledge(chunks)
}

// releaseIntake follows the instance's last task.
func (r *Runner) releaseIntake() {
	if r.restarts.Load() {
		r.daemon.intakes.park(r.daemon.ctx, r.intake)
		return
	}
	r.daemon.intakes.close(r.intake)
	if subscriber, ok := r.receiver.(connector.Subscriber); ok && r.intake.env.Temporary() {
		ctx, cancel := context.WithTimeout(context.Background(), endTimeout)
		defer cancel()
		_ = subscriber.End(ctx) // it expires in any case
	}
}

// EndSession has the server of a network source forget it, as it is known on this daemon:
// its MQTT session, or its NATS consumers. It tries once. It does nothing for any other
// operator, or if another incarnation of the topology has taken the session over here.
func (d *Daemon) EndSession(ctx context.Context, g *plan.Graph, operator string) error {
	stage := g.Stage(operator)
	if stage == nil || stage.Kind != plan.Source || !stage.Connector().HasSession() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lastAcks+endTimeout)
	defer cancel()
	if h := d.intakes.find(sourceName{g.Deploy.Name, operator}); h != nil {
		if h.env.Incarnation != g.Deploy.Incarnation {
			return nil
		}
		h.cut()
		_ = h.Close() // which cannot fail
	}
	r := &Runner{daemon: d, given: instance.Start{Graph: g}, stage: stage, ctx: ctx}
	r.resolve()
	if err := r.endSession(); err != nil {
		return errors.New(r.blame(err.Error()))
	}
	return nil
}

func (r *Runner) endSession() error {
	if len(r.lacks) > 0 {
		return fmt.Errorf("this daemon has no value for %s", strings.Join(r.lacks, ", "))
	}
	env := r.env()
	receiver, err := receivers[env.Spec.Type](env)
	if subscriber, ok := receiver.(connector.Subscriber); ok && err == nil {
		return subscriber.End(r.ctx)
	}
	return err
}
