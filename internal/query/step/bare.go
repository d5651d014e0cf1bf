// The warnings for a field of a join that names no stream. Only a joined row
// shows whether none of the streams has it, or several do.

package step

import (
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

// A bareField is one of Step.Bare, with what a machine has seen of it.
type bareField struct {
	name    string
	slots   []int
	seen    bool
	rivalry []string // the streams' fields, in a row where they differ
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
func (m *machine) seeBare() {
	m.joined++
	for i := range m.bare {
		b, first := &m.bare[i], -1
		for _, slot := range b.slots {
			switch json := m.row.Fields[slot]; {
			case json == "" || json == "null":
			case first < 0:
				b.seen, first = true, slot
			case b.rivalry == nil && json != m.row.Fields[first]:
				b.rivalry = []string{m.row.Names[first], m.row.Names[slot]}
			}
		}
	}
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
		var text string
		switch w.seen[b.name] = w.seen[b.name] || b.seen; {
		case w.warned[b.name]:
			continue
		case b.rivalry != nil:
			text = fmt.Sprintf("several streams have the field %q, and the first is taken; write %s", b.name, strings.Join(b.rivalry, " or "))
		case !w.seen[b.name] && (w.joined >= patience || ended && w.joined > 0):
			text = fmt.Sprintf("no joined row has had a value in the field %q; check its spelling", b.name)
		default:
			continue
		}
		w.warned[b.name], logs = true, append(logs, work.Log{Level: "warn", Text: text})
	}
	return logs
}
