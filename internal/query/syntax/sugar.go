// Forms of SQL that have no node of their own, and become others.

package syntax

import (
	"regexp"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
)

var (
	folds           = words("COUNT SUM AVG MIN MAX FIRST LAST")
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
	if timestamp.Unit(unit) == 0 && timestamp.Months(unit) == 0 {
		p.expected("a unit from MILLISECOND to YEAR")
	}
	at := p.next().at
	amount := p.node(Literal, strings.TrimPrefix(sign, "+")+jsonNumber(match[1]), at)
	return p.node(Call, "DATE_ADD", time.At, NewText(strings.ToLower(unit)), amount, time)
}

// array reads [1, 2], after its first bracket.
func (p *parser) array(at int) *Expr {
	e := p.node(Call, "JSON_ARRAY", at)
	if !p.at("]") {
		p.adopt(e, p.list()...)
	}
	p.need("]")
	return e
}

// object reads {a: 1, 'b c': 2}, after its first brace.
func (p *parser) object(at int) *Expr {
	e := p.node(Call, "JSON_OBJECT", at)
	for more := !p.at("}"); more; more = p.take(",") {
		if p.token.kind == text {
			p.token.kind = quoted
		}
		name := NewText(p.name("the name of a field"))
		p.need(":")
		p.adopt(e, name, p.expr())
	}
	p.need("}")
	return e
}

// withinGroup reads the rest of PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY x), if call begins that.
func (p *parser) withinGroup(call *Expr) *Expr {
	if !p.at("WITHIN") || p.peek().key != "GROUP" {
		return call
	}
	at := p.next().at
	p.next()
	p.need("(")
	p.need("ORDER")
	order := p.order()
	if p.need(")"); !strings.EqualFold(call.Name, "PERCENTILE_CONT") || len(call.Args) != 1 || len(order) != 1 || order[0].Name != "" {
		Fail(at, "WITHIN GROUP is only for PERCENTILE_CONT(fraction) WITHIN GROUP (ORDER BY x)")
	}
	return p.node(Call, "PERCENTILE", call.At, order[0].Args[0], call.Args[0])
}

// filtered reads the FILTER after a call, if it has one. The folds leave out nulls, so for them it is a CASE.
func (p *parser) filtered(call *Expr) *Expr {
	if !p.at("FILTER") || p.peek().key != "(" {
		return call
	}
	at := p.next().at
	if call.Kind != Call {
		Fail(at, "%s", FilterNeedsAggregate)
	}
	if p.next(); !p.take("WHEN") {
		p.need("WHERE")
	}
	condition := p.expr()
	if p.need(")"); len(call.Args) != 1 || !folds[strings.ToUpper(call.Name)] {
		p.adopt(call, p.node(Filter, "", at, condition))
		return call
	}
	arg := call.Args[0]
	if arg.Kind == Star && strings.EqualFold(call.Name, "COUNT") {
		arg = p.node(Literal, "1", at)
	}
	e := p.node(Call, call.Name, call.At, p.node(Case, "", at, condition, arg, p.node(Literal, "null", at)))
	e.Distinct = call.Distinct
	return e
}

// FilterNeedsAggregate is the message for a FILTER after any other call.
const FilterNeedsAggregate = "FILTER is for an aggregate, such as COUNT(*) or SUM(x); use CASE here"
