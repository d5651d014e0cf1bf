// Comparing a field with a time.

package planner

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
)

var (
	comparisons = []string{"=", "<>", "<", "<=", ">", ">=", "BETWEEN", "IN"}
	timeCalls   = []string{"TIMESTAMP", "NOW", "EVENT_TIME", "DATE_TRUNC", "DATE_ADD"}
)

// makes reports whether e is a call of a function, or a CAST to the type of that name.
func makes(e *syntax.Expr, name string) bool {
	return e.Kind == syntax.Call && e.Name == name || e.Is("CAST") && e.Args[1].Name == syntax.NewText(name).Name
}

func (p *planner) isTimestamp(e *syntax.Expr) bool {
	if e.Kind == syntax.Field {
		return p.anySide(func(s *side) bool { return s.owns(e) && s.stamps[e.Name] })
	}
	return isBound(e) && !e.Calls("WINDOW_FINAL") || slices.ContainsFunc(timeCalls, func(name string) bool { return makes(e, name) })
}

// compareTimes gives the operands one spelling if e compares a field with a time.
// As text, every 2001/01/01 would be later than 2001-12-31.
func (p *planner) compareTimes(e *syntax.Expr) *syntax.Expr {
	isTimestamp := p.isTimestamp
	isTime := func(e *syntax.Expr) bool { return isTimestamp(e) || makes(e, "DATE") }
	// Two dates are put in order as times anyway, but are equal only as texts.
	equatesTimestamp := (e.Is("=") || e.Is("<>") || e.Is("IN")) && slices.ContainsFunc(e.Args, isTimestamp)
	isData := func(e *syntax.Expr) bool {
		text, _ := e.Text()
		return !isTime(e) && e.Kind != syntax.Literal || equatesTimestamp && timestamp.Dated(text)
	}
	if !slices.ContainsFunc(comparisons, e.Is) || !slices.ContainsFunc(e.Args, isTime) || !slices.ContainsFunc(e.Args, isData) {
		return e
	}
	return e.Map(func(arg *syntax.Expr) *syntax.Expr {
		if isTimestamp(arg) {
			return arg
		}
		return syntax.NewCall("TIMESTAMP", arg)
	})
}
