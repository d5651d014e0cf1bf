package supervise

import (
	"fmt"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler"
)

// status describes the topology, given the ledger's counts by unit.
func (s *Supervisor) status(units map[string]*wire.Counts) *wire.Status {
	head := s.head()
	st := &wire.Status{
		Incarnation: head.Incarnation, State: head.State, Reason: head.Reason, Supervisor: s.self, Term: s.view.Term, Keepers: head.Keepers,
		LastDeploy: head.LastDeploy, Refusal: head.Refusal, Updating: head.Update != nil,
		Quorum: s.peers.Quorum(head.Keepers), Kept: s.keepersSettled(), Settled: !s.awaitsKeepers(),
		Turn: head.Turn, Halt: head.Halt, Halted: head.Halted, Rejects: s.view.Rejects.GetCounts(), Warnings: s.rejectWarnings(),
	}
	for _, p := range s.peers {
		if p.Leaving {
			st.Leaving = append(st.Leaving, p.Id)
		}
	}
	stateless, input := s.tally.retired(nil), &wire.Counts{}
	for _, stage := range s.view.Stages {
		if !stage.Helper() {
			op := s.operator(stage, stateless[stage.Name], units)
			st.Operators = append(st.Operators, op)
			input = input.Plus(op.Counts)
		}
	}
	if head.State != wire.State_STATE_RUNNING {
		return st
	}

	reason, transient := s.hindrance()
	if reason != "" {
		st.State, st.Reason = wire.State_STATE_PENDING, reason
	} else {
		st.EtaS, st.Utility = s.progress.eta(s.now, input), scheduler.Utility(s.snapshot())
	}
	moving := s.blocked == "" && reason == "" && slices.ContainsFunc(head.Plan.Instances, (*wire.Instance).GetStandby)
	st.Settled = st.Settled && s.planned && s.ending == nil && !transient && !moving
	st.Warnings = slices.Concat(st.Warnings, s.short, s.absentees())
	if operator, why := s.bottleneck(); operator != "" && reason == "" {
		st.Bottleneck = operator
		st.Warnings = append(st.Warnings, fmt.Sprintf("%s is the bottleneck, and its sources are throttled to its pace: %s", operator, why))
	}
	return st
}

func (s *Supervisor) operator(stage *plan.Stage, counts *wire.Counts, units map[string]*wire.Counts) *wire.StatusOperator {
	p := s.head().Plan
	op := &wire.StatusOperator{Name: stage.Name, Counts: counts.Plus(nil), Choice: p.Choices[stage.Name], Pin: p.Pins[stage.Name], Of: stage.Op.Of}
	s.outline(op, stage)
	if v := stage.Op.View; v != nil {
		op.View = &wire.View{Type: v.Type, X: v.X, Y: v.Y, Key: v.Key}
	}
	for _, unit := range stage.Units() {
		op.Counts = op.Counts.Plus(units[unit])
	}
	if clock := s.view.ClockOf(stage); clock != nil {
		op.Counts = op.Counts.Plus(&wire.Counts{Late: units[clock.Unit(0)].GetLate(), Errors: units[clock.Unit(0)].GetErrors()})
	}
	instances := s.view.Active(stage)
	if s.head().State != wire.State_STATE_RUNNING { // where it ran last
		instances = slices.DeleteFunc(slices.Clone(s.former), func(in *wire.Instance) bool { return in.Stage != stage.Name || in.Standby })
	}
	op.Backlog = s.backlog(stage, units)
	for _, in := range instances {
		if s.view.StandsIn(in) {
			continue
		}
		r := s.tally.report(in.Id)
		shown := &wire.StatusInstance{Id: in.Id, Peer: in.Peer, Workers: r.GetWorkers(), In: r.GetCounts().GetIn(), Health: s.health(stage, r)}
		for _, unit := range s.view.Units(in) {
			shown.In += units[unit].GetIn()
		}
		op.Instances = append(op.Instances, shown)
	}
	return op
}

// hindrance says why records cannot flow, and whether that will pass by itself.
func (s *Supervisor) hindrance() (reason string, transient bool) {
	if !s.peers.Quorum(s.head().Keepers) {
		return "paused, with nothing lost: most of its keepers are away. If they are gone for good, run `wlsp2p recover " + s.head().Name + "`", false
	}
	if s.blocked != "" {
		return s.blocked, false
	}
	if s.ending != nil {
		return "", true
	}
	if s.rejectsFull() {
		return "its rejects are full, and the next must wait; " + s.rejectsRemedy(), false
	}
	for _, in := range s.head().Plan.Instances {
		if waiting := s.tally.report(in.Id).GetWaiting(); waiting != "" && s.view.Stage(in.Stage).Subscribes() != nil {
			return fmt.Sprintf("waiting for %s: %s", in.Stage, waiting), false
		} else if waiting != "" {
			return fmt.Sprintf("%s waits on %s: %s", in.Stage, s.peers.Name(in.Peer), waiting), false
		}
	}
	for _, stage := range s.view.Stages {
		active, partitions := s.view.Active(stage), 0
		for _, in := range active {
			partitions += len(in.Partitions)
			transient = transient || !s.tally.report(in.Id).GetReady()
		}
		if len(active) == 0 || partitions < stage.Partitions && !stage.Each() {
			return "starting " + stage.Op.Name, true
		}
		if stage.Subscribes() != nil && !s.tally.report(active[0].Id).GetSubscribed() {
			return "subscribing to " + stage.Name, true
		}
	}
	return "", transient
}

// progress estimates the time left from the pace of the last minute or two.
type progress struct{ older, newer sample }

type sample struct {
	at   time.Time
	done int64
}

func (p *progress) start(at time.Time) { p.older.at, p.newer.at = at, at }

func (p *progress) eta(now time.Time, c *wire.Counts) *float64 {
	if now.Sub(p.newer.at) > time.Minute {
		p.older, p.newer = p.newer, sample{now, c.BytesDone}
	}
	gained := c.BytesDone - p.older.done
	if c.BytesTotal == 0 || gained <= 0 || now.Sub(p.older.at) < 2*time.Second { // sooner, it is mostly start-up
		return nil
	}
	return new(max(0, now.Sub(p.older.at).Seconds()*float64(c.BytesTotal-c.BytesDone)/float64(gained)))
}
