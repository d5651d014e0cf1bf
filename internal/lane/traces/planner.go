package main

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func (w *world) install(base string) *wire.Install {
	d := &wire.Deploy{
		Id: fmt.Sprint("v", len(w.log)), Name: w.topology.Name, Incarnation: "x", Life: 1, Base: base,
		Description: must(w.topology.Encode()), Deployer: plantest.Deployer,
	}
	return &wire.Install{Deploy: &wire.Signed{Payload: wire.Encode(d)}, Code: map[string][]byte{plantest.Hash: []byte(plantest.Code)}}
}

// supervise plays a restless supervisor, and the viewers.
func (w *world) supervise() {
	switch head := w.ledger.Head(); {
	case w.mishap(0.03) && head.Update == nil:
		w.apply(&wire.Entry{Change: &wire.Entry_Install{Install: w.install(head.LastDeploy)}})
	case w.mishap(0.05):
		w.term, w.supervisor = w.term+1, [...]string{"a", "b"}[w.IntN(2)]
	case head.Halt != nil && w.IntN(3) == 0:
		w.apply(&wire.Entry{Change: &wire.Entry_Resume{Resume: &wire.Resume{Turn: head.Turn + 1}}})
	case head.Halt == nil && w.mishap(0.06):
		w.apply(&wire.Entry{Change: &wire.Entry_Halt{Halt: &wire.Halt{Turn: head.Turn + 1, Outcome: wire.State_STATE_STOPPED}}})
	case w.mishap(0.15):
		w.retry()
	}
	old := w.ledger.Placement()
	next := &wire.Plan{LastInstance: old.Head.Plan.LastInstance}
	for _, s := range old.Stages {
		var instances []*wire.Instance
		for _, in := range old.Head.Plan.Instances {
			if in.Stage == s.Name {
				instances = append(instances, proto.CloneOf(in))
			}
		}
		next.Instances = append(next.Instances, w.replan(next, s, instances)...)
	}
	if !proto.Equal(next, old.Head.Plan) {
		w.apply(&wire.Entry{Change: &wire.Entry_Replan{Replan: next}})
	}

	w.round++
	assigned := instance.Assigned{Placement: w.ledger.Placement(), Supervisor: w.supervisor, Term: w.term, Round: w.round}
	for _, in := range slices.Concat(next.Instances, w.zombies()) {
		w.carry(func() { w.assign(in, assigned) })
		if viewer := (wire.Address{Peer: "viewer", Actor: fmt.Sprint(w.IntN(2))}); w.mishap(0.1) {
			tap := &wire.Tap{Port: [...]string{"", "side"}[w.IntN(2)], Budget: w.Uint32N(600)}
			if w.IntN(2) == 0 {
				tap.ViewerPeer, tap.ViewerActor = "other", "view"
			}
			w.send(viewer, assigned.Address(in), tap)
		}
	}
	w.after(300*time.Millisecond, w.supervise)
}

// retry gives a few rejects back to the stages that refused them.
func (w *world) retry() {
	page := must(w.ledger.ReadRejects(0, 500))
	t := &wire.TakeRejects{Deploy: page.Deploy}
	for _, e := range page.Entries {
		t.Takes = append(t.Takes, &wire.TakeRejects_Take{Serial: e.Serial, UpTo: e.Count})
	}
	if t.Deploy != "" {
		w.apply(&wire.Entry{Change: &wire.Entry_TakeRejects{TakeRejects: t}})
	}
}

// zombies lists the instances that have left the plan and not heard of it.
func (w *world) zombies() (zombies []*wire.Instance) {
	for id := range w.ledger.Head().Plan.LastInstance {
		if a := w.actors[wire.InstanceActor("x", id+1)]; a != nil && !a.dismissed && w.ledger.Placement().Instance(id+1) == nil {
			zombies = append(zombies, a.self)
		}
	}
	return zombies
}

// replan returns the next instances of a stage.
func (w *world) replan(next *wire.Plan, s *plan.Stage, instances []*wire.Instance) []*wire.Instance {
	failed := func(in *wire.Instance) bool {
		a := w.actors[wire.InstanceActor("x", in.Id)]
		return a != nil && a.failed
	}
	standby := slices.IndexFunc(instances, (*wire.Instance).GetStandby)
	held := 0 // a retry takes one instance out of the plan
	for _, in := range instances {
		if !in.Standby {
			held += len(in.Partitions)
		}
	}
	switch {
	case len(instances) == 0 || held < s.Partitions || slices.ContainsFunc(instances, failed) && w.IntN(2) == 0 || w.mishap(0.03):
		return w.fresh(next, s, false)
	case standby >= 0 && w.IntN(2) == 0:
		if s.Kind != plan.Stateless {
			instances = instances[standby:]
		} else if len(instances) > 3 {
			instances = instances[2:]
		}
		for _, in := range instances {
			in.Standby = false
		}
	case standby < 0 && w.mishap(0.1):
		return append(instances, w.fresh(next, s, true)...)
	case s.Kind == plan.Stateless && w.mishap(0.1):
		instances[0].Workers = 1 + w.Uint32N(3)
	}
	return instances
}

// fresh returns one or two new instances that run a stage between them.
func (w *world) fresh(next *wire.Plan, s *plan.Stage, standby bool) []*wire.Instance {
	instances := make([]*wire.Instance, 1)
	if s.Partitions != 1 && w.IntN(2) == 0 {
		instances = append(instances, nil)
	}
	for n := range instances {
		next.LastInstance++
		instances[n] = &wire.Instance{Id: next.LastInstance, Stage: s.Name, Peer: tab, Standby: standby, Workers: 1 + w.Uint32N(3)}
	}
	for n, partition := range w.Perm(s.Partitions) {
		in := instances[n%len(instances)]
		in.Partitions = append(in.Partitions, uint32(partition))
	}
	return instances
}

// assign plays the host.
func (w *world) assign(in *wire.Instance, m instance.Assigned) {
	self := m.Address(in)
	a, planned := w.actors[self.Actor], m.Instance(in.Id) != nil
	if a == nil {
		a = newActor(w, self, in, m.Stage(in.Stage))
		w.actors[self.Actor] = a
	}
	switch {
	case m.Round < a.round:
	case planned:
		a.round = m.Round
		a.step(self, m)
	default:
		a.step(self, instance.Dismissed{})
		a.dismissed = true
	}
}
