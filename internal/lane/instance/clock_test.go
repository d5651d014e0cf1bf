package instance

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A clockRig is the clock behind a script that reads the logs of hosts a and b.
type clockRig struct {
	*rig
	offset uint64
}

func newClockRig(t *testing.T, idle time.Duration) *clockRig {
	top := plantest.Topology("in:script s:pure<in out:sink<s")
	top.Operator("in").Place.Each = []string{"a", "b"}
	top.Operator("s").Time = &topology.Time{Field: "t", Format: "s", Lateness: time.Second, Idle: idle}
	r := &clockRig{rig: newRig(t, top, "s@a s#clock@a", 2, DefaultLimits)}
	r.time, r.stage.Timed = time.Unix(100_000, 0), true
	r.place.Head.Plan.Pins = map[string]string{"in/0": "a", "in/1": "b"}
	r.takeOver(false)
	return r
}

func (r *clockRig) lines(host string, seconds ...int) {
	b := lane.Batch{Header: &wire.Batch{Lane: "in#gather/0", Hop: 1, Sender: 1, From: r.offset, To: r.offset + uint64(len(seconds))}}
	for _, s := range seconds {
		b.Records = append(b.Records, record.Record{Offset: r.offset, Data: fmt.Appendf(nil, `{"t":%d}`, s), Meta: `{"host":"` + host + `"}`})
		r.offset++
	}
	r.send(b)
}

// wait lets time pass, with a supervisor that confirms each lull or none.
func (r *clockRig) wait(d time.Duration, lull bool) {
	for end := r.time.Add(d); r.time.Before(end); {
		r.time = r.time.Add(clockEvery)
		if r.send(&wire.Want{Time: math.MaxInt64, Sender: 1}); lull && len(all[*wire.Lull](r.rig)) > 0 {
			r.send(&wire.Lull{})
		}
	}
}

// want checks the watermark, in seconds, where 0 is none, and that nothing was late.
func (r *clockRig) want(from, to int64) {
	r.Helper()
	h := r.body.(*holder)
	if got := h.role.(*clock).reading.GetTime() / 1000; got < from || got > to || h.units[0].Counts.Late > 0 {
		r.Errorf("the watermark is %d with %d late, want %d to %d", got, h.units[0].Counts.Late, from, to)
	}
}

func TestAClockWaitsForEachHost(t *testing.T) {
	r := newClockRig(t, 0)
	r.lines("a", 1000, 2000, 3000)
	r.want(0, 0)
	r.lines("b", 1000, 1500)
	r.want(1499, 1499)
	r.lines("b", 4000)
	r.want(2999, 2999)

	for range 4 { // until a has been silent for long enough
		r.wait(10*time.Second, true)
		r.lines("b", 4000)
	}
	r.want(3999, 3999)
}

func TestWhatIsHeldUpIsNotIdle(t *testing.T) {
	r := newClockRig(t, 5*time.Second)
	r.lines("a", 1000, 1001)
	r.lines("b", 1000, 1001)
	r.wait(time.Hour, false)
	r.wait(2*time.Second, true)
	r.want(1000, 1000)
	r.lines("a", 1002)
	r.lines("b", 1002)
	r.wait(time.Minute, true)
	r.want(1059, 1061)
}

func TestTimePassingIsCommittedOnlyWhenATimerWaitsForIt(t *testing.T) {
	r := newClockRig(t, 5*time.Second)
	r.lines("a", 1000, 1001)
	r.lines("b", 1000, 1001)
	for r.request.body != nil {
		r.send(&wire.Committed{Number: r.body.(*holder).number})
		r.time = r.time.Add(time.Second)
		r.send(wire.Tick{})
	}
	for range 100 {
		r.time = r.time.Add(clockEvery)
		if r.send(wire.Tick{}); len(all[*wire.Lull](r.rig)) > 0 {
			r.send(&wire.Lull{})
		}
		none[*wire.Commit](r.rig)
	}
	if !r.body.(*holder).role.wake().IsZero() {
		t.Error("an idle clock wants ticks")
	}
	r.send(&wire.Want{Time: 1_000_000, Sender: 1})
	if one[*wire.Commit](r.rig); r.body.(*holder).announced.At() < 1_000_000 {
		t.Error("the watermark that is wanted has not been sent")
	}
}
