// What the expressions of a Match read of the rows that have matched.

package step

import (
	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

type lookup struct {
	Lookup
	slot      int // of the machine's row
	json      func() string
	aggregate *expr.Aggregate // in place of json
	tally     expr.Tally
}

func newLookup(in *expr.Row, l Lookup, slot int) lookup {
	if l.Skip < 0 || l.Back < 0 {
		syntax.Fail(0, "%s is out of range", l.Name)
	}
	e := parse(l.Expr)
	if expr.IsAggregate(e) {
		return lookup{Lookup: l, slot: slot, aggregate: in.Aggregate(e)}
	}
	return lookup{Lookup: l, slot: slot, json: in.JSON(e)}
}

// look puts a lookup in the machine's row, as it is once the terms up to n have their rows.
func (t *matcher) look(l *lookup, n int) {
	out := &t.m.row
	if l.aggregate != nil {
		l.tally.Reset()
		for term := range n + 1 {
			for at := t.spans[term].from; at < t.spans[term].to && t.counts(l, term); at++ {
				t.play(&t.rows[at])
				l.aggregate.Add(&l.tally)
				t.effort++
			}
		}
		out.Fields[l.slot] = out.Spell(l.aggregate.Result(&l.tally))
	} else if at := t.find(l, n) - l.Back; at < 0 {
		out.Fields[l.slot] = ""
	} else {
		t.play(&t.rows[at])
		out.Fields[l.slot] = out.Keep(l.json())
	}
}

func (t *matcher) counts(l *lookup, term int) bool {
	return l.Variable == "" || l.Variable == t.Pattern[term].Variable
}

// find returns the index of the row that a lookup starts from, or -1.
func (t *matcher) find(l *lookup, n int) int {
	skip := l.Skip
	for i := range n + 1 {
		term := n - i
		if l.First {
			term = i
		}
		switch s := t.spans[term]; {
		case !t.counts(l, term):
		case skip >= s.to-s.from:
			skip -= s.to - s.from
		case l.First:
			return s.from + skip
		default:
			return s.to - 1 - skip
		}
	}
	return -1
}
