package node

import (
	"errors"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestAnAnswerToAnEarlierTryIsHeard(t *testing.T) {
	s := startNode(t, "home", nil, "").actors
	askers := make(chan wire.Address, 2)
	slow := s.NewClient("slow", func(from wire.Address, _ any) any {
		askers <- from
		return nil
	})
	defer slow.Close()
	a := newAsker[string](s)
	defer a.Close()

	if answer, err := a.ask(t.Context(), 0, "first", s.Self("slow")); !errors.Is(err, errNoAnswer) {
		t.Fatalf("got %q, %v before any answer", answer, err)
	}
	slow.Send(<-askers, "late")
	if answer, err := a.ask(t.Context(), time.Minute, "second", s.Self("slow")); answer != "late" {
		t.Errorf("got %q, %v", answer, err)
	}
}
