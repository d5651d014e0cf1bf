// The clauses of a query.

package syntax

import (
	"maps"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
)

var (
	// clauseWords are never taken for an alias without AS.
	clauseWords = words(`FROM WHEN WHERE GROUP HAVING WINDOW WITHIN EMIT JOIN LEFT INNER CROSS RIGHT FULL NATURAL
		OUTER ON USING ORDER LIMIT UNION QUALIFY ASOF MATCH_RECOGNIZE`)

	unsupported = map[string]string{
		"RIGHT":       "there is no RIGHT JOIN; swap the streams and use LEFT JOIN",
		"NATURAL":     "there is no NATURAL JOIN; use JOIN with ON",
		"SEMI":        "there is no SEMI JOIN; use JOIN, and SELECT DISTINCT",
		"ANTI":        "there is no ANTI JOIN; use LEFT JOIN, and keep the rows whose other side IS NULL",
		"USING":       "there is no USING; write ON a.field = b.field",
		"EXCEPT":      "there is no EXCEPT; use LEFT JOIN, and keep the rows whose other side IS NULL, or for fields write * EXCLUDE (name)",
		"INTERSECT":   "there is no INTERSECT; use JOIN, and SELECT DISTINCT",
		"FETCH":       "there is no FETCH; use LIMIT",
		"OFFSET":      "OFFSET stands after LIMIT",
		"FOR":         "there is no FOR SYSTEM_TIME; use ASOF JOIN",
		"PIVOT":       "there is no PIVOT; give each column an aggregate with FILTER",
		"UNPIVOT":     "there is no UNPIVOT; use UNNEST(JSON_ENTRIES($))",
		"TABLESAMPLE": "there is no TABLESAMPLE; use a condition such as HASH(id) % 100 = 0",
		"SETS":        "there is no GROUPING SETS; join a query for each set with UNION ALL",
		"IGNORE":      "there is no IGNORE NULLS; LAST(x) OVER (…) leaves out nulls, as every aggregate does",
	}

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
		if q = p.statement(); p.take(";") && p.token.kind != end {
			p.expected("nothing after the semicolon")
		} else if p.token.kind != end {
			p.stuckAtClause("the end of the query")
		}
	})
	return q, err
}

// dashedNames looks ahead for the names of streams, so that late-flights.delay
// is not read as a subtraction before FROM is reached.
func dashedNames(source string) []string {
	const tries = 100 // FROM may also be a field, or stand in a string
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

// statement reads a query with its WITH and its UNIONs.
func (p *parser) statement() *Query {
	if p.depth++; p.depth > p.maxDepth {
		Fail(p.token.at, "subqueries nest deeper than the limit of %d", p.maxDepth)
	}
	outer := p.named
	if p.take("WITH") {
		p.with()
	}
	q := p.union()
	p.named = outer
	p.depth--
	return q
}

func (p *parser) with() {
	if p.at("RECURSIVE") && p.peek().key != "AS" {
		Fail(p.token.at, "there is no WITH RECURSIVE; a query cannot read its own result")
	}
	named := map[string]*Query{}
	maps.Copy(named, p.named)
	p.named = named
	for more := true; more; more = p.take(",") {
		name := p.name("a name for the subquery")
		p.need("AS")
		named[name] = p.subquery()
	}
}

func (p *parser) subquery() *Query {
	p.need("(")
	q := p.statement()
	if !p.take(")") {
		p.stuckAtClause(`")"`)
	}
	return q
}

// selectAll returns the query that passes on a source.
func selectAll(source Source) *Query {
	return &Query{Items: []Item{{Expr: &Expr{Kind: Star, At: source.At}, At: source.At}}, Sources: []Source{source}}
}

// union reads one SELECT, or several. The ORDER BY and LIMIT after the last are those of them all.
func (p *parser) union() *Query {
	at := p.token.at
	q, enclosed := p.branch()
	if enclosed && p.at("ORDER", "LIMIT") {
		q = selectAll(Source{Query: q, At: at})
	}
	for joined := false; p.at("UNION"); joined = true {
		if !enclosed && (q.OrderBy != nil || q.Limit != nil) {
			Fail(p.token.at, "an ORDER BY or LIMIT before UNION needs parentheses around its query")
		}
		p.next()
		all := p.take("ALL")
		if !all {
			p.take("DISTINCT")
		}
		byName := p.take("BY")
		if byName {
			p.need("NAME")
		}
		if !joined || q.Distinct || q.Sources[0].ByName != byName {
			q = selectAll(Source{Union: []*Query{q}, ByName: byName, At: at})
		}
		var next *Query
		if next, enclosed = p.branch(); !enclosed {
			q.OrderBy, q.Limit, next.OrderBy, next.Limit = next.OrderBy, next.Limit, nil, nil
		}
		q.Distinct, q.Sources[0].Union = !all, append(q.Sources[0].Union, next)
	}
	for p.at("ORDER", "LIMIT") {
		p.clause(q)
	}
	return q
}

func (p *parser) branch() (q *Query, enclosed bool) {
	if p.at("(") {
		return p.subquery(), true
	} else if !p.take("STREAM", "SELECT") {
		p.expected("STREAM or SELECT")
	}
	outer := p.windows
	p.windows, q = &namedWindows{}, &Query{}
	if next := p.peek(); p.at("DISTINCT") && (!followsOperand(next) || next.key == "*" || next.key == "[") {
		q.Distinct = p.take("DISTINCT")
	} else if p.at("DISTINCT") && next.key == "ON" {
		Fail(p.token.at, "there is no DISTINCT ON; use QUALIFY ROW_NUMBER() OVER (PARTITION BY …) = 1")
	}
	for more := true; more; more = p.take(",") {
		q.Items = append(q.Items, p.item())
	}
	if !p.take("FROM") {
		p.stuck(`"," or FROM`, "FROM")
	}
	p.sources(q)
	for p.clause(q) {
	}
	p.windows.resolve()
	p.windows = outer
	return q, false
}

func (p *parser) stuckAtClause(end string) {
	p.stuck("WHEN, GROUP BY, HAVING, WINDOW, QUALIFY, ORDER BY, LIMIT, EMIT or "+end,
		"WHERE", "WHEN", "GROUP", "HAVING", "WINDOW", "WITHIN", "EMIT", "JOIN", "LEFT", "QUALIFY", "ORDER", "LIMIT", "UNION")
}

// stuck fails at the likeliest cause: something that SQL has and we lack, a
// keyword that was misspelled and so taken for an alias, or else this token.
func (p *parser) stuck(what string, keywords ...string) {
	for _, t := range []token{p.token, p.bare} {
		if remedy, ok := unsupported[t.key]; ok && (t == p.token || t == p.last) {
			Fail(t.at, "%s", remedy)
		}
	}
	if p.bare == p.last && len(p.bare.key) > 2 && len(keywords) > 0 {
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
	switch {
	case item.Expr.Kind != Star:
		item.Alias = p.alias()
	case p.take("EXCLUDE"):
		if !p.take("(") {
			item.Exclude = []*Expr{p.expr()}
		} else {
			item.Exclude = p.list()
			p.need(")")
		}
	case p.at("REPLACE"):
		Fail(p.token.at, "there is no * REPLACE; a named item replaces the field of that name, as in *, x * 2 AS x")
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
	case p.take("QUALIFY"):
		once(q.Qualify != nil)
		q.Qualify = p.expr()
	case p.take("ORDER"):
		once(q.OrderBy != nil)
		q.OrderBy = p.order()
	case p.take("LIMIT"):
		once(q.Limit != nil)
		if q.Limit = (&Limit{Count: p.count("a number of rows")}); p.take("OFFSET") {
			q.Limit.Offset = p.count("a number of rows")
		}
	case p.take("WINDOW"):
		if p.peek().key == "AS" {
			p.defineWindows()
			break
		}
		once(q.Windowed())
		p.window(q)
	case p.take("EMIT"):
		once(q.Final || q.Every != nil)
		if q.EmitAt = start.at; p.take("EVERY") {
			q.Every = p.span()
		} else if q.Final = p.take("FINAL"); !q.Final {
			p.expected("FINAL or EVERY")
		}
	default:
		return p.within(q)
	}
	return true
}
