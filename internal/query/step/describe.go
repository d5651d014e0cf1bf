// What `explain` says of a step.

package step

import (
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
	if s.Join != nil {
		s.Join.describe(&l)
	}
	if g := s.Group; g != nil {
		l.add("GROUP BY ", g.By, ", ")
		l.add("HAVING ", words(s.Where), " AND ")
		g.describe(&l)
	} else if s.Shuffle != nil {
		l.add("WHEN ", append(words(s.Where), words(s.Shuffle.Current)...), " AND ")
	} else {
		l.add("WHEN ", words(s.Where), " AND ")
	}
	if s.Shuffle != nil {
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
		all = append(all, strings.ReplaceAll(text, "$window_", "window_"))
	}
	return all
}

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
			text = strings.TrimSuffix(text, "$") + "*"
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
	switch {
	case g.Size > g.Slide:
		*l = append(*l, "WINDOW SLIDING", timestamp.Span(g.Size), "EVERY", timestamp.Span(g.Slide))
	case g.Size > 0:
		*l = append(*l, "WINDOW TUMBLING", timestamp.Span(g.Size))
	case g.Final:
		*l = append(*l, "EMIT FINAL")
	}
}

func (j *Join) describe(l *line) {
	notes := map[Hold]string{Table: " (table)", Latest: " (latest)", ByID: " (by primary key)"}
	for i, in := range j.Inputs {
		keyword := "JOIN"
		if i == 0 {
			keyword = "FROM"
		} else if in.Left {
			keyword = "LEFT JOIN"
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
