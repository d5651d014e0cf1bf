package edit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/harness"
)

// testIn is how long a daemon spends on one test.
const testIn = 30 * time.Second

// TestDraft implements api.Tester.
func (e *Editor) TestDraft(ctx context.Context, test api.DraftTest) (api.TestResult, error) {
	d, err := e.prepare(ctx, test.Draft, false)
	answer := api.TestResult{Problems: d.Problems, Outputs: map[string][]api.TestOutput{}, Logs: []api.LogLine{}}
	switch {
	case err != nil || len(d.Problems) > 0:
		return answer, err
	case e.Harness.Workers == nil:
		return answer, api.Errorf(http.StatusConflict, "tests run on goja, and this daemon's program does not call node.ServeWorker")
	}
	scenario := harness.Scenario{End: test.End}
	for _, operator := range slices.Sorted(maps.Keys(test.Given)) {
		scenario.Given = append(scenario.Given, harness.Given{Operator: operator, Steps: test.Given[operator]})
	}
	ctx, cancel := context.WithTimeoutCause(ctx, testIn, fmt.Errorf("%w: it takes more than %v; give fewer records, or use `wlsp2p test`", harness.ErrLimit, testIn))
	defer cancel()
	result, err := e.Harness.Run(ctx, d.deployment, scenario)
	if _, mistaken := errors.AsType[*harness.Mistake](err); mistaken || errors.Is(err, harness.ErrLimit) {
		return answer, api.Errorf(http.StatusBadRequest, "%v", err)
	}
	for name, outputs := range result.Outputs {
		answer.Outputs[name] = make([]api.TestOutput, len(outputs))
		for n, o := range outputs {
			answer.Outputs[name][n] = o.TestOutput
		}
	}
	answer.Failure, answer.Logs = result.Failure, result.Logs
	return answer, err
}
