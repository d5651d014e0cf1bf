package syntax

import "testing"

var canonical = map[string]string{
	`[1, {'a b': x & 0xF}]`: `JSON_ARRAY(1, JSON_OBJECT('a b', BITAND(x, 15)))`,
	`list(a order by b asc nulls last, c desc nulls first) filter (when d)`:                                `list(a ORDER BY b, c DESC NULLS FIRST) FILTER (WHERE d)`,
	`sum(a) over (partition by b order by c range between interval '90' second preceding and current row)`: `sum(a) OVER (PARTITION BY b ORDER BY c RANGE 90s PRECEDING)`,
	`f(a) over (rows between unbounded preceding and 2 following)`:                                         `f(a) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND 2 FOLLOWING)`,
	`((a))+(b*c)`:                      `a + b * c`,
	`(a+b)*c-(d-e)`:                    `(a + b) * c - (d - e)`,
	`15<delay and x!=007`:              `delay > 15 AND x <> 7`,
	`- - a - -1`:                       `-(-a) - -1`,
	`a not in (1,'it''s')`:             `NOT a IN (1, 'it''s')`,
	`not a is null`:                    `a IS NOT NULL`,
	`(not a) is distinct from b`:       `(NOT a) IS DISTINCT FROM b`,
	`a between (b and c) and d and e`:  `a BETWEEN (b AND c) AND d AND e`,
	`a like b || '%' escape '!'`:       `a LIKE b || '%' ESCAPE '!'`,
	"`a \"b`.from[0].\"c\"":            `"a ""b"."from"[0].c`,
	`case end when 1 then else end`:    `CASE (end) WHEN 1 THEN "else" ELSE NULL END`,
	`cast(f(distinct $.a) as varchar)`: `CAST(f(DISTINCT $.a) AS TEXT)`,
}

func TestCanonicalText(t *testing.T) {
	for text, want := range canonical {
		if e, err := ParseExpr(text); err != nil || e.String() != want {
			t.Errorf("%s: got %v, %v; want %s", text, e, err, want)
		}
	}
}

// The canonical text of an expression parses to one with the same text.
func FuzzParseExpr(f *testing.F) {
	for text := range canonical {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		q, err := Parse("SELECT " + text + " FROM s")
		if err != nil {
			return
		}
		e := q.Items[0].Expr
		if e.Find(func(e *Expr) bool { return e.Kind == Star }) != nil { // which no step stores
			return
		}
		if again, err := ParseExpr(e.String()); err != nil || again.String() != e.String() {
			t.Fatalf("%s became %v, %v", e, again, err)
		}
	})
}
