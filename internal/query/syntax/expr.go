// Expressions, by precedence climbing.

package syntax

import (
	"strconv"
	"strings"
)

// How tightly operators bind.
const (
	levelOr = iota + 1
	levelAnd
	levelNot
	levelCompare
	levelConcat
	levelSum
	levelProduct
	levelSign
	levelAtom
)

var (
	levels = map[string]int{
		"OR": levelOr, "AND": levelAnd,
		"=": levelCompare, "==": levelCompare, "<>": levelCompare, "!=": levelCompare,
		"<": levelCompare, "<=": levelCompare, ">": levelCompare, ">=": levelCompare,
		"IS": levelCompare, "IN": levelCompare, "BETWEEN": levelCompare, "LIKE": levelCompare, "ILIKE": levelCompare,
		"NOT": levelCompare, // as in NOT IN
		"||":  levelConcat, "&": levelConcat, "|": levelConcat, "<<": levelConcat, ">>": levelConcat,
		"+": levelSum, "-": levelSum, "*": levelProduct, "/": levelProduct, "%": levelProduct,
	}
	synonyms = map[string]string{"==": "=", "!=": "<>"}
	bitwise  = map[string]string{"&": "BITAND", "|": "BITOR", "<<": "SHIFT_LEFT", ">>": "SHIFT_RIGHT"}
	mirrors  = map[string]string{"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

	// guarded words are fields only where what follows shows that they are.
	// Any other keyword is a field wherever an operand is due.
	guarded   = words("FROM WHERE WHEN GROUP HAVING THEN ELSE AND OR AS ON JOIN SELECT")
	constants = words("NULL TRUE FALSE")
	followers = words(", ) ] } . [ ; AS THEN ELSE END ESCAPE")

	types = map[string]string{
		"INTEGER": "INTEGER", "INT": "INTEGER", "BIGINT": "INTEGER",
		"REAL": "REAL", "FLOAT": "REAL", "DOUBLE": "REAL", "NUMBER": "REAL", "NUMERIC": "REAL", "DECIMAL": "REAL",
		"TEXT": "TEXT", "STRING": "TEXT", "VARCHAR": "TEXT",
		"BOOLEAN": "BOOLEAN", "BOOL": "BOOLEAN", "TIMESTAMP": "TIMESTAMP", "DATE": "DATE",
	}
)

// ParseExpr returns the tree of an expression that a step stores. Planning
// nests what the user wrote, so the limit on depth is wider here.
func ParseExpr(source string) (e *Expr, err error) {
	err = Catch(source, func() {
		p := parser{source: source, maxDepth: 4 * MaxDepth}
		p.next()
		if e = p.expr(); p.token.kind != end {
			p.expected("the end of the expression")
		}
	})
	return e, err
}

func followsOperand(t token) bool {
	return t.kind == end || followers[t.key] || clauseWords[t.key] || levels[t.key] > 0
}

func (p *parser) node(kind Kind, name string, at int, args ...*Expr) *Expr {
	e := &Expr{Kind: kind, Name: name, At: at}
	p.adopt(e, args...)
	return e
}

func (p *parser) adopt(e *Expr, args ...*Expr) {
	for _, arg := range args {
		e.Args, e.depth = append(e.Args, arg), max(e.depth, arg.depth+1)
	}
	p.limit(e.depth)
}

func (p *parser) limit(depth int) {
	if depth > p.maxDepth {
		Fail(p.token.at, "the expression nests deeper than the limit of %d; compute a part of it in an earlier query", p.maxDepth)
	}
}

func (p *parser) expr() *Expr { return p.above(0) }

func (p *parser) list() (all []*Expr) {
	for more := true; more; more = p.take(",") {
		all = append(all, p.expr())
	}
	return all
}

// above reads an expression whose operators bind more tightly than level.
func (p *parser) above(level int) *Expr {
	p.limit(p.depth)
	p.depth++
	e := p.prefixed()
	for levels[p.token.key] > level {
		e = p.infix(e)
	}
	p.depth--
	return e
}

func (p *parser) prefixed() *Expr {
	at := p.token.at
	switch {
	case p.take("NOT"):
		return p.node(Operator, "NOT", at, p.above(levelNot))
	case p.take("~"):
		return p.node(Call, "BITNOT", at, p.above(levelProduct))
	case p.take("+"):
		return p.above(levelProduct)
	case p.take("-"):
		e := p.above(levelProduct)
		if e.Kind == Literal && e.Name[0]-'0' <= 9 {
			return p.node(Literal, "-"+e.Name, at)
		}
		return p.node(Operator, "NEGATE", at, e)
	}
	return p.suffixed(p.primary())
}

func (p *parser) infix(left *Expr) *Expr {
	at, op := left.At, p.next().key
	if same, ok := synonyms[op]; ok {
		op = same
	}
	operand := func() *Expr { return p.above(levels[op]) }
	switch op {
	case "NOT":
		if !p.at("IN", "BETWEEN", "LIKE", "ILIKE") {
			p.expected("IN, BETWEEN or LIKE")
		}
		return p.node(Operator, "NOT", at, p.infix(left))
	case "IS":
		return p.is(left)
	case "IN":
		p.need("(")
		e := p.node(Operator, op, at, append([]*Expr{left}, p.list()...)...)
		p.need(")")
		return e
	case "BETWEEN":
		low := operand()
		p.need("AND")
		return p.node(Operator, op, at, left, low, operand())
	case "+", "-":
		if p.at("INTERVAL") && (p.peek().kind == text || p.peek().kind == number) {
			return p.interval(left, op)
		}
	}
	right := operand()
	switch {
	case (op == "AND" || op == "OR") && left.Is(op): // a long chain is not a deep one
		p.adopt(left, right)
		return left
	case (op == "LIKE" || op == "ILIKE") && p.take("ESCAPE"):
		return p.node(Operator, op, at, left, right, operand())
	case bitwise[op] != "":
		return p.node(Call, bitwise[op], at, left, right)
	case mirrors[op] != "" && left.Kind == Literal && right.Kind != Literal:
		return p.node(Operator, mirrors[op], at, right, left)
	}
	return p.node(Operator, op, at, left, right)
}

// is reads the tests that are never null. All become IS, which is equality
// with null as a value like any other.
func (p *parser) is(left *Expr) *Expr {
	negated := p.take("NOT")
	if p.take("DISTINCT") {
		p.need("FROM")
		negated = !negated
	} else if !constants[p.token.key] {
		p.expected("NULL, TRUE, FALSE or DISTINCT FROM")
	}
	e := p.node(Operator, "IS", left.At, left, p.above(levelCompare))
	if negated {
		return p.node(Operator, "NOT", left.At, e)
	}
	return e
}

func (p *parser) suffixed(e *Expr) *Expr {
	for {
		switch {
		case p.take("["):
			e = p.node(Index, "", e.At, e, p.expr())
			p.need("]")
		case p.take("::"):
			e = p.cast(e.At, e)
		case !p.take("."):
			return e
		case p.take("*"):
			return p.node(Star, "", e.At, e)
		case p.take("$"):
			e = p.node(Record, "", e.At, e)
		case p.at("META", "EVENT_TIME") && p.peek().key == "(" && e.Path() != nil:
			stream := strings.Join(e.Path(), ".")
			e = p.primary()
			e.Stream = stream
		default:
			e = p.node(Member, p.name("the name of a field"), e.At, e)
		}
	}
}

func (p *parser) primary() *Expr {
	t := p.token
	for _, name := range p.dashed {
		if rest, ok := strings.CutPrefix(p.source[t.at:], name); ok && strings.HasPrefix(rest, ".") && lex(rest, 0).kind != number {
			p.skipTo(t.at + len(name))
			return p.node(Field, name, t.at)
		}
	}
	switch {
	case t.kind == number:
		if p.next(); p.token.kind == word && p.token.at == t.end {
			Fail(t.at, `expected a number but found "%s%s"; put a name that starts with a digit in double quotes`, t.text, p.token.text)
		}
		return p.node(Literal, jsonNumber(t.text), t.at)
	case t.kind == text:
		return p.node(Literal, NewText(p.next().text).Name, t.at)
	case t.kind == quoted:
		return p.node(Field, p.next().text, t.at)
	case p.take("$"):
		return p.node(Record, "", t.at)
	case p.take("["):
		return p.array(t.at)
	case p.take("{"):
		return p.object(t.at)
	case p.take("("):
		e := p.expr()
		p.need(")")
		return e
	case (t.key == "SELECT" || t.key == "WITH" && p.peek().kind == word) && p.last.key == "(" && (!followsOperand(p.peek()) || p.peek().key == "*"):
		Fail(t.at, "a subquery may stand only after FROM or JOIN, and so there is no IN (SELECT …) or EXISTS; join with it")
	case t.kind != word || guarded[t.key] && !followsOperand(p.peek()):
		p.expected("an expression")
	}
	switch p.next(); {
	case constants[t.key]:
		return p.node(Literal, strings.ToLower(t.key), t.at)
	case t.key == "CASE" && (p.at("WHEN", "-", "+", "NOT") || !followsOperand(p.token) || p.token.kind == word && p.peek().key == "WHEN"):
		return p.cases(t.at)
	case p.take("("):
		e := p.call(t)
		p.need(")")
		return p.windowed(p.filtered(p.withinGroup(e)))
	case (t.key == "TIMESTAMP" || t.key == "DATE") && p.token.kind == text:
		return p.node(Call, t.key, t.at, p.primary())
	}
	return p.node(Field, t.text, t.at)
}

// jsonNumber mends the spellings that SQL allows and JSON does not: 007, .5 and 0xFF.
func jsonNumber(text string) string {
	if digits, ok := strings.CutPrefix(strings.ToLower(text), "0x"); ok {
		n, _ := strconv.ParseUint(digits, 16, 64) // the token has at most 16
		return strconv.FormatUint(n, 10)
	}
	if text = strings.TrimLeft(text, "0"); text == "" || text[0]-'0' > 9 {
		return "0" + text
	}
	return text
}

func (p *parser) cases(at int) *Expr {
	e := p.node(Case, "", at)
	if !p.at("WHEN") {
		e.Name = "OF"
		p.adopt(e, p.expr())
	}
	p.need("WHEN")
	for more := true; more; more = p.take("WHEN") {
		p.adopt(e, p.expr())
		p.need("THEN")
		p.adopt(e, p.expr())
	}
	switch {
	case p.take("ELSE"):
		p.adopt(e, p.expr())
	case p.at("END"):
		p.adopt(e, p.node(Literal, "null", at))
	default:
		p.expected("WHEN, ELSE or END")
	}
	p.need("END")
	return e
}

// call reads what stands between the parentheses after a name.
func (p *parser) call(name token) *Expr {
	e := p.node(Call, name.text, name.at)
	switch {
	case name.key == "CAST":
		operand := p.expr()
		p.need("AS")
		return p.cast(name.at, operand)
	case name.key == "POSITION" && (p.token.kind == text || p.peek().key == "IN"):
		sought := p.above(levelCompare)
		p.need("IN")
		return p.node(Call, "INSTR", name.at, p.expr(), sought)
	case name.key == "EXTRACT" && p.peek().key == "FROM":
		e.Name = p.name("a part of a time, such as HOUR")
		p.next()
		p.adopt(e, p.expr())
	case p.at("*"):
		p.adopt(e, p.node(Star, "", p.next().at))
	case !p.at(")"):
		e.Distinct = p.at("DISTINCT") && p.peek().key != ")" && p.peek().key != "," && p.take("DISTINCT")
		p.adopt(e, p.list()...)
		for _, word := range []string{"FROM", "FOR"} {
			if name.key == "SUBSTRING" && (word == "FROM") == (len(e.Args) == 1) && p.take(word) {
				p.adopt(e, p.expr())
			}
		}
		if p.take("ORDER") {
			p.adopt(e, p.order()...)
		}
		if !p.at(")") {
			p.stuck(`"," or ")"`)
		}
	}
	return e
}

// order reads what follows ORDER. Nulls come last unless it says otherwise.
func (p *parser) order() (all []*Expr) {
	p.need("BY")
	for more := true; more; more = p.take(",") {
		e := p.node(Sort, "", p.token.at, p.expr())
		if !p.take("ASC") && p.take("DESC") {
			e.Name = " DESC"
		}
		if p.take("NULLS") && !p.take("LAST") {
			p.need("FIRST")
			e.Name += " NULLS FIRST"
		}
		all = append(all, e)
	}
	return all
}
