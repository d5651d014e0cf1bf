package testfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/harness"
)

// An Outcome is how a case has fared. Its JSON is what `wlsp2p test --json` prints.
type Outcome struct {
	File     string        `json:"file"`
	Line     int           `json:"line"`
	Name     string        `json:"name"`
	Passed   bool          `json:"passed"`
	Failures []string      `json:"failures,omitempty"` // each may have several lines
	Notes    []string      `json:"notes,omitempty"`    // records that were refused or late, of which the case says nothing
	Logs     []api.LogLine `json:"logs,omitempty"`
}

// Run runs one of f's cases on its topology, which was bundled into d. An error is a mistake in the case, or the end of ctx.
func (f *File) Run(ctx context.Context, h harness.Harness, d api.Deployment, c Case) (Outcome, error) {
	o := Outcome{File: f.Path, Line: c.Line, Name: c.Name}
	t, err := topology.Decode(d.Description)
	if err != nil {
		return o, err
	}
	for _, e := range c.Expect {
		if err := checkOutput(t, d, e.Output); err != nil {
			return o, f.errorf(e.Line, "expect: %v", err)
		}
	}
	result, err := h.Run(ctx, d, c.Scenario)
	switch mistake, ok := errors.AsType[*harness.Mistake](err); {
	case ok && c.lines[mistake.Operator] != nil:
		return o, f.errorf(c.lines[mistake.Operator][mistake.Step], "%s", mistake.Message)
	case ok:
		return o, f.errorf(c.Line, "%s", mistake.Message)
	case errors.Is(err, harness.ErrLimit):
		o.Failures = []string{err.Error()}
	case err != nil:
		return o, err
	case result.Failure != nil:
		o.Failures = []string{"the topology failed: " + result.Failure.Text}
	default:
		for _, e := range c.Expect {
			if difference := compare(e.Records, result.Outputs[e.Output], c.Ignore); difference != "" {
				o.Failures = append(o.Failures, fmt.Sprintf("%s (line %d): %s", e.Output, e.Line, difference))
			}
		}
	}
	o.Passed, o.Notes, o.Logs = o.Failures == nil, unheeded(t, c, result), result.Logs
	return o, nil
}

// checkOutput refuses a name that could never have records, which `[]` would match whatever happened.
func checkOutput(t *topology.Topology, d api.Deployment, output string) error {
	var names []string
	for _, op := range t.Operators {
		if op.Of == "" {
			names = append(names, op.Name)
		}
	}
	name, port, _ := strings.Cut(output, ".")
	switch op := t.Operator(name); {
	case slices.Contains(names, output):
	case !slices.Contains(names, name):
		return fmt.Errorf("there is no operator %q; %s", name, suggest.Remedy(name, names))
	case op.Sink != nil:
		return fmt.Errorf("%q is a sink, which in a test refuses nothing and has no side output", name)
	case port == "", port != record.ErrorsPort && port != record.LatePort && (op.Script == nil || op.Query != ""):
		return fmt.Errorf("%q has no side output %q; it has `errors` and `late`", name, port)
	case port != record.ErrorsPort && port != record.LatePort && !isRead(t, name, port) && !bytes.Contains(d.Bundles[op.Script.Hash], []byte(port)):
		return fmt.Errorf("nothing reads the side output %q of %q, and its script does not name it; check its spelling", port, name)
	}
	return nil
}

func isRead(t *topology.Topology, name, port string) bool {
	return slices.ContainsFunc(t.Operators, func(op *topology.Operator) bool {
		return slices.Contains(op.From, topology.Input{Operator: name, Port: port})
	})
}

// unheeded describes the records that went astray, unless the case or the topology looks at them.
func unheeded(t *topology.Topology, c Case, result harness.Result) (notes []string) {
	for _, output := range slices.Sorted(maps.Keys(result.Outputs)) {
		name, port, _ := strings.Cut(output, ".")
		records := result.Outputs[output]
		if len(records) == 0 || slices.ContainsFunc(c.Expect, func(e Expectation) bool { return e.Output == output }) || isRead(t, name, port) {
			continue
		}
		switch count := english.Plural(len(records), "record", ""); {
		case port == record.ErrorsPort:
			notes = append(notes, fmt.Sprintf("%s has %s, such as: %s", output, count, record.Cause(records[0].Record)))
		case port == record.LatePort && t.Operator(name).Query != "":
			notes = append(notes, fmt.Sprintf("%s has %s, such as: %s", output, count, record.Excerpt(records[0].Record)))
		}
	}
	return notes
}
