// The clauses of a query.

package syntax

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
)

var (
	// clauseWords are never taken for an alias without AS.
	clauseWords = words(`FROM WHEN WHERE GROUP HAVING WINDOW WITHIN EMIT JOIN LEFT INNER CROSS RIGHT FULL NATURAL
		OUTER ON USING ORDER LIMIT UNION`)

	unsupported = map[string]string{
		"ORDER":   "a stream has no end to sort by, so there is no ORDER BY; sort the output instead",
		"LIMIT":   "there is no LIMIT; pipe the output through `head` instead",
		"UNION":   "there is no UNION; list both streams in the `from` of one operator instead",
		"RIGHT":   "there is no RIGHT JOIN; swap the streams and use LEFT JOIN",
		"FULL":    "there is no FULL JOIN; use a LEFT JOIN each way",
		"NATURAL": "there is no NATURAL JOIN; use JOIN with ON",
		"USING":   "there is no USING; write ON a.field = b.field",
		"OVER":    "there is no OVER; an aggregate without a WINDOW is already a running value",
	}

	namePattern = regexp.MustCompile(`^[\pL\pN_]+(-[\pL\pN_]+)*`)
	oddPattern  = regexp.MustCompile(`-|(^|\.)\d`)
	spanPattern = regexp.MustCompile(`^[\w.]+`)
	fromPattern = regexp.MustCompile(`(?i)\bFROM\b`)
)

// Parse returns the tree of a query, or an *Error.
func Parse(source string) (q *Query, err error) {
	err = Catch(source, func() {
		if len(source) > MaxLength {
			Fail(0, "the query is longer than the limit of %d KiB; split it into several, or put long lists in a table", MaxLength>>10)
		}
		for at, r := range source {
			if r == utf8.RuneError && !strings.HasPrefix(source[at:], "\uFFFD") {
				Fail(at, "byte 0x%02X is not UTF-8", source[at])
			}
		}
		p := parser{source: source, maxDepth: MaxDepth, dashed: dashedNames(source)}
		p.next()
		q = p.query()
	})
	return q, err
}

// dashedNames looks ahead for the names of streams, so that late-flights.delay
// is not read as a subtraction before FROM is reached.
func dashedNames(source string) []string {
	const tries = 32 // FROM may also be a field, or stand in a string
	p := parser{source: source, maxDepth: MaxDepth}
	for _, match := range fromPattern.FindAllStringIndex(source, tries) {
		p.depth = 0
		_ = Catch("", func() { // the real parse reports it
			p.skipTo(match[1])
			p.sources(&Query{})
		})
	}
	return p.dashed
}

func (p *parser) query() *Query {
	if !p.take("STREAM", "SELECT") {
		p.expected("STREAM or SELECT")
	}
	if p.at("DISTINCT") && !followsOperand(p.peek()) {
		Fail(p.token.at, "there is no DISTINCT here; use GROUP BY with a WINDOW or EMIT FINAL")
	}
	q := &Query{}
	for more := true; more; more = p.take(",") {
		q.Items = append(q.Items, p.item())
	}
	if !p.take("FROM") {
		p.stuck(`"," or FROM`, "FROM")
	}
	p.sources(q)
	for p.clause(q) {
	}
	if p.take(";") && p.token.kind != end {
		p.expected("nothing after the semicolon")
	} else if p.token.kind != end {
		p.stuck("WHEN, GROUP BY, HAVING, WINDOW, EMIT FINAL or the end of the query",
			"WHERE", "WHEN", "GROUP", "HAVING", "WINDOW", "WITHIN", "EMIT", "JOIN", "LEFT")
	}
	return q
}

// stuck fails at the likeliest cause: something that SQL has and we lack, a
// keyword that was misspelled and so taken for an alias, or else this token.
func (p *parser) stuck(what string, keywords ...string) {
	for _, t := range []token{p.token, p.bare} {
		if remedy, ok := unsupported[t.key]; ok && (t == p.token || t == p.last) {
			Fail(t.at, "%s", remedy)
		}
	}
	if p.bare == p.last && len(p.bare.key) > 2 {
		if keyword, near := suggest.Nearest(p.bare.key, keywords); near {
			Fail(p.bare.at, "expected %s but found %q", keyword, p.bare.text)
		}
	}
	p.expected(what)
}

func (p *parser) item() Item {
	item := Item{At: p.token.at}
	if p.take("*") {
		item.Expr = &Expr{Kind: Star, At: item.At}
	} else {
		item.Expr = p.expr()
	}
	item.Text = p.source[item.At:p.last.end]
	if item.Expr.Kind != Star {
		item.Alias = p.alias()
	}
	return item
}

func (p *parser) alias() string {
	switch {
	case p.take("AS"):
		if p.at("FROM") && !followsOperand(p.peek()) {
			p.expected("a name")
		}
		return p.name("a name")
	case p.token.kind == quoted || p.token.kind == word && !clauseWords[p.token.key]:
		p.bare = p.next()
		return p.bare.text
	}
	return ""
}

func (p *parser) sources(q *Query) {
	q.Sources = append(q.Sources, p.stream())
	for {
		var left, on bool
		switch {
		case p.within(q):
			continue
		case p.take(","):
		case p.take("CROSS"):
			p.need("JOIN")
		case p.at("JOIN", "INNER", "LEFT"):
			if left, on = p.at("LEFT"), true; p.take("LEFT") {
				p.take("OUTER")
			} else {
				p.take("INNER")
			}
			p.need("JOIN")
		default:
			return
		}
		source := p.stream()
		if p.within(q); on {
			if !p.take("ON") {
				p.stuck("ON", "WITHIN")
			}
			source.Left, source.On = left, p.expr()
		}
		q.Sources = append(q.Sources, source)
	}
}

func (p *parser) stream() Source {
	source := Source{At: p.token.at}
	if p.at("(") {
		Fail(source.At, "expected the name of a stream; make a subquery an operator of its own, and name that")
	}
	if p.at("WHERE", "WHEN") && !followsOperand(p.peek()) {
		p.expected("the name of a stream")
	}
	for {
		name := namePattern.FindString(p.source[p.token.at:])
		if name == "" {
			name = p.name("the name of a stream")
		} else {
			p.skipTo(p.token.at + len(name))
		}
		if source.Name += name; !strings.HasPrefix(p.source[p.token.at:], ".") {
			break
		}
		source.Name += "."
		p.skipTo(p.token.at + 1)
	}
	for _, name := range []string{source.Name, source.Name[strings.LastIndexByte(source.Name, '.')+1:]} {
		if oddPattern.MatchString(name) {
			p.dashed = append(p.dashed, name)
		}
	}
	source.Alias = p.alias()
	return source
}

// clause reads one of the clauses after FROM. They may come in any order.
func (p *parser) clause(q *Query) bool {
	start := p.token
	once := func(had bool) {
		if had {
			Fail(start.at, "the query already has a %s clause", start.key)
		}
	}
	switch {
	case p.take("WHEN", "WHERE"):
		once(q.Where != nil)
		q.Where = p.expr()
	case p.take("GROUP"):
		once(q.GroupBy != nil)
		p.need("BY")
		q.GroupBy = p.list()
	case p.take("HAVING"):
		once(q.Having != nil)
		q.Having = p.expr()
	case p.take("WINDOW"):
		once(q.Size != nil)
		p.window(q)
	case p.take("EMIT"):
		p.need("FINAL")
		q.Final, q.FinalAt = true, start.at
	default:
		return p.within(q)
	}
	return true
}

func (p *parser) window(q *Query) {
	switch {
	case p.take("TUMBLING"):
		q.Size = p.span()
		q.Slide = q.Size
	case p.take("SLIDING"):
		q.Size = p.span()
		p.need("EVERY")
		q.Slide = p.span()
	default:
		p.expected("TUMBLING or SLIDING")
	}
}

func (p *parser) within(q *Query) bool {
	if !p.take("WITHIN") {
		return false
	}
	span := p.span()
	if q.Within != nil && q.Within.Ms != span.Ms {
		Fail(span.At, "one WITHIN holds for all the streams of a query; for another span, join in a second query")
	}
	q.Within = span
	return true
}

func (p *parser) span() *Span {
	const what = "a length of time such as 500ms, 10s, 5m, 2h or 1d, of at most 100 years"
	start := p.token
	spelled := start.text
	switch start.kind {
	case text:
		p.next()
	case number:
		spelled = spanPattern.FindString(p.source[start.at:])
		if p.skipTo(start.at + len(spelled)); spelled == start.text && p.token.kind == word && timestamp.Unit(p.token.text) != 0 {
			spelled += p.next().text
		}
	default:
		p.expected(what)
	}
	ms, ok := timestamp.ParseSpan(spelled)
	if !ok {
		Fail(start.at, "expected %s but found %q", what, spelled)
	}
	return &Span{Ms: ms, At: start.at}
}
