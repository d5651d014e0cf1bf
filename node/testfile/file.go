// Package testfile reads the cases in a NAME.test.yaml, runs them in a harness, and says how
// their outputs differ from what they expect.
//
// It is for the commands. Other programs call node.Test.
package testfile

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/harness"
)

// A File is the tests of one topology.
type File struct {
	Path     string
	Topology string // the path of its file
	Cases    []Case
}

// A Case is a scenario with what it should give.
type Case struct {
	Name string
	Line int
	Set  map[string]string // values for vars
	harness.Scenario
	Expect []Expectation
	Ignore []string // fields that are not compared

	lines map[string][]int // by given operator: its own, and then those of its steps
}

// An Expectation is all that an output should have.
type Expectation struct {
	Output  string // OPERATOR or OPERATOR.PORT
	Line    int
	Records []json.RawMessage
}

// Stem returns the path of a test file without its ending, and whether it is named as one.
func Stem(path string) (string, bool) {
	if stem, ok := strings.CutSuffix(path, ".test.yml"); ok {
		return stem, true
	}
	return strings.CutSuffix(path, ".test.yaml")
}

const listCases = "list the cases under `cases:`"

// Read reads a test file. Every error names the file, and a line if it has one.
func Read(path string) (*File, error) {
	f := &File{Path: path}
	stem, ok := Stem(path)
	if !ok {
		return nil, f.errorf(0, "the tests of NAME.yaml go in NAME.test.yaml")
	}
	err := topology.ReadFile(path, "test", listCases, func(v topology.Value) {
		v.Mapping(map[string]func(topology.Value){"cases": func(v topology.Value) {
			for item := range v.Items("case", "a list, with a - before each case") {
				f.Cases = append(f.Cases, readCase(item, len(f.Cases)+1))
			}
		}})
	})
	if err != nil {
		return nil, err
	}
	if len(f.Cases) == 0 {
		return nil, f.errorf(1, "there is no case; %s", listCases)
	}
	for _, ending := range []string{".yaml", ".yml", ".json"} {
		if _, err := os.Stat(stem + ending); err == nil {
			f.Topology = stem + ending
			return f, nil
		}
	}
	return nil, f.errorf(0, "it tests %s.yaml, and there is no such file", stem)
}

func (f *File) errorf(line int, format string, args ...any) error {
	return &topology.Error{File: f.Path, Line: line, Message: fmt.Sprintf(format, args...)}
}

func readCase(v topology.Value, number int) Case {
	c := Case{Name: fmt.Sprint("case ", number), Line: v.Line(), Set: map[string]string{}, lines: map[string][]int{}}
	v.Mapping(map[string]func(topology.Value){
		"name":   func(v topology.Value) { c.Name = v.Scalar() },
		"ignore": func(v topology.Value) { c.Ignore = v.Texts() },
		"set": func(v topology.Value) {
			for name, value := range v.Entries() {
				c.Set[name] = value.Scalar()
			}
		},
		"given": func(v topology.Value) {
			for operator, steps := range v.Entries() {
				given, lines := harness.Given{Operator: operator}, []int{steps.Line()}
				for step := range steps.Items("step", "a list of steps, such as [{record: {t: 21}}, {wait: 1m}]") {
					given.Steps, lines = append(given.Steps, readStep(step)), append(lines, step.Line())
				}
				c.Given, c.lines[operator] = append(c.Given, given), lines
			}
		},
		"expect": func(v topology.Value) {
			for output, records := range v.Entries() {
				e := Expectation{Output: output, Line: records.Line()}
				for r := range records.Items("a record", "a list of records, or [] for none") {
					e.Records = append(e.Records, r.JSON())
				}
				c.Expect = append(c.Expect, e)
			}
		},
	})
	if v.IsMapping() && len(c.Expect) == 0 {
		v.Report(fmt.Errorf("%q expects nothing, and so cannot fail; put an operator and its records under `expect:`", c.Name))
	}
	return c
}

func readStep(v topology.Value) (s api.TestStep) {
	if !v.Has("record") && !v.Has("wait") && !v.Has("end") {
		v.Mismatch("{record: …}, with the record inside; or {wait: 10m}; or {end: true}")
		return s
	}
	v.Mapping(map[string]func(topology.Value){
		"record": func(v topology.Value) { s.Record = v.JSON() },
		"topic":  func(v topology.Value) { s.Topic = v.Scalar() },
		"meta":   func(v topology.Value) { s.Meta = v.JSON() },
		"time":   func(v topology.Value) { s.Time = v.Scalar() },
		"wait":   func(v topology.Value) { s.Wait = v.Scalar() },
		"end":    func(v topology.Value) { s.End = v.Boolean() },
	})
	return s
}
