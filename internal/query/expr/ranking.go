// MIN and MAX of numbers that are written as text. Whether "9" or "10" is the
// greater shows only at the end, when it is known whether all the values were
// numbers. So a Tally keeps both answers.

package expr

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

// A ranking is the answer if every value is read as a number.
type ranking struct {
	state rankState
	best  value.Value
	buf   []byte // holds best
}

type rankState uint8

const (
	unranked rankState = iota // the Tally's own value says all
	numbers                   // every value has been a number, or spelled one
	words                     // some value has not
)

// passers are the functions whose text is the data's own, whole or in part.
var passers = []string{"COALESCE", "NULLIF", "IF", "TRY", "FROM_JSON", "TRIM", "SPLIT_PART", "REGEXP_EXTRACT"}

// isData is false of text that the query has made, as by CAST or STRFTIME, and so means as text.
func isData(e *syntax.Expr) bool {
	return e.Kind != syntax.Operator && (e.Kind != syntax.Call || slices.Contains(passers, e.Name))
}

// rank notes a value that t is about to be given.
func (a *Aggregate) rank(t *Tally, v value.Value) {
	r := &t.ranking
	if !a.ranks || v.IsNull() {
		return
	} else if r.state == unranked {
		r.state = numbers
		r.see(a.fold, t.value)
	}
	r.see(a.fold, v)
}

func (r *ranking) see(f fold, v value.Value) {
	if r.state == words || v.IsNull() {
		return
	} else if v = v.Spelled(); !v.IsNumber() {
		r.state = words
	} else if r.best.IsNull() || f.beats(v, r.best) {
		r.best, r.buf = v.Keep(r.buf)
	}
}

// outcome returns a value that brings another ranking to the same state.
func (r *ranking) outcome() value.Value {
	if r.state == words {
		return value.OfText("")
	}
	return r.best
}

// restore reverses outcome.
func (r *ranking) restore(outcome value.Value) {
	r.state = numbers
	r.see(least, outcome)
}
