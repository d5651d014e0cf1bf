package instance

import (
	"bytes"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestOnlyWhatTheLedgerHasIsEvicted(t *testing.T) {
	s := newKeyStore(0)
	s.load([]*wire.KeyState{{Key: "1", State: []byte("1"), TimerMs: 7}, {Key: "2", State: []byte("2")}})
	s.change(work.KeyState{Key: "2"})
	s.flush()
	s.change(work.KeyState{Key: "3", Timer: 9})
	if s.evict(0); s.knows("1") || !s.knows("2") || !s.knows("3") {
		t.Fatalf("it holds %v", s.entries)
	}
	if due := s.due(9, 10); len(due) > 0 || !s.coldBy(7) || s.coldBy(6) {
		t.Errorf("%v is due before a timer that only the ledger has", due)
	}
	s.confirm()
	if s.evict(0); s.knows("2") || !s.knows("3") {
		t.Errorf("it holds %v", s.entries)
	}
}

func TestACommitIsAsLargeAsTheChange(t *testing.T) {
	s, state := newKeyStore(DefaultLimits.Patch), bytes.Repeat([]byte("a large state "), 10_000)
	s.load([]*wire.KeyState{{Key: "1", State: state}})
	s.change(work.KeyState{Key: "1", State: append([]byte("now "), state...)})
	s.change(work.KeyState{Key: "1", State: append([]byte("now with more: "), state...)})
	if k := s.flush()[0]; len(k.State) > 0 || len(k.Patch) > 30 {
		t.Errorf("the commit has %d bytes of state and %d of patch", len(k.State), len(k.Patch))
	}
}
