package lane

import (
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestUnpackRefusesWhatNoInstanceSends(t *testing.T) {
	for want, spoil := range map[string]func(*wire.Batch){
		"":                  func(*wire.Batch) {},
		"outside its range": func(b *wire.Batch) { b.Floor = 1 },
		"numbers are out":   func(b *wire.Batch) { b.Epoch = 1 << 53 },
		"expected":          func(b *wire.Batch) { b.Records.Data[0] = '{' },
		"one line":          func(b *wire.Batch) { b.Records.Data[1] = '\n' },
		"bytes follow":      func(b *wire.Batch) { b.Records.Data = append(b.Records.Data, ' ') },
		"its time":          func(b *wire.Batch) { b.Records.Times[0] = -1 << 53 },
		"its meta":          func(b *wire.Batch) { b.Records.Texts[1] = "[]" },
	} {
		b := &wire.Batch{To: 1, Records: wire.Pack([]record.Record{{Data: []byte("[ ]"), Meta: "{}"}})}
		spoil(b)
		if _, err := Unpack(b); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSpansStayFewWhateverIsAdded(t *testing.T) {
	var s Spans
	for n := range uint64(2 * maxSpans) {
		s.Add(2*n, 2*n+1)
	}
	if len(s) != maxSpans || !s.Covers(0, 1) || s.Covers(4*maxSpans-3, 4*maxSpans-2) {
		t.Errorf("there are %d", len(s))
	}
}
