// Select and Keep: the members of an output.

package step

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

type projection struct {
	whole   func() string // set if the output is one value, as it is
	members []func(dst []byte) []byte

	named  []string        // the columns that have names
	spread map[string]bool // the names that have been spread into this output, if there are several to spread
}

func label(name string) string { return "," + string(record.AppendQuoted(nil, []byte(name))) + ":" }

func newProjection(row *expr.Row, s *Step) *projection {
	p := &projection{}
	if len(s.Select) == 1 && s.Select[0].Spread && s.Shuffle == nil {
		p.whole = wholeOf(row, parse(s.Select[0].Expr))
		return p
	}
	for _, c := range s.Select {
		if !c.Spread {
			p.named = append(p.named, c.Name)
		}
	}
	if len(s.Select)-len(p.named) > 1 {
		p.spread = map[string]bool{}
	}
	for _, c := range s.Select {
		if c.Spread {
			p.members = append(p.members, p.spreader(row, parse(c.Expr), c.Name))
			continue
		}
		if e := parse(c.Expr); s.Shuffle != nil && e.Kind == syntax.Field { // the next step can then tell it from a null
			p.members = append(p.members, keeper(row, c.Name, e.Name))
			continue
		}
		name, appendValue := label(c.Name), row.Appender(parse(c.Expr))
		p.members = append(p.members, func(dst []byte) []byte { return appendValue(append(dst, name...)) })
	}
	for _, field := range s.Keep {
		p.members = append(p.members, keeper(row, field, field))
	}
	return p
}

// keeper returns the function that appends a field under a name, unless it is missing.
func keeper(row *expr.Row, name, field string) func(dst []byte) []byte {
	name, slot := label(name), row.Slot(field)
	return func(dst []byte) []byte {
		if row.Fields[slot] == "" {
			return dst
		}
		return append(append(dst, name...), row.Fields[slot]...)
	}
}

func wholeOf(row *expr.Row, e *syntax.Expr) func() string {
	if e.Kind == syntax.Record {
		return func() string { return row.Record }
	}
	appendValue := row.Appender(e)
	return func() string {
		if json := value.String(appendValue(nil)); json != "null" {
			return json
		}
		return "{}" // the side of a LEFT JOIN that had no match
	}
}

func (p *projection) append(dst []byte) []byte {
	if p.spread != nil {
		clear(p.spread)
	}
	for _, member := range p.members {
		if dst = member(dst); len(dst) > record.MaxSize {
			break
		}
	}
	return dst
}

// spreader returns the function that appends an object's members. A column
// with a name replaces the member with that name.
func (p *projection) spreader(row *expr.Row, e *syntax.Expr, prefix string) func(dst []byte) []byte {
	json := row.JSON(e)
	oneByOne := func(dst []byte) []byte {
		for name, member := range value.Members(json()) {
			text := name.Text()
			if slices.Contains(p.named, text) {
				continue
			}
			if p.spread != nil {
				for p.spread[text] {
					text = prefix + "_" + text
					name = value.OfText(text)
				}
				p.spread[text] = true
			}
			dst = append(append(name.Append(append(dst, ',')), ':'), member...)
		}
		return dst
	}
	if e.Kind != syntax.Record || p.spread != nil {
		return oneByOne
	}
	// The scan of the record can tell that nothing is replaced, as is usual.
	var slots []int
	for _, name := range p.named {
		slots = append(slots, row.Slot(name))
	}
	return func(dst []byte) []byte {
		object := json()
		if len(object) < 3 || object[0] != '{' || object[1] != '"' ||
			slices.ContainsFunc(slots, func(slot int) bool { return row.Fields[slot] != "" }) {
			return oneByOne(dst)
		}
		return append(append(dst, ','), object[1:len(object)-1]...)
	}
}
