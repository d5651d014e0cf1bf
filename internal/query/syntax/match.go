// MATCH_RECOGNIZE.

package syntax

import (
	"strconv"
	"strings"
)

const maxTerms = 64

// A Match finds sequences in the rows of its Input.
type Match struct {
	Input     Source
	Partition []*Expr
	Order     []*Expr
	Measures  []Item
	Overlap   bool // AFTER MATCH SKIP TO NEXT ROW
	Pattern   []Term
	PatternAt int
	Within    *Span
	Define    []Item // each Alias is a variable
}

// A Term is a variable of a pattern, and how many rows in a row it takes. Steps store it.
type Term struct {
	Variable string `json:"variable"` // in capitals
	Min      int64  `json:"min"`
	Max      int64  `json:"max"`              // -1 for any number
	Lazy     bool   `json:"lazy,omitempty"`   // it takes as few as will do
	Absent   bool   `json:"absent,omitempty"` // it takes none, and no such row may follow
}

func (t Term) String() string {
	text, known := map[[2]int64]string{{1, 1}: "", {0, 1}: "?", {0, -1}: "*", {1, -1}: "+"}[[2]int64{t.Min, t.Max}]
	switch low := strconv.FormatInt(t.Min, 10); {
	case t.Absent:
		return "NOT " + t.Variable
	case known:
	case t.Min == t.Max:
		text = "{" + low + "}"
	case t.Max < 0:
		text = "{" + low + ",}"
	default:
		text = "{" + low + "," + strconv.FormatInt(t.Max, 10) + "}"
	}
	if t.Lazy {
		text += "?"
	}
	return t.Variable + text
}

func (p *parser) needAll(keys string) {
	for key := range strings.FieldsSeq(keys) {
		p.need(key)
	}
}

// match reads the clauses between the parentheses. They may come in any order.
func (p *parser) match(input Source) *Match {
	m := &Match{Input: input}
	for p.need("("); !p.at(")"); {
		switch at := p.token.at; {
		case p.take("PARTITION"):
			p.need("BY")
			m.Partition = p.list()
		case p.take("ORDER"):
			m.Order = p.order()
		case p.take("MEASURES"):
			for more := true; more; more = p.take(",") {
				item := Item{At: p.token.at, Expr: p.expr()}
				p.need("AS")
				item.Alias = p.name("a name")
				m.Measures = append(m.Measures, item)
			}
		case p.take("ONE"):
			p.needAll("ROW PER MATCH")
		case p.take("AFTER"):
			m.Overlap = p.afterMatch()
		case p.take("PATTERN"):
			m.PatternAt, m.Pattern = at, p.pattern()
		case p.take("WITHIN"):
			m.Within = p.span()
		case p.take("DEFINE"):
			for more := true; more; more = p.take(",") {
				item := Item{At: p.token.at, Alias: strings.ToUpper(p.name("a variable of the pattern"))}
				p.need("AS")
				item.Expr = p.expr()
				m.Define = append(m.Define, item)
			}
		case p.at("ALL"):
			Fail(at, "there is no ALL ROWS PER MATCH; collect the rows with ARRAY_AGG in MEASURES")
		case p.at("SUBSET"):
			Fail(at, "there is no SUBSET; an aggregate that names no variable sees all the rows of a match")
		default:
			p.expected(`PARTITION BY, ORDER BY, MEASURES, AFTER MATCH, PATTERN, WITHIN, DEFINE or ")"`)
		}
	}
	if m.Pattern == nil {
		p.expected("PATTERN")
	}
	p.next()
	return m
}

func (p *parser) afterMatch() (overlap bool) {
	if p.needAll("MATCH SKIP"); p.take("PAST") {
		p.needAll("LAST ROW")
		return false
	} else if p.need("TO"); !p.take("NEXT") {
		Fail(p.token.at, "there is no SKIP TO a variable; use SKIP PAST LAST ROW or SKIP TO NEXT ROW")
	}
	p.need("ROW")
	return true
}

var notInPatterns = map[string]string{
	"|":       "a pattern has no alternation; DEFINE one variable with OR",
	"(":       "a pattern has no groups; write the variables out",
	"PERMUTE": "a pattern has no PERMUTE; join a match for each order with UNION ALL",
	"^":       "a pattern has no anchors",
	"$":       "a pattern has no anchors; end it with NOT and a variable",
	"{":       "a pattern has no exclusions, since a match gives one row",
}

func (p *parser) pattern() (terms []Term) {
	for p.need("("); len(terms) == 0 || !p.take(")"); {
		at := p.token.at
		if remedy, ok := notInPatterns[p.token.key]; ok {
			Fail(at, "%s", remedy)
		} else if len(terms) > 0 && terms[len(terms)-1].Absent {
			Fail(at, "NOT may stand only before the last variable of a pattern")
		} else if len(terms) == maxTerms {
			Fail(at, "a pattern has at most %d variables; repeat one with {n}", maxTerms)
		}
		t := Term{Absent: p.take("NOT")}
		if t.Variable = strings.ToUpper(p.name("a variable")); !t.Absent {
			t.Min, t.Max = p.quantifier()
			t.Lazy = p.take("?")
		}
		if !t.Absent && (t.Max == 0 || t.Max > 0 && t.Max < t.Min) {
			Fail(at, "%s can take no rows", t)
		}
		terms = append(terms, t)
	}
	return terms
}

func (p *parser) quantifier() (fewest, most int64) {
	switch {
	case p.take("*"):
		return 0, -1
	case p.take("+"):
		return 1, -1
	case p.take("?"):
		return 0, 1
	case !p.at("{") || p.peek().key == "-":
		return 1, 1
	}
	if p.next(); !p.at(",") {
		fewest = p.count("a number of rows")
	}
	if most = fewest; p.take(",") {
		if most = -1; !p.at("}") {
			most = p.count("a number of rows")
		}
	}
	p.need("}")
	return fewest, most
}
