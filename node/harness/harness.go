// Package harness runs a topology on given records, in virtual time.
//
// It drives the parts that a daemon does: the instances' step functions, a ledger, and the runners
// of scripts and query steps. It stands in only for what lies around those: the connectors, the
// supervisor, the network and the clock. One thing happens at a time, so a run can be repeated.
//
// It is for the daemon and the commands. Other programs call node.Test.
package harness

import (
	"context"
	"errors"
	"fmt"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/jsruntime"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// A Harness runs scenarios. Its methods may be called concurrently.
type Harness struct {
	Workers    *jsruntime.Pool // on goja, whose clock can be set
	Connectors *connector.Registry
	Memory     int // bytes of output in all, and of state for each operator
}

// A Scenario is what happens to a topology.
type Scenario struct {
	Given []Given // of two records that are due at once, that of the earlier one comes first
	End   bool    // afterwards every source ends
}

// Given is what an operator emits, in place of its own work.
type Given struct {
	Operator string
	Steps    []api.TestStep
}

// A Result is what a topology has made of a scenario.
type Result struct {
	// Outputs has each operator by its name, and each side output with records as OPERATOR.PORT.
	Outputs map[string][]Output
	Failure *api.TestFailure // which has ended the run early
	Logs    []api.LogLine
}

// An Output is a record that an operator has emitted, or that a sink has got.
type Output struct {
	api.TestOutput
	// Strand is the same for the records that a mesh gives in this order too, as it does those of one
	// key or one source. It is empty if a mesh might give the record before or after any other of its time.
	Strand string
}

// A Mistake is an error in a scenario.
type Mistake struct {
	Operator string
	Step     int // from 1; 0 for the operator as a whole
	Message  string
}

func (m *Mistake) Error() string {
	if m.Step == 0 {
		return "given: " + m.Message
	}
	return fmt.Sprintf("given: step %d of %s: %s", m.Step, m.Operator, m.Message)
}

// ErrLimit is in the error of a run that has passed one.
var ErrLimit = errors.New("the test has passed a limit")

// Run runs a scenario from empty state. What the topology does wrong is in the result.
func (h Harness) Run(ctx context.Context, d api.Deployment, s Scenario) (Result, error) {
	t, err := topology.Decode(d.Description)
	if err != nil {
		return Result{}, err
	}
	g, err := plan.Compile(t)
	if err != nil {
		return Result{}, err
	}
	line, err := h.newTimeline(ctx, g, d.Bundles, s)
	if err != nil {
		return Result{}, err
	}
	replaceGiven(g, s.Given)
	m, err := h.start(ctx, t, d.Bundles, line.start)
	if err != nil {
		return Result{}, err
	}
	defer m.close()
	for _, e := range line.events {
		if m.advance(e.at); m.halted() {
			break
		}
		m.feed(e)
	}
	return m.Result, m.err
}
