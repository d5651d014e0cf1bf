// UNNEST: a row for each element of an array.

package step

import (
	"strconv"

	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

type unnester struct {
	array          expr.Func
	element, index int // slots; the second is -1 if it is not wanted
	left           bool
}

// compileUnnest returns the conditions that read the elements. The others become
// m.before, and so are tested once and guard the arrays.
func (m *machine) compileUnnest(where []*syntax.Expr) (rest []*syntax.Expr) {
	if len(m.Unnest) == 0 {
		return where
	}
	for _, u := range m.Unnest {
		compiled := unnester{array: m.row.Array(parse(u.Expr)), element: m.row.Slot(u.Name), index: -1, left: u.Left}
		if u.Index != "" {
			compiled.index = m.row.Slot(u.Index)
		}
		m.unnests = append(m.unnests, compiled)
	}
	for _, e := range where {
		if e.Find(m.Unnests) == nil {
			m.before = append(m.before, m.row.Condition(e))
		} else {
			rest = append(rest, e)
		}
	}
	return rest
}

// expand emits the row with each combination of the elements of some arrays.
func (m *machine) expand(unnests []unnester) {
	if len(unnests) == 0 {
		m.emit(0, nil)
		return
	}
	u, n := &unnests[0], 0
	with := func(element, index string) {
		if m.row.Fields[u.element] = element; u.index >= 0 {
			m.row.Fields[u.index] = index
		}
		m.expand(unnests[1:])
	}
	for element := range value.Elements(u.array().Text()) {
		if n++; m.out.full() || m.row.Faulty() {
			return
		}
		with(element, strconv.Itoa(n))
	}
	if n == 0 && u.left {
		with("null", "null")
	}
}
