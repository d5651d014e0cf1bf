package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/actors/operator/runner"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/ledger/ledgertest"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

const (
	peer     = "test" // the name and the id of the only one
	pageSize = 1 << 20
)

// A machine is a topology on one imaginary daemon, with an instance of each stage.
type machine struct {
	recorder
	clock
	ctx     context.Context
	close   func()
	ledger  *ledger.Ledger
	runners *runner.Daemon

	members []*member // upstream first
	byActor map[string]*member
	queue   []letter
}

// A member is an instance, with what carries out its tasks.
type member struct {
	*instance.Instance
	address wire.Address
	stage   *plan.Stage

	runner   *runner.Runner // of a script or a step
	outcomes chan any

	// Of a source.
	reading bool
	unread  []record.Record
	ended   bool
}

type letter struct {
	from wire.Address
	to   *member
	body any
}

// loneMesh is the runners' view of the mesh.
type loneMesh struct{}

func (loneMesh) Self() *wire.Peer                     { return &wire.Peer{Id: peer, Name: peer, Cores: 1} }
func (loneMesh) Secret(_, _, _ string) (string, bool) { return "", false }
func (loneMesh) WatchSecrets() func()                 { return func() {} }

// start brings every instance to work. The caller must close the machine.
func (h Harness) start(ctx context.Context, t *topology.Topology, bundles map[string][]byte, now time.Time) (*machine, error) {
	l, err := found(t, bundles)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	place := l.Placement()
	m := &machine{recorder: newRecorder(place.Graph, h.Memory), clock: newClock(now), ctx: ctx, ledger: l, byActor: map[string]*member{}}
	m.runners = runner.NewDaemon(ctx, loneMesh{}, runner.Config{Workers: h.Workers})
	m.close = func() {
		cancel()
		m.runners.Wait()
	}
	limits := instance.DefaultLimits
	limits.State, limits.CommitEvery = h.Memory, 0
	for _, in := range place.Head.Plan.Instances {
		x := &member{address: place.Address(in), stage: place.Stage(in.Stage)}
		x.Instance = instance.New(instance.Config{
			ID: in.Id, Limits: limits, Workers: func() int { return 1 }, Virtual: true,
			Observe: func(records []record.Record) { m.emitted(x.stage, records, m.now) },
		})
		if x.stage.Kind != plan.Source && (x.stage.Script() != nil || x.stage.Step() != nil) {
			x.outcomes = make(chan any, 1)
			x.runner = m.runners.NewRunner(instance.Start{Graph: place.Graph, Instance: in}, func(outcome any) { x.outcomes <- outcome })
			x.runner.VirtualStart = now.UnixMilli()
		}
		m.members, m.byActor[x.address.Actor] = append(m.members, x), x
		m.tell(x, instance.Assigned{Placement: place, Supervisor: peer, Term: 1})
	}
	m.settle()
	return m, nil
}

// found returns the ledger of t, with a plan that has one instance of each stage.
func found(t *topology.Topology, bundles map[string][]byte) (*ledger.Ledger, error) {
	description, err := t.Encode()
	if err != nil {
		return nil, err
	}
	deploy := &wire.Deploy{Id: peer, Name: t.Name, Incarnation: peer, Description: description, Deployer: peer, Founder: peer, Life: 1}
	l, err := ledger.Found(ledgertest.Table{}, &wire.Install{Deploy: &wire.Signed{Payload: wire.Encode(deploy)}, Code: bundles}, peer)
	if err != nil {
		return nil, err
	}
	p := &wire.Plan{}
	for _, s := range l.Placement().Stages {
		p.LastInstance++
		in := &wire.Instance{Id: p.LastInstance, Stage: s.Name, Peer: peer, Workers: 1}
		for n := range s.Partitions {
			in.Partitions = append(in.Partitions, uint32(n))
		}
		p.Instances = append(p.Instances, in)
	}
	l.Apply(&wire.Entry{Protocol: wire.Protocol, Base: l.Head().Revision, Change: &wire.Entry_Replan{Replan: p}})
	return l, nil
}

// tell queues a message from the daemon itself.
func (m *machine) tell(to *member, body any) {
	m.queue = append(m.queue, letter{wire.Address{Peer: peer}, to, body})
}

// halted reports whether the run is over before its time.
func (m *machine) halted() bool {
	m.err = cmp.Or(m.err, context.Cause(m.ctx))
	return m.err != nil || m.Failure != nil
}

// settle delivers messages until nothing more happens at this time. After a failure, what is under way is still delivered.
func (m *machine) settle() {
	for len(m.queue) > 0 || !m.halted() && m.tickDue() {
		l := m.queue[0]
		if m.queue = m.queue[1:]; m.err != nil {
			continue
		}
		effects := l.to.Step(m.now, l.from, l.body)
		for _, mail := range effects.Mail {
			m.post(l.to, mail)
		}
		for _, task := range effects.Tasks {
			m.perform(l.to, task)
		}
	}
	if m.closeMoment() {
		m.stirred = m.now
	}
}

// post takes an instance's mail to another, or answers it as the keeper and the supervisor would.
func (m *machine) post(from *member, mail wire.Mail) {
	if want, ok := mail.Body.(*wire.Want); ok {
		m.wants[from] = time.UnixMilli(want.Time)
	}
	if to := m.byActor[mail.To.Actor]; to != nil {
		m.queue = append(m.queue, letter{from.address, to, mail.Body})
		return
	}
	var answer proto.Message
	switch body := mail.Body.(type) {
	case *wire.Load:
		answer, m.err = m.ledger.Load(peer, body, pageSize)
	case *wire.Claim:
		answer = m.ledger.Apply(&wire.Entry{Protocol: wire.Protocol, Peer: peer, Change: &wire.Entry_Claim{Claim: body}})
	case *wire.Commit:
		answer = m.ledger.Apply(&wire.Entry{Protocol: wire.Protocol, Peer: peer, Change: &wire.Entry_Commit{Commit: body}})
		if _, taken := answer.(*wire.Committed); taken {
			m.setAside(from.stage, body.Rejects, m.now)
		}
	case *wire.Logs:
		for _, line := range body.Lines {
			m.logged(from.stage, line.Level, line.Text, m.now)
		}
	case *wire.Report:
		if body.Failure != "" && m.Failure == nil {
			m.Failure = &api.TestFailure{Operator: nameOf(from.stage), Text: body.Failure}
		}
	}
	if answer != nil {
		m.tell(from, answer)
	}
}

// perform carries out a task at once.
func (m *machine) perform(x *member, task instance.Task) {
	if run, ok := task.(instance.Run); ok {
		m.ran(x.stage, run.Job)
		run.Job.Now = m.now.UnixMilli()
		task = run
	}
	if x.runner != nil {
		m.await(x, task)
		return
	}
	switch task.(type) {
	case instance.Prepare:
		m.tell(x, instance.Prepared{})
	case instance.Open:
		m.tell(x, instance.Opened{})
	case instance.Read:
		x.reading = true
		m.read(x)
	case instance.Acknowledge:
		m.tell(x, instance.Acknowledged{})
	case instance.Write:
		m.tell(x, instance.Wrote{})
	case instance.Roll:
		m.tell(x, instance.Rolled{})
	case instance.Run:
		m.tell(x, instance.Failed{Reason: fmt.Sprintf("operator %s: a lookup calls no server in a test; put the records that it would emit under `given`", x.stage.Name)})
	}
}

func (m *machine) await(x *member, task instance.Task) {
	x.runner.Start(task)
	select {
	case <-m.ctx.Done():
		m.err = context.Cause(m.ctx)
	case outcome := <-x.outcomes:
		switch o := outcome.(type) {
		case runner.Panic:
			m.err = errors.New(string(o))
		case instance.Ran:
			o.Took = time.Microsecond // or the size of the next job would depend on this machine
			m.tell(x, o)
		default:
			m.tell(x, o)
		}
	}
}

// feed lets an event happen.
func (m *machine) feed(e event) {
	for _, x := range m.members {
		if x.stage.Name == e.source && !x.ended {
			if e.failure != "" {
				m.tell(x, instance.Failed{Reason: e.failure})
			}
			for _, line := range e.logs {
				m.logged(x.stage, line.Level, line.Text, m.now)
			}
			x.unread, x.ended = append(x.unread, e.records...), e.end
			m.read(x)
		}
	}
	m.settle()
}

// read answers a source that is reading, if there is something to tell it.
func (m *machine) read(x *member) {
	switch {
	case !x.reading:
	case len(x.unread) > 0:
		m.tell(x, work.Chunk{Records: x.unread})
		x.unread, x.reading = nil, false
	case x.ended:
		m.tell(x, instance.Exhausted{})
		x.reading = false
	}
}
