package query_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// Any text is either refused at a place in it, or compiles to steps that load.
func FuzzCompile(f *testing.F) {
	for _, c := range faults {
		f.Add(c.text[:min(len(c.text), 200)])
	}
	for _, lines := range scenarios(f) {
		text, _ := splitScenario(lines)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		env := env
		env.KeepLate = len(text)%2 == 0
		graph, err := query.Compile(text, env)
		if err != nil {
			if fault, ok := errors.AsType[*query.Error](err); !ok || fault.Line < 1 || fault.Line > strings.Count(text, "\n")+1 || fault.Column < 1 {
				t.Fatalf("%#v", err)
			}
			return
		}
		for _, part := range graph.Parts {
			if part.Step != nil && (part.Step.Check() != nil || part.Step.String() == "") {
				t.Fatalf("%s (%v): %v", part.Name, part.Step, part.Step.Check())
			}
		}
		for stream, need := range graph.Needs {
			if !need.Covers(need) {
				t.Fatalf("the need of %s does not cover itself: %v", stream, need)
			}
		}
	})
}

// Any query runs to its end on any records, and writes only valid ones.
func FuzzRun(f *testing.F) {
	for _, lines := range scenarios(f) {
		text, script := splitScenario(lines)
		var records []string
		for _, line := range script {
			if input := inputLine.FindStringSubmatch(line); input != nil {
				records = append(records, input[3])
			}
		}
		f.Add(text, strings.Join(records[:min(len(records), 4)], "\n"))
	}
	for _, example := range reference(f, "`([^`]+)` → ") {
		f.Add("SELECT "+example[1]+", a FROM s", `{"a":1}`)
	}
	f.Fuzz(func(t *testing.T, text, records string) {
		names, _ := query.Streams(text)
		if _, err := query.Compile(text, env); err != nil || strings.Count(records, "\n") > 4 {
			return
		}
		d := newDriver(t, text, env, uint64(len(records)))
		d.tolerant = true
		for n, data := range strings.Split(records, "\n") {
			for _, name := range names {
				if record.Validate([]byte(data)) == nil {
					d.feed(name, data, int64(len(data)*n*700-5000))
				}
			}
		}
		d.finish()
	})
}
