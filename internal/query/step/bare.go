// A field of a join that names no stream. Only a joined row shows whether none of
// the streams has it, which is a warning, or several do and differ, which is an error.

package step

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

// A bareField is one of Step.Bare, with what a machine has seen of it.
type bareField struct {
	name  string
	slots []int
	seen  bool
}

func (j *joiner) findBare() {
	for _, name := range j.m.Bare {
		b := bareField{name: name}
		for _, s := range j.sides {
			for i, field := range s.Fields {
				if e, err := syntax.ParseExpr(field); err == nil && e.Kind == syntax.Member && e.Name == name && e.Args[0].Kind == syntax.Field {
					b.slots = append(b.slots, s.first+i)
				}
			}
		}
		j.m.bare = append(j.m.bare, b)
	}
}

// seeBare looks at the joined row.
func (j *joiner) seeBare() {
	m := j.m
	m.joined++
	for i := range m.bare {
		b, first := &m.bare[i], -1
		for _, slot := range b.slots {
			switch json := m.row.Fields[slot]; {
			case json == "" || json == "null":
			case first < 0:
				b.seen, first = true, slot
			case json != m.row.Fields[first] && !m.row.Equal(value.Parse(json), value.Parse(m.row.Fields[first])):
				m.row.Fail("several streams have the field %q, and they differ; write %s or %s", b.name, m.row.Names[first], m.row.Names[slot])
			}
		}
		if first < 0 && m.Headed && j.noneHas(b) {
			m.row.Fail("%w", mistake{fmt.Errorf("no stream of the join has a column %q; check its spelling, or write %s to be told the nearest",
				b.name, m.row.Names[b.slots[0]])})
		}
	}
}

// noneHas reports whether every side has a row, and none of those has the field, not even as a null.
func (j *joiner) noneHas(b *bareField) bool {
	return len(b.slots) > 0 && !slices.ContainsFunc(b.slots, func(slot int) bool { return j.m.row.Fields[slot] != "" }) &&
		!slices.ContainsFunc(j.sides, func(s side) bool { return s.bound == nil })
}

// A bareWatch gathers what the jobs of a program have seen.
type bareWatch struct {
	mu           sync.Mutex
	joined       int
	seen, warned map[string]bool
}

// gather takes what a job has seen, and returns the warnings that are due.
func (w *bareWatch) gather(m *machine) (logs []work.Log) {
	if len(m.bare) == 0 {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.seen == nil {
		w.seen, w.warned = map[string]bool{}, map[string]bool{}
	}
	w.joined, m.joined = w.joined+m.joined, 0
	ended := m.job.Hook == work.OnFinish || m.job.Watermark == math.MaxInt64
	for _, b := range m.bare {
		w.seen[b.name] = w.seen[b.name] || b.seen
		if !w.seen[b.name] && !w.warned[b.name] && (w.joined >= patience || ended && w.joined > 0) {
			w.warned[b.name] = true
			logs = append(logs, work.Log{Level: "warn", Text: fmt.Sprintf("no joined row has had a value in the field %q; check its spelling", b.name)})
		}
	}
	return logs
}
