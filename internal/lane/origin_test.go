package lane

import (
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// However its log is cut into blocks, and wherever it is acknowledged, an origin
// keeps and sends each record once, under its own offset.
func TestBlocksDoNotShowInALane(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		s := newSender(t, "in:file out:sink<in", "in@a out@b", Limits{Batch: rapid.IntRange(20<<10, 1<<20).Draw(r, "batch"), Outbox: 1 << 30})
		var sent uint64
		holds := func(records []record.Record, from, to uint64) {
			misplaced := func(r record.Record) bool {
				from++
				return r.Offset != from-1 || string(r.Data) != strconv.FormatUint(r.Offset, 10)
			}
			if slices.ContainsFunc(records, misplaced) || from != to {
				r.Fatalf("the records before %d go wrong at %d", to, from)
			}
		}
		for range 6 {
			records := make([]record.Record, rapid.SampledFrom([]int{0, 1, minBlock - 1, minBlock, maxBlock - 1}).Draw(r, "chunk"))
			for n := range records {
				records[n].Data = strconv.AppendUint(nil, s.origin.Next()+uint64(n), 10)
			}
			s.origin.Extend(records)
			s.origin.Release(rapid.Uint64Range(sent, s.origin.Next()).Draw(r, "released"))
			for _, b := range plantest.Bodies[Batch](s.wait(0)) {
				holds(b.Records, sent, b.Header.To)
				sent = b.Header.To
			}
			s.Ack("b", &wire.Ack{Lane: "in/0", Sender: 2, Offset: rapid.Uint64Range(0, sent).Draw(r, "acknowledged")})
			s.Pump(s.now)

			kept := s.origin.Since(0)
			holds(kept, s.origin.Floor(), s.origin.Next())
			if sent != s.origin.released || s.Bytes() != record.Size(kept) || s.origin.Kept() != len(kept) {
				r.Fatalf("sent %d of %d, and counts %d records and %d bytes for %d and %d",
					sent, s.origin.released, s.origin.Kept(), s.Bytes(), len(kept), record.Size(kept))
			}
		}
	})
}
