// The warning for a field that no record has had. A stream of JSON has no schema,
// so a misspelled field cannot be told from a rare one, and is no error.

package step

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

const (
	patience     = 1000 // records
	maxNeighbors = 200
)

type watch struct {
	stream string

	mu      sync.Mutex
	records int
	unseen  []*sought
}

type sought struct {
	path      []string
	reached   int      // the most names of path that one record has had
	neighbors []string // what records had in place of the next
}

func newWatch(s *Step) *watch {
	w := &watch{stream: s.Stream}
	if s.Stream != "" {
		for _, path := range s.paths() {
			w.unseen = append(w.unseen, &sought{path: path})
		}
	}
	return w
}

// paths returns the fields that s expects its stream to have, each once.
func (s *Step) paths() (all [][]string) {
	for _, e := range s.Exprs() {
		e.Rewrite(func(e *syntax.Expr) *syntax.Expr {
			path := e.Path()
			if path == nil {
				return nil
			} else if !s.Unnests(syntax.NewField(path[0])) && !slices.Contains(s.Bare, path[0]) && !slices.ContainsFunc(all, func(other []string) bool { return slices.Equal(other, path) }) {
				all = append(all, path)
			}
			return e
		})
	}
	return all
}

// see looks at more records, and returns the warnings once they are due.
func (w *watch) see(calls []work.Call, last bool) (logs []work.Log) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := 0; i < len(calls) && len(w.unseen) > 0 && w.records < patience; i++ {
		data := value.Trim(value.String(calls[i].Data))
		w.unseen = slices.DeleteFunc(w.unseen, func(s *sought) bool { return s.isIn(data) })
		w.records++
	}
	if w.records < patience && (!last || w.records == 0) {
		return nil
	}
	for _, s := range w.unseen {
		log := work.Log{Level: "warn", Text: fmt.Sprintf("no record of %s has had the field %q, so it is null; %s",
			w.stream, strings.Join(s.path[:s.reached+1], "."), s.remedy())}
		if !slices.Contains(logs, log) {
			logs = append(logs, log)
		}
	}
	w.unseen = nil
	return logs
}

func (s *sought) isIn(json string) bool {
	if len(s.path) > 1 && record.Lookup(value.Bytes(json), strings.Join(s.path, ".")) != nil {
		return true
	}
	for depth, name := range s.path {
		if depth > s.reached {
			s.reached, s.neighbors = depth, nil
		}
		member := value.Member(json, name)
		if member == "" {
			if depth == s.reached {
				s.meet(json)
			}
			return false
		}
		json = member
	}
	return true
}

func (s *sought) meet(object string) {
	for name := range value.Members(object) {
		if len(s.neighbors) == maxNeighbors {
			return
		} else if text := record.Excerpt(value.Bytes(name.Text())); !slices.Contains(s.neighbors, text) {
			s.neighbors = append(s.neighbors, text)
		}
	}
}

func (s *sought) remedy() string {
	switch {
	case len(s.neighbors) > 0:
		return suggest.Remedy(s.path[s.reached], s.neighbors)
	case s.reached > 0:
		return fmt.Sprintf("%q has had no fields at all", strings.Join(s.path[:s.reached], "."))
	}
	return "its records have had no fields at all, and $ names a whole record"
}
