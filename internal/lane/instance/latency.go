package instance

// Latency is measured on sampled records. A source marks them, each origin on the way marks what
// it makes of them, and the instance at the end of the graph times them. All of this happens for
// a marker, and none of it for a record.

import (
	"cmp"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	sampleEvery = 100 * time.Millisecond // at most, at a source
	timeEvery   = sampleEvery / 2        // at most, at an end, however many sources there are

	// MaxLatencies is how many a report may have.
	MaxLatencies = 16
)

// A stopwatch is an instance's part in timing records.
type stopwatch struct {
	sampled, asked time.Time
	latencies      []int64 // in microseconds, for the next report
}

func (i *Instance) uptimeUs() int64 { return i.now.Sub(i.meter.started).Microseconds() }

// sample marks the last n records that the source has read, unless it has just marked others.
func (s *source) sample(n int) {
	if origin := s.origins[0]; n > 0 && s.now.Sub(s.stopwatch.sampled) >= sampleEvery {
		s.stopwatch.sampled = s.now
		origin.Mark(&wire.Marker{Source: s.ID, ReadUs: s.uptimeUs()}, origin.Next()-uint64(n), origin.Next())
	}
}

// marked returns the first marker of any of calls, which are those of run, and the bounds of the calls that it marks.
func (h *holder) marked(run lane.Run, calls []work.Call) (_ *wire.Marker, first, end int) {
	for m := range h.inbox.Markers(run) {
		if first, end := lane.Marked(calls, m); first < end || h.stage.Kind == plan.Discard { // which is sent no records
			return m, first, end
		}
	}
	return nil, 0, 0
}

// passMarker follows the emitting of every record of a run, as it came.
func (h *holder) passMarker(run lane.Run) {
	if m, first, end := h.marked(run, run.Records); m != nil && len(h.stage.Hops) > 0 {
		base := h.origins[0].Next() - uint64(len(run.Records))
		h.origins[0].Mark(m, base+uint64(first), base+uint64(end))
	}
}

// holdMarkers keeps the markers of runs that are about to join the backlog, by their records' numbers there.
func (b *buffer) holdMarkers(runs []lane.Run) {
	b.markers.Trim(b.head())
	base := b.counts().In
	for _, run := range runs {
		if m, first, end := b.marked(run, run.Records); m != nil {
			b.markers.Add(m, base+uint64(first), base+uint64(end))
		}
		base += uint64(len(run.Records))
	}
}

// releaseMarker follows the emitting of a segment.
func (b *buffer) releaseMarker(s segment) {
	end, next := s.first+uint64(len(s.records)), b.origins[0].Next()
	if m := b.markers.Within(s.first, end); m != nil {
		b.origins[0].Mark(m, next-(end-max(m.From, s.first)), next-(end-min(m.To, end)))
	}
}

// markOutputs follows the emitting of a job's outputs. No one record causes the result
// of a window, so that is timed from the last marked record before it.
func (k *keyed) markOutputs(j *job, outputs []work.Output) {
	if len(k.stage.Hops) == 0 {
		return
	}
	if j.Hook != work.OnRecord && k.windowed && k.lastMarker != nil && len(outputs) > 0 {
		k.markSome(k.lastMarker, j, outputs, len(outputs))
		k.lastMarker = nil
	}
	start := 0
	for n, run := range j.runs {
		if m, first, end := k.marked(run, j.Calls[start:j.ends[n]]); m != nil {
			byCall := func(o work.Output, call int) int { return cmp.Compare(o.Call, call) }
			from, _ := slices.BinarySearchFunc(outputs, start+first, byCall)
			to, _ := slices.BinarySearchFunc(outputs, start+end, byCall)
			if k.lastMarker = m; from < to {
				k.markSome(m, j, outputs[from:], to-from)
				return
			}
		}
		start = j.ends[n]
	}
}

// markSome marks the first n of the last outputs that were emitted, in the lane of the very first.
func (k *keyed) markSome(m *wire.Marker, j *job, last []work.Output, n int) {
	unitOf := func(o work.Output) int { return j.units[j.Calls[o.Call].Key] }
	unit := unitOf(last[0])
	from, to := k.origins[unit].Next(), k.origins[unit].Next()
	for i, o := range last {
		if unitOf(o) == unit {
			if from--; i >= n {
				to--
			}
		}
	}
	k.origins[unit].Mark(m, from, to)
}

// arrive times a run that has come to an end of the graph. The clocks of two peers differ by
// more than most latencies, so it asks the source how long ago that was by its own.
func (h *holder) arrive(run lane.Run) {
	if len(h.stage.Hops) > 0 || h.now.Sub(h.stopwatch.asked) < timeEvery {
		return
	}
	m, _, _ := h.marked(run, run.Records)
	if source := h.place.Instance(m.GetSource()); source != nil {
		h.stopwatch.asked = h.now
		h.post(h.place.Address(source), &wire.Timing{Sender: h.ID, ReadUs: m.ReadUs, AskedUs: h.uptimeUs()})
	}
}

// takeTiming answers that question, or takes its answer. The question took half of the round trip.
func (i *Instance) takeTiming(from wire.Address, m *wire.Timing) {
	sender, now := i.place.Named(m.Sender, from.Peer), i.uptimeUs()
	switch w := &i.stopwatch; {
	case sender == nil:
	case m.AgeUs == nil && 0 <= m.ReadUs && m.ReadUs <= now:
		i.post(i.place.Address(sender), &wire.Timing{Sender: i.ID, AskedUs: m.AskedUs, AgeUs: new(now - m.ReadUs)})
	case m.AgeUs != nil && 0 <= m.AskedUs && m.AskedUs <= now && len(w.latencies) < MaxLatencies && i.place.Stage(sender.Stage).Kind == plan.Source:
		w.latencies = append(w.latencies, max(*m.AgeUs-(now-m.AskedUs)/2, 0))
	}
}
