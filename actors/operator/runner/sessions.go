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

// connect connects a network source, or takes its connection over from its last instance.
func (r *Runner) connect(at instance.Open) (checkpoint []byte, err error) {
	r.connection, checkpoint, err = r.daemon.connections.open(r.ctx, newConnection(r.env(), r.stage.Connector(), r.receiver), at)
	return checkpoint, err
}

// acknowledge tells the server which messages are committed. If the instance has been stopped and
// the server does not answer, it closes the connection, so that the instance can end.
func (r *Runner) acknowledge(chunks uint64) {
	done := make(chan struct{})
	defer close(done)
	defer context.AfterFunc(r.ctx, func() {
		select {
		case <-done:
		case <-time.After(lastAcks):
			r.connection.cut()
		}
	})()
	r.connection.Acknowledge(chunks)
}

// releaseConnection parks the connection for the next instance, or closes it. It runs after the last task.
func (r *Runner) releaseConnection() {
	if r.restarts.Load() {
		r.daemon.connections.park(r.daemon.ctx, r.connection)
		return
	}
	r.daemon.connections.close(r.connection)
	if subscriber, ok := r.receiver.(connector.Subscriber); ok && r.connection.env.Temporary() {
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
	if h := d.connections.find(sourceName{topology: g.Deploy.Name, operator: operator}); h != nil {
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
	definition, err := r.daemon.Connectors.For(r.stage.Op)
	if err != nil || definition.NewReceiver == nil {
		return err
	}
	receiver, err := definition.NewReceiver(r.env())
	if subscriber, ok := receiver.(connector.Subscriber); ok && err == nil {
		return subscriber.End(r.ctx)
	}
	return err
}
