package query

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

// A Formula is an expression over a few named numbers. It is for one goroutine.
type Formula struct {
	row   expr.Row
	value expr.Func
}

// NewFormula compiles an expression that may use the given names, or returns an *Error.
func NewFormula(text string, names ...string) (*Formula, error) {
	e, err := syntax.ParseExpr(text)
	if err != nil {
		return nil, err
	}
	f := new(Formula)
	for _, name := range names {
		f.row.Slot(name)
	}
	return f, syntax.Catch(text, func() {
		for part := range e.All() {
			if part.Kind == syntax.Field && !slices.Contains(names, part.Name) {
				syntax.Fail(part.At, "there is no %s; %s", part.Name, suggest.Remedy(part.Name, names))
			}
		}
		f.value = f.row.Compile(e)
	})
}

// Of returns the formula's value, given one for each name, and whether that is a number.
func (f *Formula) Of(values ...float64) (float64, bool) {
	f.row.Reset()
	for i, x := range values {
		f.row.Fields[i] = f.row.Spell(value.OfFloat(x))
	}
	if v := f.value(); v.IsNumber() {
		return v.Float(), true
	}
	return 0, false
}
