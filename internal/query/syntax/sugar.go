// Forms of SQL that have no node of their own, and become others.

package syntax

import (
	"regexp"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
)

var (
	aggregates      = words("COUNT SUM AVG MIN MAX FIRST LAST")
	calendarUnits   = words("MONTH QUARTER YEAR")
	intervalPattern = regexp.MustCompile(`^\s*(\d+(?:\.\d+)?)\s*(\pL*)\s*$`)
)

// cast reads the type of a CAST or of ::. Of its sizes, only a number of decimals counts.
func (p *parser) cast(at int, operand *Expr) *Expr {
	to := types[p.token.key]
	if to == "" {
		p.expected("INTEGER, REAL, TEXT, BOOLEAN, TIMESTAMP or DATE")
	}
	if p.next().key == "DOUBLE" {
		p.take("PRECISION")
	}
	e := p.node(Operator, "CAST", at, operand, NewText(to))
	if p.take("(") {
		if sizes := p.list(); to == "REAL" && len(sizes) == 2 {
			e = p.node(Call, "PRECISION", at, e, sizes[1])
		}
		p.need(")")
	}
	return e
}

// interval reads INTERVAL '1' HOUR or INTERVAL '1 hour', after a time and a sign.
func (p *parser) interval(time *Expr, sign string) *Expr {
	p.next()
	match := intervalPattern.FindStringSubmatch(p.token.text)
	if match == nil {
		p.expected("an amount of one unit, such as '2 hours',")
	}
	unit := match[2]
	if unit == "" {
		p.next()
		unit = p.token.text
	}
	if timestamp.Unit(unit) == 0 && !calendarUnits[strings.TrimSuffix(strings.ToUpper(unit), "S")] {
		p.expected("a unit from MILLISECOND to YEAR")
	}
	at := p.next().at
	amount := p.node(Literal, strings.TrimPrefix(sign, "+")+jsonNumber(match[1]), at)
	return p.node(Call, "DATE_ADD", time.At, NewText(strings.ToLower(unit)), amount, time)
}

// filtered reads the FILTER after a call, if it has one. Aggregates leave out nulls.
func (p *parser) filtered(call *Expr) *Expr {
	if !p.at("FILTER") || p.peek().key != "(" {
		return call
	}
	at := p.next().at
	if call.Kind != Call || len(call.Args) != 1 || !aggregates[strings.ToUpper(call.Name)] {
		Fail(at, "FILTER is for an aggregate, such as COUNT(*) or SUM(x); use CASE here")
	}
	if p.next(); !p.take("WHEN") {
		p.need("WHERE")
	}
	arg := call.Args[0]
	if arg.Kind == Star && strings.EqualFold(call.Name, "COUNT") {
		arg = p.node(Literal, "1", at)
	}
	e := p.node(Call, call.Name, call.At, p.node(Case, "", at, p.expr(), arg, p.node(Literal, "null", at)))
	e.Distinct = call.Distinct
	p.need(")")
	return e
}
