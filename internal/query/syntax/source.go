// FROM and JOIN.

package syntax

import (
	"regexp"
	"strings"
)

var (
	namePattern = regexp.MustCompile(`^[\pL\pN_]+(-[\pL\pN_]+)*`)
	oddPattern  = regexp.MustCompile(`-|(^|\.)\d`)
)

func (p *parser) sources(q *Query) {
	if p.atUnnest() {
		Fail(p.token.at, "UNNEST follows the stream that has the array, as in FROM orders, UNNEST(items) AS item")
	}
	q.Sources = append(q.Sources, p.relation())
	for {
		if p.within(q) {
			continue
		}
		kind, on, found := p.joinKind()
		if !found {
			return
		} else if p.atUnnest() {
			q.Unnests = append(q.Unnests, p.unnest(kind))
			continue
		}
		source := p.relation()
		if p.within(q); on {
			if !p.take("ON") {
				p.stuck("ON", "WITHIN")
			}
			source.Left, source.Full, source.AsOf, source.On = kind.Left, kind.Full, kind.AsOf, p.expr()
		}
		q.Sources = append(q.Sources, source)
	}
}

// joinKind reads a comma, or the words up to JOIN. on says whether an ON is due.
func (p *parser) joinKind() (kind Source, on, found bool) {
	switch {
	case p.take(","):
	case p.take("CROSS"):
		p.need("JOIN")
	case p.at("JOIN", "INNER", "LEFT", "FULL", "ASOF"):
		if remedy, ok := unsupported[p.bare.key]; ok && p.bare == p.last && p.at("JOIN") {
			Fail(p.bare.at, "%s", remedy)
		}
		kind.AsOf = p.take("ASOF")
		kind.Full = !kind.AsOf && p.take("FULL")
		if kind.Left = kind.Full || p.take("LEFT"); kind.Left {
			p.take("OUTER")
		} else {
			p.take("INNER")
		}
		p.need("JOIN")
		on = true
	default:
		return kind, false, false
	}
	if p.at("LATERAL") && p.peek().key == "(" {
		Fail(p.token.at, "there is no LATERAL subquery; use JOIN, or UNNEST for an array")
	} else if p.at("LATERAL") && p.peek().key == "UNNEST" {
		p.next()
	}
	return kind, on, true
}

func (p *parser) atUnnest() bool { return p.at("UNNEST") && p.peek().key == "(" }

func (p *parser) unnest(kind Source) Unnest {
	if at := p.next().at; kind.Full || kind.AsOf {
		Fail(at, "UNNEST is joined with a comma, JOIN or LEFT JOIN")
	}
	p.need("(")
	u := Unnest{Array: p.expr(), Left: kind.Left}
	p.need(")")
	numbered := p.take("WITH")
	if numbered {
		p.need("ORDINALITY")
		u.Index = "ordinality"
	}
	if u.Name = p.alias(); u.Name == "" {
		u.Name = "unnest"
	} else if p.take("(") {
		if u.Alias, u.Name = u.Name, p.name("a name for the element"); numbered && p.take(",") {
			u.Index = p.name("a name for its number")
		}
		p.need(")")
	}
	if p.take("ON") {
		u.On = p.expr()
	}
	return u
}

// relation reads one stream or subquery, with its alias.
func (p *parser) relation() Source {
	source := Source{At: p.token.at}
	if p.at("(") {
		source.Query = p.subquery()
	} else {
		source.Name = p.streamName()
		source.Query = p.named[source.Name]
	}
	if p.at("(") {
		Fail(source.At, "there are no table functions but UNNEST; for windows, write WINDOW TUMBLING, SLIDING or SESSION after GROUP BY")
	}
	if source.Alias = p.alias(); p.at("MATCH_RECOGNIZE") {
		source = Source{At: p.next().at, Match: p.match(source), Name: source.Name}
		source.Alias = p.alias()
	}
	return source
}

func (p *parser) streamName() (whole string) {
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
		if whole += name; !strings.HasPrefix(p.source[p.token.at:], ".") {
			break
		}
		whole += "."
		p.skipTo(p.token.at + 1)
	}
	for _, name := range []string{whole, whole[strings.LastIndexByte(whole, '.')+1:]} {
		if oddPattern.MatchString(name) {
			p.dashed = append(p.dashed, name)
		}
	}
	return whole
}
