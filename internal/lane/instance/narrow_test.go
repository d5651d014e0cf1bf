package instance

import (
	"slices"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestATapOnAFileSeesOnlyWholeRecords(t *testing.T) {
	r := newRig(t, plantest.Queried(t, "SELECT a FROM f", nil), "f@a q@a out@a", 1, DefaultLimits)
	r.takeOver(false)
	r.send(Opened{})
	read := func(narrow bool, next ...string) {
		t.Helper()
		r.send(work.Chunk{Records: []record.Record{{Data: []byte(`{"a":1}`)}}, Narrow: narrow})
		if got := one[Read](r).Fields; !slices.Equal(got, next) {
			t.Fatalf("it asks for the fields %v, and not %v", got, next)
		}
	}
	if first := one[Read](r); first.Fields != nil {
		t.Errorf("it first asks for only %v", first.Fields)
	}
	read(false, "a")
	r.send(&wire.Tap{Budget: 1000})
	read(true)
	none[*wire.Sample](r)
	read(false)
	one[*wire.Sample](r)
	r.time = r.time.Add(2 * tapLease)
	read(false, "a")
}
