// WINDOW, WITHIN, and lengths of time.

package syntax

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
)

const (
	maxCount  = 1 << 40 // rows
	maxMonths = 1200
)

var (
	spanPattern   = regexp.MustCompile(`^[\w.]+`)
	monthsPattern = regexp.MustCompile(`^(\d+) ?(\pL+)$`)
)

func (p *parser) window(q *Query) {
	switch {
	case p.take("ROWS"), p.take("TUMBLING") && p.peek().key == "ROWS":
		at := p.token.at
		if q.Rows = p.count("a number of rows"); q.Rows == 0 {
			Fail(at, "a window needs at least 1 row")
		} else if p.take("ROWS"); p.at("EVERY") {
			Fail(p.token.at, "a window of rows does not slide; use OVER (ROWS %d PRECEDING)", q.Rows-1)
		}
	case p.last.key == "TUMBLING":
		q.Size = p.period()
		q.Slide = q.Size
	case p.take("SLIDING"):
		q.Size = p.period()
		p.need("EVERY")
		q.Slide = p.period()
	case p.take("SESSION"):
		q.Gap = p.span()
	default:
		p.expected("TUMBLING, SLIDING, SESSION or ROWS")
	}
}

func (p *parser) count(what string) int64 {
	n, err := strconv.ParseInt(p.token.text, 10, 64)
	if p.token.kind != number || err != nil || n > maxCount {
		p.expected(what)
	}
	p.next()
	return n
}

func (p *parser) within(q *Query) bool {
	if !p.take("WITHIN") {
		return false
	}
	span := p.span()
	if q.Within != nil && q.Within.Ms != span.Ms {
		Fail(span.At, "one WITHIN holds for all the streams of a query; for another span, join in a subquery")
	}
	q.Within = span
	return true
}

func (p *parser) span() *Span {
	span := p.period()
	if span.Months > 0 {
		Fail(span.At, "months differ in length, so only WINDOW TUMBLING and SLIDING take them; write days, such as 30d")
	}
	return span
}

// period reads a span, or a number of months, quarters or years.
func (p *parser) period() *Span {
	const what = "a length of time such as 500ms, 10s, 5m, 2h or 1d, of at most 100 years"
	p.take("INTERVAL")
	start := p.token
	spelled := start.text
	switch start.kind {
	case text:
		p.next()
	case number:
		spelled = spanPattern.FindString(p.source[start.at:])
		p.skipTo(start.at + len(spelled))
	default:
		p.expected(what)
	}
	isUnit := timestamp.Unit(p.token.text) != 0 || timestamp.Months(p.token.text) != 0
	if strings.Trim(spelled, "0123456789.") == "" && p.token.kind == word && isUnit {
		spelled += p.next().text
	}
	if match := monthsPattern.FindStringSubmatch(spelled); match != nil {
		n, _ := strconv.ParseInt(match[1], 10, 16) // too large a one stays too large
		if n *= int64(timestamp.Months(match[2])); 0 < n && n <= maxMonths {
			return &Span{Months: n, At: start.at}
		}
	}
	ms, ok := timestamp.ParseSpan(spelled)
	if !ok {
		Fail(start.at, "expected %s but found %q", what, spelled)
	}
	return &Span{Ms: ms, At: start.at}
}
