package instance

import (
	"fmt"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestCombinedRowsThatMustBeTakenInPartsAreAskedForAgain(t *testing.T) {
	// rows has a row for each of three keys, which stands for the offsets from one on.
	rows := func(from uint64, time int64, combined bool) lane.Batch {
		b := lane.Batch{Header: &wire.Batch{Lane: "f/0", Sender: 2, Hop: 1, From: from, To: from + 3, Combinable: combined, Watermark: &wire.Watermark{Known: true, Time: 1000}}}
		for key := range uint64(3) {
			r := record.Record{Offset: from + key, Time: time, Data: fmt.Appendf(nil, `{"$key":%d}`, key)}
			if combined {
				r.Offset, r.Data = from, fmt.Appendf(nil, `{"$rows":1,"$key":%d}`, key)
			}
			b.Records = append(b.Records, r)
		}
		return b
	}
	for name, c := range map[string]struct {
		state int // bytes for each key
		time  int64
		ran   *work.Result
	}{
		"large state": {state: 3000, time: 2000},
		"late":        {time: 500},
		"cut short":   {time: 2000, ran: &work.Result{Done: 1}},
		"a fault":     {time: 2000, ran: &work.Result{Done: 1, Failure: "no"}},
	} {
		t.Run(name, func(t *testing.T) {
			limits := DefaultLimits
			limits.Outbox = 1000
			top := plantest.Queried(t, "SELECT k, COUNT(*) AS n FROM f GROUP BY k WINDOW TUMBLING 1m", func(t *topology.Topology) { t.Operator("f").Time = &topology.Time{Field: "t"} })
			r := newRig(t, top, "f@a q:read@a q@a out@a", 3, limits)
			r.takeOver(false)
			r.send(rows(0, 2000, true))
			keys := one[Run](r).Job.Keys
			for n := range keys {
				keys[n].State = make([]byte, c.state)
			}
			r.send(Ran{Result: work.Result{Done: 3, Keys: keys}})
			r.send(&wire.Committed{Number: one[*wire.Commit](r).Number})

			if r.send(rows(3, c.time, true)); c.ran != nil {
				one[Run](r)
				r.send(Ran{Result: *c.ran})
			}
			none[Run](r)
			if gaps := one[*wire.Ack](r).Gaps; len(gaps) != 1 || gaps[1] != 3 {
				t.Fatalf("it asks for %v", gaps)
			}
			r.send(rows(3, c.time, false))
			if calls := one[Run](r).Job.Calls; calls[0].Offset != 3 {
				t.Errorf("it goes on with %v", calls)
			}
		})
	}
}
