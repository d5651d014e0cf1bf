package supervise

import (
	"math"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestTheLastHourIsRecordedWithoutATimer(t *testing.T) {
	d, start := newDesk(t, "in@a s@a out@a", plantest.Peers("a")), time.Unix(1, 0)
	ask := func(since time.Duration) *wire.Reply {
		read := &wire.Command{Verb: &wire.Command_ReadSeries_{ReadSeries: &wire.Command_ReadSeries{}}}
		return plantest.Bodies[*wire.Reply](d.Step(start.Add(since), wire.Address{Peer: "a"}, ledger.Query{Command: read}))[0]
	}
	const every = 300 * time.Millisecond // which does not divide a step
	for n := range uint64(100) {
		since := time.Duration(n) * every
		for id, r := range []*wire.Report{
			{Meter: &wire.Meter{Emitted: 30 * n}},
			{Meter: &wire.Meter{Emitted: 15 * n, Handled: 30 * n}},
			{Meter: &wire.Meter{Handled: 15 * n}, LatenciesUs: []int64{2000, 2000, 9000}},
		} {
			r.Instance, r.Number, r.Ready, r.Meter.UptimeUs = uint64(id+1), n+1, true, since.Microseconds()
			d.Step(start.Add(since), wire.Address{Peer: "a"}, r)
		}
	}

	reply := ask(30 * time.Second)
	if len(reply.Series) != 5 {
		t.Fatalf("30 s have the points %v", reply.Series)
	}
	for _, p := range reply.Series[1:] {
		if math.Abs(p.In-100) > 0.01 || math.Abs(p.Out-50) > 0.01 || p.Latency.GetMedianUs() != 2000 || p.Latency.GetP99Us() != 9000 || p.Utility == nil {
			t.Errorf("got %v, want 100 and 50 a second, in 2 and 9 ms", p)
		}
	}
	if s := reply.Status; s.Latency.GetSamples() != 297 || s.Operators[2].Latency == nil || s.Operators[1].Latency != nil {
		t.Errorf("the status is %v", s)
	}

	reply = ask(100 * time.Hour)
	if first := reply.Series[0]; len(reply.Series) < maxPoints-2 || len(d.recorder.points) > maxPoints || first.In != 0 || first.Halted || reply.Status.Latency != nil {
		t.Errorf("after days of silence it has %d points, from %v on, and the latency %v", len(reply.Series), first, reply.Status.Latency)
	}
}

func TestAnExplanationSaysWhereAnOperatorMayBeMoved(t *testing.T) {
	peers := plantest.Peers("a", "b", "c")
	peers[2].Alive = false
	d := newDesk(t, "in@a s@a out@a", peers)
	for _, op := range d.command("a", &wire.Command{Verb: &wire.Command_Explain_{Explain: &wire.Command_Explain{}}}).Explanation.Operators {
		for _, p := range op.Peers {
			if want := p.Peer == "a" || p.Peer == "b" && op.Name == "s"; p.Eligible != want {
				t.Errorf("%s on %s: eligible is %v", op.Name, p.Peer, p.Eligible)
			}
		}
	}
}
