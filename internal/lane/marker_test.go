package lane

import (
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestMarkersStayFewAndSpanAnOutage(t *testing.T) {
	var ms Markers
	for n := range uint64(10_000) {
		ms.Add(&wire.Marker{ReadUs: int64(n)}, 10*n, 10*n+5)
	}
	if len(ms) > maxMarkers || ms.Within(4, 5) == nil || ms.Within(5, 10) != nil || ms.Within(99_990, 100_000).GetReadUs() != 9999 {
		t.Errorf("%d are kept, from %v to %v", len(ms), ms[0], ms[len(ms)-1])
	}
	if ms.Trim(99_994); len(ms) != 1 {
		t.Errorf("%d are left", len(ms))
	}
}
