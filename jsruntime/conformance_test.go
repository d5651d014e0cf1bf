package jsruntime

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A conformanceCase is described in testdata/conformance/README.md.
type conformanceCase struct {
	Name, Code, Params, TZ string
	Skip, Source           bool
	Resume                 string
	Calls                  []conformanceCall
	Out, Logs, State       []string
	Failure                string
}

type conformanceCall struct{ Hook, Key, Record string }

// UnmarshalYAML takes a bare string for a record.
func (c *conformanceCall) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return node.Decode(&c.Record)
	}
	type fields conformanceCall
	return node.Decode((*fields)(c))
}

// An outcome is what a case is compared with.
type outcome struct {
	out, logs, state []string
	failure          string
}

func TestConformance(t *testing.T) {
	files, _ := filepath.Glob("testdata/conformance/*.yaml")
	if len(files) == 0 {
		t.Fatal("found no cases")
	}
	for _, file := range files {
		for _, c := range readCases(t, file) {
			onEachEngine(t, filepath.Base(file)+"/"+c.Name, c.Code, func(t *testing.T, config setup) {
				c := c
				if config.onNode { // which has these globals only from some version on
					c.Out = slices.Clone(c.Out)
					for i := range c.Out {
						c.Out[i] = strings.NewReplacer(" Float16Array ", " …", " Iterator ", " …").Replace(c.Out[i])
					}
				}
				config.Params, config.TZ, config.SkipErrors = []byte(c.Params), c.TZ, c.Skip
				if c.Source {
					c.check(t, "source", c.runSource(t, config))
					return
				}
				script := start(t, config)
				for _, size := range []int{len(c.Calls), 1, 2} {
					c.check(t, fmt.Sprint("in batches of ", size), c.runJobs(t, script, size))
				}
			})
		}
	}
}

func readCases(t *testing.T, path string) (cases []conformanceCase) {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	decoder := yaml.NewDecoder(file)
	decoder.KnownFields(true)
	if err := decoder.Decode(&cases); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return cases
}

func (c conformanceCase) check(t *testing.T, how string, got outcome) {
	t.Helper()
	expect(t, how+", records", got.out, c.Out...)
	expect(t, how+", failure", []string{got.failure}, c.Failure)
	if c.Logs != nil {
		expect(t, how+", logs", got.logs, c.Logs...)
	}
	if c.State != nil {
		expect(t, how+", state", got.state, c.State...)
	}
}

func (c conformanceCase) runJobs(t *testing.T, script *Script, size int) (got outcome) {
	hooks := map[string]work.Hook{"": work.OnRecord, "timer": work.OnTimer, "finish": work.OnFinish}
	keys := make(map[string]work.KeyState)
	for calls := c.Calls; len(calls) > 0 && got.failure == ""; {
		job := work.Job{Hook: hooks[calls[0].Hook]}
		for ; len(calls) > 0 && len(job.Calls) < size && hooks[calls[0].Hook] == job.Hook; calls = calls[1:] {
			call := work.Call{Record: record.Record{Time: 1000}}
			if job.Hook == work.OnRecord {
				call.Data, call.Input, call.Meta = []byte(calls[0].Record), "in", `{"path":"in.csv"}`
			}
			if key := calls[0].Key; key != "" {
				if call.Key = slices.IndexFunc(job.Keys, func(k work.KeyState) bool { return k.Key == key }); call.Key < 0 {
					call.Key = len(job.Keys)
					job.Keys = append(job.Keys, work.KeyState{Key: key, State: keys[key].State, Timer: keys[key].Timer})
				}
			}
			job.Calls = append(job.Calls, call)
		}
		result := run(t, script, job)
		if (result.Done < len(job.Calls)) != (result.Failure != "") {
			t.Errorf("%d of %d calls were done, with failure %q", result.Done, len(job.Calls), result.Failure)
		}
		got.out, got.logs = append(got.out, outputLines(result.Outputs)...), append(got.logs, logLines(result.Logs)...)
		got.failure = result.Failure
		for _, k := range result.Keys {
			keys[k.Key] = k
		}
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if keys[key].State != nil {
			got.state = append(got.state, key+": "+string(keys[key].State))
		}
		if keys[key].Timer != 0 {
			got.state = append(got.state, key+": timer")
		}
	}
	return got
}

func (c conformanceCase) runSource(t *testing.T, config setup) (got outcome) {
	source := open(t, config, append([]byte{checkpointVersion, 0}, c.Resume...))
	for {
		chunk, err := source.Read(t.Context(), 100)
		if err != nil {
			if errors.Is(err, io.EOF) {
				// The last record may have left before its turn ended, and then no chunk has the last state.
				got.state = []string{string(source.state)}
			} else {
				got.failure = err.Error()
			}
			return got
		}
		for _, r := range chunk.Records {
			got.out = append(got.out, line(r.Port, r.Data))
		}
		got.logs, got.state = append(got.logs, logLines(chunk.Logs)...), []string{string(chunk.Checkpoint[2:])}
	}
}

func open(t *testing.T, config setup, checkpoint []byte) *ScriptSource {
	t.Helper()
	source, err := config.pool.NewSource(t.Context(), config.Config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = source.Close() })
	if _, err := source.Open(checkpoint); err != nil {
		t.Fatal(err)
	}
	return source
}
