package workload

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// Output is what the sinks hold, a record to a line.
type Output struct {
	Ordered []string // promised in the source's order
	Keyed   []string // promised in each key's order
}

// Output reads the sinks of a topology that has ended.
func (t *Topology) Output() (o Output, err error) {
	if o.Ordered, err = t.Lines("ordered"); err == nil {
		o.Keyed, err = t.Lines("keyed")
	}
	return o, err
}

// Lines reads a sink. It is an error if the last line is not whole.
func (t *Topology) Lines(sink string) ([]string, error) {
	text, err := os.ReadFile(t.Path(sink))
	if err != nil {
		return nil, err
	}
	lines := strings.Split(string(text), "\n")
	last := len(lines) - 1
	if lines[last] != "" {
		return nil, fmt.Errorf("%s ends in part of a record: %s", sink, lines[last])
	}
	return lines[:last], nil
}

// A Record is the part of a line that says where it belongs.
type Record struct {
	Key     int
	N       *int // nil from finish
	Version int
}

// Parse reads a line of either sink.
func Parse(line string) (r Record, err error) {
	if err := json.Unmarshal([]byte(line), &r); err != nil {
		return r, fmt.Errorf("%q is not a record: %w", line, err)
	}
	return r, nil
}

// Compare returns an error unless got has the records of a quiet run, each
// exactly once and in the promised order.
func Compare(quiet, got Output) error {
	if err := CompareLines(quiet.Ordered, got.Ordered); err != nil {
		return fmt.Errorf("ordered: %w", err)
	}
	want, err1 := byKey(quiet.Keyed)
	have, err2 := byKey(got.Keyed)
	if err := cmp.Or(err1, err2); err != nil {
		return fmt.Errorf("keyed: %w", err)
	}
	keys := maps.Clone(want)
	maps.Copy(keys, have)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if err := CompareLines(want[key], have[key]); err != nil {
			return fmt.Errorf("keyed: key %d: %w", key, err)
		}
	}
	return nil
}

func byKey(lines []string) (map[int][]string, error) {
	keys := map[int][]string{}
	for _, line := range lines {
		r, err := Parse(line)
		if err != nil {
			return nil, err
		}
		keys[r.Key] = append(keys[r.Key], line)
	}
	return keys, nil
}

// CompareLines names the first way in which got departs from want.
func CompareLines(want, got []string) error {
	i := 0
	for i < len(want) && i < len(got) && want[i] == got[i] {
		i++
	}
	switch {
	case i == len(want) && i == len(got):
		return nil
	case i < len(got) && slices.Contains(got[:i], got[i]):
		return fmt.Errorf("record %d is doubled: %s", i+1, got[i])
	case i == len(want):
		return fmt.Errorf("record %d is wrong: %s, after the last", i+1, got[i])
	case i < len(got) && !slices.Contains(want, got[i]):
		return fmt.Errorf("record %d is wrong: %s, in place of %s", i+1, got[i], want[i])
	case slices.Contains(got[i:], want[i]):
		return fmt.Errorf("record %d is out of order: %s comes before %s", i+1, got[i], want[i])
	}
	return fmt.Errorf("record %d is lost: %s", i+1, want[i])
}
