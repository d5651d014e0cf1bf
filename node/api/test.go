package api

import (
	"context"
	"encoding/json"
	"net/http"
	"time"
)

// A Tester runs drafts on sample records.
type Tester interface {
	// TestDraft runs a draft's operators in virtual time. It opens no connector, and deploys nothing.
	TestDraft(ctx context.Context, t DraftTest) (TestResult, error)
	// Record is Tail, with all that a test needs to give the same records.
	Record(ctx context.Context, name, operator string, emit func(Recording) error) error
}

// A Recording is some of an operator's output. The first is empty, and says that the tap is in place.
type Recording struct {
	Steps   []TestStep `json:"steps,omitempty"`
	Skipped uint64     `json:"skipped,omitempty"`
}

// A DraftTest is a draft with sample records.
type DraftTest struct {
	Draft Draft                 `json:"draft"`
	Given map[string][]TestStep `json:"given"`         // by operator: what it emits, in place of its own work
	End   bool                  `json:"end,omitempty"` // afterwards every source ends, so that open windows close
}

// A TestStep is one of a record, a wait and the end of an input.
type TestStep struct {
	Record json.RawMessage `json:"record,omitempty"`
	Topic  string          `json:"topic,omitempty"`
	Meta   json.RawMessage `json:"meta,omitempty"` // an object: what else its source knew
	Time   string          `json:"time,omitempty"` // when it arrives

	Wait string `json:"wait,omitempty"` // such as 10m
	End  bool   `json:"end,omitempty"`
}

// A TestResult is what a draft has made of sample records.
type TestResult struct {
	Problems []Problem `json:"problems"` // if there are any, nothing was run

	// Outputs has each operator by its name, and each side output with records as OPERATOR.PORT. A sink has what it gets.
	Outputs map[string][]TestOutput `json:"outputs"`
	Failure *TestFailure            `json:"failure,omitempty"`
	Logs    []LogLine               `json:"logs"`
}

// A TestOutput is a record that an operator has emitted.
type TestOutput struct {
	Record json.RawMessage `json:"record"`
	Time   time.Time       `json:"time"` // on the virtual clock
}

// A TestFailure is why a test's topology has failed.
type TestFailure struct {
	Operator string `json:"operator"`
	Text     string `json:"text"`
}

func testRoutes(t Tester) []route {
	return []route{
		{"testDraft", "POST " + prefix + "/drafts/test", Admin, "Run the text of a topology on sample records, in virtual time",
			exchange(func(r *http.Request, body DraftTest) (TestResult, error) { return t.TestDraft(r.Context(), body) })},
		{"record", "GET " + prefix + "/topologies/{name}/operators/{op}/steps", Admin, "Follow an operator's output, as the steps of a test",
			lines(func(r *http.Request, emit func(Recording) error) error {
				return t.Record(r.Context(), r.PathValue("name"), r.PathValue("op"), emit)
			})},
	}
}

// TestDraft implements Tester.
func (c *Client) TestDraft(ctx context.Context, t DraftTest) (TestResult, error) {
	return call[TestResult](ctx, c, http.MethodPost, "/drafts/test", t)
}

// Record implements Tester.
func (c *Client) Record(ctx context.Context, name, operator string, emit func(Recording) error) error {
	return follow(ctx, c, operatorPath(name, operator)+"/steps", emit)
}
