// Package workload is a topology in whose output every fault shows, and the
// comparison that finds it.
//
//	numbers → split ┬→ left  ─┬→ totals → keyed
//	                ├→ right ─┘
//	                └→ ordered
//
// Split is a flat-map, left and right make a diamond, and totals keeps a digest
// of all that each key has seen, in order. Ordered and keyed are file sinks.
package workload

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Name is the name of the topology.
const Name = "work"

// Keys is how many keys the numbers have.
const Keys = 17

const (
	split = `export default function ({ n, key }, ctx) {
  for (let part = 0; part < n % 3; part++) ctx.emit({ key, n, part, version: ctx.params.version });
}`
	left   = `export default (r) => ({ ...r, side: 1 });`
	right  = `export default (r) => (r.n % 4 === 0 ? { ...r, side: 2 } : null);`
	totals = `export default function (r, ctx) {
  const s = (ctx.state ??= { count: 0, digest: 0 });
  s.count++;
  s.digest = (s.digest * 31 + r.n * 8 + r.part * 4 + r.side) % 1000000007;
  return { ...r, ...s };
}
export const finish = (ctx) => ({ key: ctx.key, ...ctx.state });`
)

// A Topology is a topology file, to be changed and saved.
type Topology struct {
	Name        string               `json:"name"`
	Guarantee   string               `json:"guarantee,omitempty"`
	Controller  string               `json:"controller,omitempty"`
	Weights     map[string]float64   `json:"weights,omitempty"`
	Priority    any                  `json:"priority,omitempty"`
	Utility     string               `json:"utility,omitempty"`
	Reconfigure map[string]string    `json:"reconfigure,omitempty"`
	Operators   map[string]*Operator `json:"operators"`

	Dir string `json:"-"` // holds it, its input and its output
}

// An Operator is one in a Topology.
type Operator struct {
	From       []string       `json:"from,omitempty"`
	Source     *File          `json:"source,omitempty"`
	Sink       *File          `json:"sink,omitempty"`
	Code       string         `json:"code,omitempty"`
	Query      string         `json:"query,omitempty"`
	Time       *Time          `json:"time,omitempty"`
	Table      bool           `json:"table,omitempty"`
	Params     map[string]any `json:"params,omitempty"`
	Key        string         `json:"key,omitempty"`
	Workers    int            `json:"workers,omitempty"`
	Partitions int            `json:"partitions,omitempty"`
	Browser    string         `json:"browser,omitempty"`
	Place      *Place         `json:"place,omitempty"`
}

// A Place constrains an operator's peers.
type Place struct {
	Allow []string `json:"allow,omitempty"`
}

// A File is a source or a sink.
type File struct {
	Type string `json:"type"`
	Path string `json:"path"`
	Rate int    `json:"rate,omitempty"` // records a second

	Append bool `json:"append,omitempty"`
}

// Sink returns an operator that writes the output of from to NAME.jsonl.
func Sink(name, from string) *Operator {
	return &Operator{From: []string{from}, Sink: &File{Type: "file", Path: name + ".jsonl"}}
}

// New writes so many numbers in dir, and returns the topology that reads them at a rate.
func New(dir string, numbers, rate int) (*Topology, error) {
	t := &Topology{Name: Name, Dir: dir, Operators: map[string]*Operator{
		"split":   {From: []string{"numbers"}, Code: split, Params: map[string]any{}},
		"left":    {From: []string{"split"}, Code: left},
		"right":   {From: []string{"split"}, Code: right},
		"totals":  {From: []string{"left", "right"}, Code: totals, Key: "key"},
		"ordered": Sink("ordered", "split"),
		"keyed":   Sink("keyed", "totals"),
	}}
	return t, t.addSource("numbers", numbers, rate, func(n int) string { return fmt.Sprintf(`{"key":%d,"n":%d}`, n%Keys, n) })
}

// AddIdleKeys gives totals so many more keys, at once, which then only take up room.
func (t *Topology) AddIdleKeys(keys int) error {
	t.Operators["totals"].From = append(t.Operators["totals"].From, "idle")
	return t.addSource("idle", keys, 0, func(n int) string { return fmt.Sprintf(`{"key":%d,"n":%d,"part":0,"side":0}`, Keys+n, n) })
}

func (t *Topology) addSource(name string, records, rate int, record func(n int) string) error {
	t.Operators[name] = &Operator{Source: &File{Type: "file", Path: name + ".jsonl", Rate: rate}}
	var text bytes.Buffer
	for n := range records {
		text.WriteString(record(n) + "\n")
	}
	if err := os.MkdirAll(t.Dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(t.Path(name), text.Bytes(), 0o600)
}

// SetRate sets how many numbers are read a second; 0 is as many as can be.
func (t *Topology) SetRate(rate int) { t.Operators["numbers"].Source.Rate = rate }

// Path returns the file of a source or a sink.
func (t *Topology) Path(operator string) string { return filepath.Join(t.Dir, operator+".jsonl") }

// Size returns how many bytes a sink has written.
func (t *Topology) Size(sink string) int64 {
	info, err := os.Stat(t.Path(sink))
	if err != nil {
		return 0
	}
	return info.Size()
}

// Save writes the topology file, and returns its path.
func (t *Topology) Save() (string, error) {
	text, err := json.MarshalIndent(t, "", "  ")
	if err != nil {
		return "", err
	}
	path := filepath.Join(t.Dir, "topology.json")
	return path, os.WriteFile(path, text, 0o600)
}

// RunQuietly returns the output of `wlsp2p run`, which no fault disturbs.
func (t *Topology) RunQuietly(ctx context.Context, binary string) (Output, error) {
	path, err := t.Save()
	if err != nil {
		return Output{}, err
	}
	cmd := exec.CommandContext(ctx, binary, "run", path)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it removes its folder
	if out, err := cmd.CombinedOutput(); err != nil {
		return Output{}, fmt.Errorf("the quiet run: %w: %s", err, out)
	}
	return t.Output()
}
