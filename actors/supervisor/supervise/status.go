package supervise

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler"
)

// A statusWriter describes the topology for `wlsp2p status`.
type statusWriter struct {
	*shared
	keepers    *keeperChooser
	scheduling *scheduling
	planner    *planner
	ender      *ender

	former   []*wire.Instance // of the last plan that had any
	progress progress
}

// showChannels adds both ends of a topology's channels to its status.
func (sw *statusWriter) showChannels(status *wire.Status, q ledger.Query) {
	for _, op := range status.Operators {
		op.Channels, op.Subscription = q.Channels[op.Name], q.Subscriptions[op.Name]
		if stage := sw.view.ChannelOf(op.Name); stage != nil {
			op.Publisher = sw.view.Holder(plan.Lane{Origin: stage}).GetPeer()
		}
		if n := op.Subscription.GetGaps(); n > 0 {
			gaps := "a gap"
			if n > 1 {
				gaps = fmt.Sprintf("%d gaps, the last", n)
			}
			status.Warnings = append(slices.Clip(status.Warnings), fmt.Sprintf("%s has had %s because %s", op.Name, gaps, op.Subscription.Gap))
		}
	}
}

// outline adds to op what a picture of the graph needs. Only origins have queues,
// and an operator answers for the helpers behind it.
func (sw *statusWriter) outline(op *wire.StatusOperator, stage *plan.Stage) {
	op.Kind, op.From = stage.Op.Kind(), stage.Op.Inputs()
	for _, origin := range sw.view.Stages {
		if origin.Op != stage.Op || !origin.Origin() {
			continue
		}
		for _, in := range sw.view.Active(origin) {
			m := sw.tally.report(in.Id).GetMeter()
			op.Queued += m.GetProduced() - min(m.GetDelivered(), m.GetProduced())
			op.Throttled = op.Throttled || m.GetThrottled()
		}
	}
}

// describe describes the topology, given the ledger's counts by unit.
func (sw *statusWriter) describe(units map[string]*wire.Counts) *wire.Status {
	head := sw.head()
	st := &wire.Status{
		Incarnation: head.Incarnation, State: head.State, Reason: head.Reason, Failure: head.Failure, Supervisor: sw.self, Term: sw.view.Term, Keepers: head.Keepers,
		LastDeploy: head.LastDeploy, Refusal: head.Refusal, Updating: head.Update != nil,
		Quorum: sw.peers.Quorum(head.Keepers), Kept: sw.keepers.settled(), Settled: !sw.keepers.awaited(), Stranded: sw.view.Stranded != nil,
		Turn: head.Turn, Halt: head.Halt, Halted: head.Halted, Discarded: head.Discarded, Restoring: head.Restoring,
		Rejects: sw.view.Rejects.GetCounts(), Warnings: sw.rejectWarnings(),
	}
	if head.GivenUp > 0 {
		st.Warnings = append(st.Warnings, "`wlsp2p recover` has given up at most "+english.Plural(int(head.GivenUp), "record", ""))
	}
	for _, p := range sw.peers {
		if p.Leaving {
			st.Leaving = append(st.Leaving, p.Id)
		}
	}
	stateless, input := sw.tally.retired(nil), &wire.Counts{}
	for _, stage := range sw.view.Stages {
		if !stage.Helper() {
			op := sw.operator(stage, stateless[stage.Name], units)
			st.Operators = append(st.Operators, op)
			input = input.Plus(op.Counts)
		}
	}
	if head.State != wire.State_STATE_RUNNING {
		return st
	}

	reason, transient := sw.hindrance()
	if reason != "" {
		st.State, st.Reason = wire.State_STATE_PENDING, reason
	} else {
		st.EtaS, st.Utility = sw.progress.eta(sw.now, input), scheduler.Utility(sw.scheduling.snapshot())
	}
	moving := sw.planner.blocked == "" && reason == "" && slices.ContainsFunc(head.Plan.Instances, (*wire.Instance).GetStandby)
	st.Settled = st.Settled && sw.planner.planned && sw.ender.ending == nil && !transient && !moving
	if st.Warnings = slices.Concat(st.Warnings, sw.planner.short, sw.eachWarnings()); reason == "" {
		st.Warnings = append(st.Warnings, sw.diskWarnings()...)
	}
	if operator, why := sw.bottleneck(); operator != "" && reason == "" {
		st.Bottleneck = operator
		st.Warnings = append(st.Warnings, fmt.Sprintf("%s is the bottleneck, and its sources are throttled to its pace: %s", operator, why))
	}
	return st
}

func (sw *statusWriter) operator(stage *plan.Stage, counts *wire.Counts, units map[string]*wire.Counts) *wire.StatusOperator {
	p := sw.head().Plan
	op := &wire.StatusOperator{Name: stage.Name, Counts: counts.Plus(nil), Choice: p.Choices[stage.Name], Pin: p.Pins[stage.Name], Of: stage.Op.Of}
	sw.outline(op, stage)
	op.View = sw.view.ViewOf(stage)
	for _, unit := range stage.Units() {
		op.Counts = op.Counts.Plus(units[unit])
	}
	if clock := sw.view.ClockOf(stage); clock != nil {
		op.Counts = op.Counts.Plus(&wire.Counts{Late: units[clock.Unit(0)].GetLate(), Errors: units[clock.Unit(0)].GetErrors()})
	}
	instances := sw.view.Active(stage)
	if sw.head().State != wire.State_STATE_RUNNING { // where it ran last
		instances = slices.DeleteFunc(slices.Clone(sw.former), func(in *wire.Instance) bool { return in.Stage != stage.Name || in.Standby })
	}
	op.Backlog = sw.backlog(stage, units)
	for _, in := range instances {
		if sw.view.StandsIn(in) {
			continue
		}
		r := sw.tally.report(in.Id)
		shown := &wire.StatusInstance{Id: in.Id, Peer: in.Peer, Workers: r.GetWorkers(), In: r.GetCounts().GetIn(), Health: sw.health(stage, r)}
		for _, unit := range sw.view.Units(in) {
			shown.In += units[unit].GetIn()
		}
		op.Instances = append(op.Instances, shown)
	}
	return op
}

// hindrance says why records cannot flow, and whether that will pass by itself.
func (sw *statusWriter) hindrance() (reason string, transient bool) {
	if !sw.peers.Quorum(sw.head().Keepers) {
		return "paused, with nothing lost: most of its keepers are away. If they are gone for good, run `wlsp2p recover " + sw.head().Name + "`", false
	}
	if full := sw.diskWarnings(); len(full) > 0 && !sw.peers.Roomy().Quorum(sw.head().Keepers) {
		return "paused, with nothing lost: " + full[0], false
	}
	if blocked := sw.blocked(); blocked != "" {
		return blocked, false
	}
	if sw.ender.ending != nil {
		return "", true
	}
	if sw.rejectsFull() {
		return "its rejects are full, and the next must wait; " + sw.rejectsRemedy(), false
	}
	for _, in := range sw.head().Plan.Instances {
		if waiting := sw.tally.report(in.Id).GetWaiting(); waiting != "" && sw.view.Stage(in.Stage).Subscribes() != nil {
			return fmt.Sprintf("waiting for %s: %s", in.Stage, waiting), false
		} else if waiting != "" {
			return fmt.Sprintf("%s waits on %s: %s", in.Stage, sw.peers.Name(in.Peer), waiting), false
		}
	}
	for _, stage := range sw.view.Stages {
		active, partitions := sw.view.Active(stage), 0
		for _, in := range active {
			partitions += len(in.Partitions)
			transient = transient || !sw.tally.report(in.Id).GetReady()
		}
		if len(active) == 0 || partitions < stage.Partitions && !stage.Each() {
			return "starting " + stage.Op.Name, true
		}
		if stage.Subscribes() != nil && !sw.tally.report(active[0].Id).GetSubscribed() {
			return "subscribing to " + stage.Name, true
		}
	}
	return "", transient
}

// blocked says what the topology lacks that only a peer or a user can bring, or returns "".
func (sw *statusWriter) blocked() string {
	stranded := sw.view.Stranded
	if stranded == nil {
		return sw.planner.blocked
	}
	records := english.Plural(int(stranded.Records), "record", "")
	if len(stranded.Away) == 0 {
		return fmt.Sprintf("paused: it has yet to deliver %s that no daemon has any more. To go on without, run `wlsp2p recover %s`", records, sw.head().Name)
	}
	var names []string
	for _, peer := range stranded.Away {
		names = append(names, sw.peers.Name(peer))
	}
	slices.Sort(names)
	return fmt.Sprintf("paused, with nothing lost: it has yet to deliver %s that can be had only from %s. If those are gone for good, `wlsp2p recover %s` gives the records up",
		records, english.OxfordWordSeries(names, "or"), sw.head().Name)
}

// diskWarnings names the keepers that have no room.
func (sw *statusWriter) diskWarnings() (warnings []string) {
	for _, k := range sw.head().Keepers {
		if p := sw.peers.Find(k.Peer); p.GetDiskFull() && p.Alive {
			warnings = append(warnings, fmt.Sprintf("the disk of %s is full; make room there, or `wlsp2p remove` a topology", p.Name))
		}
	}
	return warnings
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
