package control_test

import (
	"errors"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/actors/operator/runner"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/node/internal/daemon"
	"github.com/wlsp2p/wlsp2p/p2p"
)

func TestAnAnswerToAnEarlierTryIsHeard(t *testing.T) {
	d, err := daemon.Start(t.Context(), daemon.Config{Mesh: p2p.Config{Dir: t.TempDir(), Listen: "127.0.0.1"}, Runners: runner.Config{Scratch: true}})
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	s := d.Control.Actors
	senders := make(chan wire.Address, 2)
	slow := s.NewClient("slow", func(from wire.Address, _ any) any {
		senders <- from
		return nil
	})
	defer slow.Close()
	a := control.NewRequester[string](s)
	defer a.Close()

	if answer, err := a.Ask(t.Context(), 0, "first", s.Self("slow")); !errors.Is(err, control.ErrNoAnswer) {
		t.Fatalf("got %q, %v before any answer", answer, err)
	}
	slow.Send(<-senders, "late")
	if answer, err := a.Ask(t.Context(), time.Minute, "second", s.Self("slow")); answer != "late" {
		t.Errorf("got %q, %v", answer, err)
	}
}
