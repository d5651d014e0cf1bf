package child

import (
	"errors"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/nodejs"
)

func TestAWorkerOnNodeThatHangsBetweenCallsIsEnded(t *testing.T) {
	node, err := nodejs.Find(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	// The worker reads a job with Float64Array.from.
	const code = "//wlsp2p-bundle 1\nvar wlsp2pOperator = { default() { Float64Array.from = () => { for (;;); } } }\n" +
		"//# sourceMappingURL=data:application/json;base64,"
	p, err := NewPool(Node{node}, 0).Script(&frame.Load{Code: []byte(code), Timeout: time.Minute}).Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	run := func() error {
		p.Send(&frame.Job{Job: work.Job{Calls: []work.Call{{Record: record.Record{Data: []byte("1")}}}}})
		_, err := p.Receive(t.Context())
		return err
	}
	if err := run(); err != nil {
		t.Fatal(err)
	}
	p.tick = time.Millisecond
	if death, died := errors.AsType[*Death](run()); !died || !death.Killed {
		t.Errorf("it ends with %v", death)
	}
}
