package instance

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// marked returns a batch from instance 1, with a record for each key, whose offsets [from, to) are marked.
func marked(from, to uint64, keys ...int) lane.Batch {
	b := lane.Batch{Header: &wire.Batch{Lane: "in/0", Sender: 1, To: uint64(len(keys)), Marker: &wire.Marker{From: from, To: to, Source: 1, ReadUs: 7}}}
	for n, key := range keys {
		b.Records = append(b.Records, record.Record{Offset: uint64(n), Data: fmt.Appendf(nil, `{"k":%d,"n":%d}`, key, n)})
	}
	return b
}

// commitAndSend confirms the commit, and returns the records that have left with a marker.
func (r *rig) commitAndSend() (records []string) {
	r.Helper()
	batches := all[lane.Batch](r)
	r.send(&wire.Committed{Number: one[*wire.Commit](r).Number})
	for _, b := range append(batches, all[lane.Batch](r)...) {
		for _, rec := range b.Records {
			if m := b.Header.Marker; m.GetFrom() <= rec.Offset && rec.Offset < m.GetTo() {
				records = append(records, string(rec.Data))
			}
		}
	}
	return records
}

func TestLatencyIsTimedByTheSourcesClockAlone(t *testing.T) {
	const chain, placed, oneWay = "in:mqtt out:mqtt<in", "in@a out@a", 20 * time.Millisecond
	source := newRig(t, plantest.Topology(chain), placed, 1, DefaultLimits)
	sink := newRig(t, plantest.Topology(chain), placed, 2, DefaultLimits)
	sink.time = sink.time.Add(3 * time.Hour)
	pass := func(d time.Duration) { source.time, sink.time = source.time.Add(d), sink.time.Add(d) }
	for _, r := range []*rig{source, sink} {
		r.takeOver(false)
		r.send(Opened{})
	}

	pass(time.Second)
	source.send(work.Chunk{Records: []record.Record{{Data: []byte("1")}}})
	source.send(&wire.Committed{Number: one[*wire.Commit](source).Number})
	pass(oneWay)
	sink.send(one[lane.Batch](source))
	none[*wire.Timing](sink) // until it is written
	pass(300 * time.Millisecond)
	sink.send(Wrote{})
	pass(oneWay)
	source.send(one[*wire.Timing](sink))
	pass(oneWay)
	sink.send(one[*wire.Timing](source))
	pass(reportEvery)
	sink.send(wire.Tick{})
	if got := one[*wire.Report](sink).LatenciesUs; !slices.Equal(got, []int64{320_000}) {
		t.Errorf("it reports %v µs, and the record took 320 ms", got)
	}
}

func TestASourceMarksOnlyAFewChunks(t *testing.T) {
	r := newRig(t, plantest.Topology("in:mqtt out:mqtt<in"), "in@a out@a", 1, DefaultLimits)
	r.takeOver(false)
	r.send(Opened{})
	var sampled []string
	for n := range 30 {
		r.time = r.time.Add(sampleEvery / 10)
		r.send(work.Chunk{Records: []record.Record{{Data: fmt.Append(nil, n)}}})
		sampled = append(sampled, r.commitAndSend()...)
	}
	if got := fmt.Sprint(sampled); got != "[0 10 20]" {
		t.Errorf("it marks %s", got)
	}
}

func TestAMarkerFollowsItsRecordsThroughAnOrigin(t *testing.T) {
	const want = `[{"k":1,"n":2} {"k":1,"n":3}]`
	r := newRig(t, plantest.Topology(keyedChain), keyedPlan, 2, DefaultLimits)
	r.takeOver(false)
	r.send(marked(2, 4, 1, 70, 1, 1, 80, 1))
	r.echo()
	if got := fmt.Sprint(r.commitAndSend()); got != want {
		t.Errorf("a keyed operator marks %s", got)
	}

	top := plantest.Topology("in:mqtt out:mqtt<in")
	top.Operator("out").Buffer = &topology.Buffer{Max: 1 << 20}
	r = newRig(t, top, "in@a out#buffer@a out@a", 2, DefaultLimits)
	r.takeOver(false)
	r.send(marked(2, 4, 1, 70, 1, 1, 80, 1))
	if got := fmt.Sprint(r.commitAndSend()); got != want {
		t.Errorf("a buffer marks %s", got)
	}
}

func TestASinkTimesNothingIfTheMarkedRecordsWereDropped(t *testing.T) {
	r := newRig(t, plantest.Topology("in:mqtt out:mqtt<in"), "in@a out@a", 2, DefaultLimits)
	r.takeOver(false)
	r.send(Opened{})
	b := marked(1, 2, 1, 2, 3)
	b.Records = slices.Delete(b.Records, 1, 2)
	r.send(b)
	r.send(Wrote{})
	none[*wire.Timing](r)
}

func TestAFailureNamesItsWholeRecord(t *testing.T) {
	for size, want := range map[int]int{1000: 1002, 1 << 20: maxFailedRecord + len("…")} {
		r := newRig(t, plantest.Topology("in:file s:pure<in out:sink<s"), "in@a s@a out@a", 2, DefaultLimits)
		r.takeOver(false)
		b := marked(0, 0, 1, 2)
		b.Records[1].Data = []byte(`"` + strings.Repeat("x", size) + `"`)
		r.send(b)
		r.send(Ran{ID: one[Run](r).ID, Result: work.Result{Done: 1, Failure: "it threw"}})
		if got := one[*wire.Report](r).FailedRecord; len(got) != want || !strings.HasPrefix(got, `"x`) {
			t.Errorf("it names %d bytes, which begin %.10s; want %d", len(got), got, want)
		}
	}
}
