// The error for a column that a header lacks. Every record of such a stream has a
// field for each column, so the first one shows it.

package step

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A mistake is the query's fault and not a record's, so `on_error` does not pass over it.
type mistake struct{ error }

// untitled matches the columns that have no title, whose empty cells are left out.
var untitled = regexp.MustCompile(`^column\d+$`)

// A header lists the paths that a step reads. For a.b.c it has the slots of a, a.b
// and a.b.c, one of which must be a column.
type header [][]int

func newHeader(row *expr.Row, s *Step) (h header) {
	if !s.Headed || s.Stream == "" {
		return nil
	}
	for _, path := range s.paths() {
		if !untitled.MatchString(path[0]) {
			var slots []int
			for n := range path {
				slots = append(slots, row.Slot(strings.Join(path[:n+1], ".")))
			}
			h = append(h, slots)
		}
	}
	return h
}

func (h header) lacks(row *expr.Row) bool {
	for _, slots := range h {
		if row.Fields[slots[0]] == "" && !slices.ContainsFunc(slots, func(slot int) bool { return row.Fields[slot] != "" }) {
			return true
		}
	}
	return false
}

func (h header) mistake(row *expr.Row, stream string) error {
	var columns []string
	for name := range value.Members(row.Record) {
		columns = append(columns, record.Excerpt(value.Bytes(name.Text())))
	}
	slots := h[slices.IndexFunc(h, func(slots []int) bool { return header{slots}.lacks(row) })]
	name := row.Names[slots[len(slots)-1]]
	return mistake{fmt.Errorf("%s has no column %q; %s", stream, name, suggest.Remedy(name, columns))}
}
