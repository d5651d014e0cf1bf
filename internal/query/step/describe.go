// What `explain` says of a step.

package step

import (
	"fmt"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
)

// String says in one line what s does, in the words of the query.
func (s *Step) String() string {
	switch {
	case s.Behind:
		return "the records that are behind the watermark"
	case s.Move != nil:
		return "follow each primary key from one join key to the next"
	case s.Shuffle != nil && s.Shuffle.Seed && len(s.Where) == 1 && s.Where[0] == "FALSE":
		return "start the result, in case no row reaches it"
	}
	var l line
	l.add("STREAM ", s.columns(), ", ")
	for _, u := range s.Unnest {
		l = append(l, "UNNEST("+words([]string{u.Expr})[0]+") AS "+u.Name)
	}
	switch {
	case s.Join != nil:
		s.Join.describe(&l, s.Sorted)
	case s.Match != nil:
		s.Match.describe(&l)
	}
	switch g := s.Group; {
	case g != nil:
		l.add("GROUP BY ", g.By, ", ")
		l.add("HAVING ", words(s.Where), " AND ")
		g.describe(&l)
	case s.Over != nil:
		l.add("QUALIFY ", words(s.Where), " AND ")
		s.Over.describe(&l)
	case s.Shuffle != nil:
		l.add("WHEN ", append(words(s.Where), words(s.Shuffle.Current)...), " AND ")
	default:
		l.add("WHEN ", words(s.Where), " AND ")
	}
	if s.TTL > 0 {
		l = append(l, "with a ttl of", timestamp.Span(s.TTL))
	}
	if s.Shuffle != nil && s.Shuffle.Rank != "" {
		l = append(l, "keyed by its place in the order")
	} else if s.Shuffle != nil {
		l.add("keyed by ", words(s.Shuffle.Key), ", ")
	}
	if len(l) == 0 {
		return "pass on a row for each record"
	}
	return strings.NewReplacer("\n", " ", "\r", " ").Replace(strings.Join(l, " "))
}

type line []string

func (l *line) add(keyword string, items []string, separator string) {
	if len(items) > 0 {
		*l = append(*l, keyword+strings.Join(items, separator))
	}
}

func words(texts []string) (all []string) {
	for _, text := range texts {
		if e, err := syntax.ParseExpr(text); err == nil {
			if text = e.Rewrite(unwrap).Words(); e.Is("OR") {
				text = "(" + text + ")"
			}
		}
		all = append(all, plainly.Replace(text))
	}
	return all
}

var plainly = strings.NewReplacer("$window_", "window_", "WINDOW_START()", "window_start", "WINDOW_END()", "window_end", RowField, "row")

// unwrap hides the conversions by which a field passes through a script.
func unwrap(e *syntax.Expr) *syntax.Expr {
	if e.Kind == syntax.Call && (e.Name == "TO_JSON" || e.Name == "FROM_JSON") && len(e.Args) == 1 {
		return e.Args[0].Rewrite(unwrap)
	}
	return nil
}

func (s *Step) columns() (all []string) {
	for _, c := range s.Select {
		text := words([]string{c.Expr})[0]
		switch {
		case c.Spread:
			text = star(text)
		case c.Name == Arguments:
			text = "the arguments of its functions"
		case s.Shuffle == nil && !strings.EqualFold(text, c.Name) && !strings.HasSuffix(text, "."+c.Name):
			text += " AS " + c.Name
		}
		all = append(all, text)
	}
	return append(all, s.Keep...)
}

func (g *Group) describe(l *line) {
	span := timestamp.Span
	if g.Months {
		span = func(n int64) string { return fmt.Sprint(n, " MONTH") }
	}
	switch {
	case g.Size > g.Slide:
		*l = append(*l, "WINDOW SLIDING", span(g.Size), "EVERY", span(g.Slide))
	case g.Size == 1 && !g.Months:
		*l = append(*l, "for each event time")
	case g.Size > 0:
		*l = append(*l, "WINDOW TUMBLING", span(g.Size))
	case g.Gap > 0:
		*l = append(*l, "WINDOW SESSION", span(g.Gap))
	case g.Rows > 0:
		*l = append(*l, fmt.Sprint("WINDOW ROWS ", g.Rows))
	case g.Final:
		*l = append(*l, "EMIT FINAL")
	}
	if g.Every > 0 {
		*l = append(*l, "EMIT EVERY", timestamp.Span(g.Every))
	}
}

func (o *Over) describe(l *line) {
	if e, err := syntax.ParseExpr(o.Functions[0].Expr); err == nil && o.Functions[0].Name == RowField && e.Kind == syntax.Windowed {
		_, _, order, _ := e.Window()
		var terms []string
		for _, term := range order {
			terms = append(terms, plainly.Replace(term.Words()))
		}
		l.add("ORDER BY ", terms, ", ")
	}
	*l = append(*l, map[Pace]string{EachRow: "by arrival", EachTime: "by event time", EachWindow: "in each window", AtEnd: "at the end"}[o.Pace])
	if o.Top > 0 {
		*l = append(*l, fmt.Sprintf("(the first %d of each key)", o.Top))
	}
}

func (m *Match) describe(l *line) {
	var terms, define []string
	for _, term := range m.Pattern {
		terms = append(terms, term.String())
	}
	if *l = append(*l, "PATTERN ("+strings.Join(terms, " ")+")"); m.Within > 0 {
		*l = append(*l, "WITHIN", timestamp.Span(m.Within))
	}
	for _, c := range m.Define {
		define = append(define, c.Name+" AS "+words([]string{c.Expr})[0])
	}
	l.add("DEFINE ", define, ", ")
}

// star spells the spread of an expression.
func star(text string) string {
	if inner, ok := strings.CutPrefix(text, "JSON_REMOVE("); ok {
		object, names, _ := strings.Cut(inner, ", ")
		return star(object) + " EXCLUDE (" + strings.ReplaceAll(names, "'", "")
	} else if !strings.HasSuffix(text, "$") {
		return text + ".*"
	}
	return strings.TrimSuffix(text, "$") + "*"
}

func (j *Join) describe(l *line, sorted *Sorted) {
	notes := map[Hold]string{Table: " (table)", Latest: " (latest)", ByID: " (by primary key)"}
	for i, in := range j.Inputs {
		keyword := "JOIN"
		switch {
		case i == 0:
			keyword = "FROM"
		case j.Inputs[0].Left:
			keyword = "FULL JOIN"
		case in.Left:
			keyword = "LEFT JOIN"
		}
		if i > 0 && sorted != nil {
			keyword = "ASOF " + keyword
		}
		*l = append(*l, keyword, in.Name+notes[in.Hold])
		var on []string
		for n, key := range in.Key {
			if i > 0 && n < len(j.Inputs[0].Key) {
				on = append(on, j.Inputs[0].Key[n]+" = "+key)
			}
		}
		l.add("ON ", append(on, words(in.On)...), " AND ")
	}
	if j.timely() {
		*l = append(*l, "WITHIN", timestamp.Span(j.Within))
	}
}
