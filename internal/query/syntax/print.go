// The canonical text of an expression.

package syntax

import (
	"regexp"
	"strings"
)

var (
	plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	mustQuote = words("NOT CASE DISTINCT") // beside guarded words and constants
)

// String returns the canonical text of e.
func (e *Expr) String() string {
	p := printer{quote: quoteName}
	p.expr(e, 0)
	return p.String()
}

// Words is like String, but leaves names unquoted. The fields of a row between
// two steps are named for expressions, so this reads as the query did.
func (e *Expr) Words() string {
	p := printer{quote: func(name string) string { return name }}
	p.expr(e, 0)
	return p.String()
}

func quoteName(name string) string {
	if key := strings.ToUpper(name); plainName.MatchString(name) && !guarded[key] && !constants[key] && !mustQuote[key] {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

type printer struct {
	strings.Builder
	quote func(name string) string
}

func (p *printer) write(texts ...string) {
	for _, text := range texts {
		p.WriteString(text)
	}
}

func (e *Expr) level() int {
	switch {
	case e.Is("NEGATE") || e.Kind == Literal && e.Name[0] == '-':
		return levelSign
	case e.Kind != Operator || e.Name == "CAST":
		return levelAtom
	case e.Name == "NOT" && !e.Args[0].Is("IS"):
		return levelNot
	}
	return levels[e.Name]
}

// expr prints e, in parentheses if it binds less tightly than level.
func (p *printer) expr(e *Expr, level int) {
	if e.level() < level {
		p.write("(")
		defer p.write(")")
	}
	if e.Stream != "" {
		p.write(p.quote(e.Stream), ".")
	}
	switch e.Kind {
	case Literal:
		p.literal(e)
	case Field:
		p.write(p.quote(e.Name))
	case Record, Star, Member:
		for _, owner := range e.Args {
			p.expr(owner, levelAtom)
			p.write(".")
		}
		p.write([...]string{Record: "$", Star: "*", Member: p.quote(e.Name)}[e.Kind])
	case Index:
		p.expr(e.Args[0], levelAtom)
		p.write("[")
		p.expr(e.Args[1], 0)
		p.write("]")
	case Operator:
		p.operator(e)
	case Case:
		p.cases(e)
	case Call, UserCall:
		p.call(e)
	case Windowed:
		p.windowed(e)
	case Sort:
		p.expr(e.Args[0], 0)
		p.write(e.Name)
	}
}

func (p *printer) call(e *Expr) {
	args, order, filter := e.Operands()
	if p.write(e.Name, "("); e.Distinct {
		p.write("DISTINCT ")
	}
	if p.list(args, ", ", 0); len(order) > 0 {
		p.write(" ORDER BY ")
		p.list(order, ", ", 0)
	}
	if p.write(")"); filter != nil {
		p.write(" FILTER (WHERE ")
		p.expr(filter, 0)
		p.write(")")
	}
}

func (p *printer) literal(e *Expr) {
	if text, ok := e.Text(); ok {
		p.write("'", strings.ReplaceAll(text, "'", "''"), "'")
	} else {
		p.write(strings.ToUpper(e.Name))
	}
}

func (p *printer) list(all []*Expr, separator string, level int) {
	for i, e := range all {
		if i > 0 {
			p.write(separator)
		}
		p.expr(e, level)
	}
}

func (p *printer) operator(e *Expr) {
	level, first, rest := e.level(), e.Args[0], e.Args[1:]
	switch e.Name {
	case "NEGATE":
		p.write("-")
		p.expr(first, levelAtom) // two dashes would start a comment
	case "NOT":
		if first.Is("IS") {
			p.is(first, " IS NOT ", " IS DISTINCT FROM ")
			return
		}
		p.write("NOT ")
		p.expr(first, level)
	case "IS":
		p.is(e, " IS ", " IS NOT DISTINCT FROM ")
	case "CAST":
		to, _ := rest[0].Text()
		p.write("CAST(")
		p.expr(first, 0)
		p.write(" AS ", to, ")")
	case "IN":
		p.expr(first, level)
		p.write(" IN (")
		p.list(rest, ", ", 0)
		p.write(")")
	default:
		separator := " " + e.Name + " "
		p.expr(first, level)
		p.write(separator)
		switch e.Name {
		case "BETWEEN":
			separator = " AND "
		case "LIKE", "ILIKE":
			separator = " ESCAPE "
		}
		p.list(rest, separator, level+1)
	}
}

func (p *printer) is(e *Expr, beforeConstant, beforeOther string) {
	p.expr(e.Args[0], levelCompare)
	if right := e.Args[1]; right.Kind == Literal && constants[strings.ToUpper(right.Name)] {
		p.write(beforeConstant)
	} else {
		p.write(beforeOther)
	}
	p.expr(e.Args[1], levelCompare+1)
}

func (p *printer) cases(e *Expr) {
	args := e.Args
	if p.write("CASE"); e.Name == "OF" {
		p.write(" (") // or a field named "end" would make CASE a field too
		p.expr(args[0], 0)
		p.write(")")
		args = args[1:]
	}
	for ; len(args) > 1; args = args[2:] {
		p.write(" WHEN ")
		p.list(args[:2], " THEN ", 0)
	}
	p.write(" ELSE ")
	p.expr(args[0], 0)
	p.write(" END")
}
