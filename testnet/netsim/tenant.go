package netsim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler"
	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
)

// A tenant is one topology, and stands in for its supervisor and its instances.
type tenant struct {
	world      *world
	graph      graph
	horizon    float64
	self       wire.Address
	compiled   *plan.Graph
	controller scheduler.Controller
	plan       *wire.Plan
	born       map[uint64]time.Time // by instance
	woken      bool                 // a step is on its way

	priority float64 // which is its viewers', if that is over 1
	mapping  mapping.Mapping
	moves    moves

	thought time.Duration // the CPU time that its controller has taken
	first   struct {
		mapping mapping.Mapping
		thought time.Duration
		at      time.Time
	}
}

// moves counts the times that a mapping has changed.
type moves struct{ remappings, byRank int }

// deploy starts a topology from the daemon of its sink. Its instances report every period.
func (w *world) deploy(g graph, horizon float64, period time.Duration, policy func(*topology.Topology)) (*tenant, error) {
	top := g.topology(w, fmt.Sprint("t", len(w.tenants)))
	policy(top)
	compiled, err := plan.Compile(top)
	if err != nil {
		return nil, err
	}
	t := &tenant{
		world: w, graph: g, horizon: horizon, compiled: compiled, plan: new(wire.Plan), born: map[uint64]time.Time{}, priority: 1,
		self: wire.Address{Peer: w.peers[g.sink()].Id, Actor: wire.SupervisorActor(top.Name)},
	}
	compiled.Deploy, w.tenants[t.self.Actor] = &wire.Deploy{Name: top.Name, Incarnation: top.Name, Deployer: t.self.Peer}, t
	t.step()
	w.every(period, func() {
		t.report()
		t.step()
	})
	return t, nil
}

func (t *tenant) takeLinkReport(daemon string, s *wire.LinkReport) {
	var proceed bool
	t.think(func() { proceed = t.controller.TakeLinkReport(t.world.now, daemon, s) })
	if proceed && !t.woken {
		t.woken = true
		t.world.at(t.world.now.Add(10*time.Millisecond), func() { t.woken = false; t.step() })
	}
}

func (t *tenant) think(f func()) { t.thought += spent(f) }

func (t *tenant) step() {
	w := t.world
	s := scheduler.Situation{Now: w.now, Graph: t.compiled, Plan: t.plan, Peers: w.peers, Self: t.self.Peer}
	var changes scheduler.Changes
	var reasons []*wire.Decision
	placed := t.mapping.At != nil
	t.think(func() {
		if t.priority > 1 {
			t.controller.Watched(w.now, t.priority)
		}
		snapshot := t.controller.Snapshot(s)
		snapshot.Steady = placed
		changes, reasons = scheduler.Decide(snapshot)
		t.controller.Remember(changes.Memory)
	})
	for _, id := range slices.Sorted(maps.Keys(changes.Subscriptions)) {
		if w.apart {
			changes.Subscriptions[id].Reservations = nil
		}
		w.post(t.self, wire.Mail{To: wire.Address{Peer: id, Actor: wire.CoordinatorActor}, Body: changes.Subscriptions[id]})
	}
	if changes.Stages != nil && (!placed || len(reasons) > 0) {
		t.carryOut(changes)
	}
	switch {
	case !placed || len(reasons) == 0:
	case strings.Contains(reasons[0].Cause, " has the rank "):
		t.moves.byRank++
	default:
		t.moves.remappings++
	}
}

func (t *tenant) carryOut(changes scheduler.Changes) {
	w, choices := t.world, changes.Stages
	next := &wire.Plan{LastInstance: t.plan.LastInstance, Relays: changes.Relays}
	for _, stage := range t.compiled.Stages {
		choice := choices[stage.Name]
		for n, p := range choice.Peers {
			if i := slices.IndexFunc(t.plan.Instances, func(in *wire.Instance) bool { return in.Stage == stage.Name && in.Peer == p.Id }); i >= 0 {
				next.Instances = append(next.Instances, t.plan.Instances[i])
				continue
			}
			next.LastInstance++
			t.born[next.LastInstance] = w.now
			next.Instances = append(next.Instances, &wire.Instance{
				Id: next.LastInstance, Stage: stage.Name, Peer: p.Id, Partitions: choice.Shares[n].Partitions, Workers: choice.Shares[n].Workers,
			})
		}
	}
	t.plan, t.mapping = next, mapping.Mapping{}
	for _, op := range t.graph {
		t.mapping.At = append(t.mapping.At, w.node[choices[op.name].Peers[0].Id])
	}
	for _, r := range next.Relays {
		t.mapping.Relays = append(t.mapping.Relays, mapping.Relay{A: w.node[r.A], B: w.node[r.B], Via: w.node[r.Via]})
	}
	if t.first.at.IsZero() {
		t.first.mapping, t.first.thought, t.first.at = t.mapping, t.thought, w.now
	}
}

// report sends the meters that the instances would have, if each kept up.
func (t *tenant) report() {
	w := t.world
	for _, in := range t.plan.Instances {
		i := slices.IndexFunc(t.graph, func(op operator) bool { return op.name == in.Stage })
		if i < 0 {
			continue
		}
		op, up := t.graph[i], w.now.Sub(t.born[in.Id])
		handled, emitted := op.in*up.Seconds(), op.out*up.Seconds()
		t.controller.Measure(w.now, &wire.Report{Instance: in.Id, Workers: in.Workers, Meter: &wire.Meter{
			UptimeUs: up.Microseconds(), BusyUs: int64(1e6 * handled * w.service(op, w.node[in.Peer])), Handled: uint64(handled),
			Produced: uint64(emitted), Delivered: uint64(emitted), Emitted: uint64(emitted), EmittedBytes: uint64(emitted * op.size),
		}})
	}
}
