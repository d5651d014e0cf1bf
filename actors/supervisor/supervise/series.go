package supervise

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler"
)

const (
	seriesStep = 5 * time.Second
	maxPoints  = int(time.Hour / seriesStep)

	// reportedIn is how long the work of an instance may take to show in its reports.
	reportedIn = 500 * time.Millisecond

	latencySpan = time.Minute // that a status sums up
	maxTimings  = 4096
)

// A recorder keeps the last hour of a topology's throughput, latency and utility, in memory. It
// catches up with the time only when it is told or asked something, so it costs nothing while idle.
type recorder struct {
	*shared
	status *statusWriter

	points  []*wire.Point // one for each step; the last is that of the present
	timings []timing      // oldest first
}

// A timing is the latency of one sampled record.
type timing struct {
	at       time.Time
	operator string
	us       int64
}

// catchUp adds the steps that have begun since the last message, in which nothing has changed.
// It must see the time before a change of the topology's state.
func (rc *recorder) catchUp() {
	running := rc.head().State == wire.State_STATE_RUNNING
	if len(rc.points) == 0 {
		rc.points = append(rc.points, &wire.Point{TimeMs: rc.now.Add(seriesStep).UnixMilli(), Halted: !running})
	}
	last := rc.points[len(rc.points)-1]
	end := time.UnixMilli(last.TimeMs)
	if last.Halted = last.Halted && !running; rc.now.Before(end) {
		return
	}
	last.Latency = rc.latency(end.Add(-seriesStep), "")
	last.Utility, last.BestUtility = nil, nil
	if hindrance, _ := rc.status.hindrance(); running && hindrance == "" {
		u := scheduler.Utility(rc.status.scheduling.snapshot())
		last.Utility, last.BestUtility = new(u.Now), new(u.Best)
	}
	steps := int64(rc.now.Sub(end)/seriesStep) + 1
	for n := max(1, steps+1-int64(maxPoints)); n <= steps; n++ {
		at := last.TimeMs + n*seriesStep.Milliseconds()
		rc.points = append(rc.points, &wire.Point{TimeMs: at, Halted: !running, Utility: last.Utility, BestUtility: last.BestUtility})
	}
	rc.points = slices.Delete(rc.points, 0, max(len(rc.points)-maxPoints, 0))
}

// take adds what an instance has done since its last report.
func (rc *recorder) take(r, last *wire.Report) {
	in := rc.view.Instance(r.Instance)
	if in == nil || last == nil {
		return
	}
	rc.catchUp()
	stage, now, before := rc.view.Stage(in.Stage), r.GetMeter(), last.GetMeter()
	for _, us := range r.LatenciesUs[:min(len(r.LatenciesUs), instance.MaxLatencies)] {
		rc.timings = append(rc.timings, timing{rc.now, stage.Op.Name, us})
	}
	for len(rc.timings) > 0 && (len(rc.timings) > maxTimings || rc.now.Sub(rc.timings[0].at) > latencySpan) {
		rc.timings = rc.timings[1:]
	}

	took := time.Duration(now.GetUptimeUs()-before.GetUptimeUs()) * time.Microsecond
	emitted := now.GetEmitted() - min(before.GetEmitted(), now.GetEmitted())
	if stage.Kind == plan.Source {
		rc.spread(emitted, took, func(p *wire.Point) *float64 { return &p.In })
	}
	if stage.Kind == plan.Sink {
		emitted = now.GetHandled() - min(before.GetHandled(), now.GetHandled())
	}
	if emitted > 0 && !stage.Helper() && !rc.isRead(stage) {
		rc.spread(emitted, took, func(p *wire.Point) *float64 { return &p.Out })
	}
}

// isRead reports whether any operator reads the main output of a stage's.
func (rc *recorder) isRead(stage *plan.Stage) bool {
	return slices.ContainsFunc(rc.view.Stages, func(s *plan.Stage) bool { return slices.Contains(s.Op.Inputs(), stage.Op.Name) })
}

// spread adds records to a rate. A report that straddles two steps is shared between them, or a steady rate would waver.
func (rc *recorder) spread(records uint64, took time.Duration, rate func(*wire.Point) *float64) {
	n, gain := len(rc.points)-1, float64(records)/seriesStep.Seconds()
	took = min(took, reportedIn)
	if within := max(rc.now.Sub(time.UnixMilli(rc.points[n].TimeMs).Add(-seriesStep)), 0); within < took && n > 0 {
		earlier := gain * float64(took-within) / float64(took)
		*rate(rc.points[n-1]) += earlier
		gain -= earlier
	}
	*rate(rc.points[n]) += gain
}

// latency sums up the timings since a moment, of one operator or of all. It is nil if there are none.
func (rc *recorder) latency(since time.Time, operator string) *wire.Latency {
	var us []int64
	for _, t := range rc.timings {
		if !t.at.Before(since) && (operator == "" || t.operator == operator) {
			us = append(us, t.us)
		}
	}
	if len(us) == 0 {
		return nil
	}
	slices.Sort(us)
	return &wire.Latency{MedianUs: us[len(us)/2], P99Us: us[len(us)*99/100], Samples: uint32(len(us))}
}

// showLatency adds the latency of the last minute to a status.
func (rc *recorder) showLatency(status *wire.Status) {
	since := rc.now.Add(-latencySpan)
	status.Latency = rc.latency(since, "")
	for _, op := range status.Operators {
		op.Latency = rc.latency(since, op.Name)
	}
}

// read returns the points after a time that no report will add to.
func (rc *recorder) read(afterMs int64) (points []*wire.Point) {
	rc.catchUp()
	for _, p := range rc.points[:len(rc.points)-1] {
		if afterMs < p.TimeMs && p.TimeMs <= rc.now.Add(-reportedIn).UnixMilli() {
			points = append(points, p)
		}
	}
	return points
}
