// Random queries that put the streaming constructs on top of each other, in our language and
// in DuckDB's. Every layer reads and writes rows with the same fields:
//
//	n  a number that no other row has
//	k  a key, or null
//	v  an integer, or null
//	s  a text
//	t  a time, in Unix milliseconds
//	x  whatever the layer is about; the next one does not read it

package querytest

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Disorder is the most by which a record of Events is behind an earlier one, in milliseconds.
const Disorder = 12 * hour

// Events returns the streams a and b, each of so many records over a few months.
func Events(rng *rand.Rand, records int) map[string]*Dataset {
	data := map[string]*Dataset{}
	for _, name := range []string{"a", "b"} {
		d, clock := &Dataset{Name: name}, int64(1768867200_000) // 20 January 2026
		orNull := func(n int) any { return map[bool]any{false: n, true: "null"}[rng.IntN(12) == 0] }
		for n := range records {
			clock += rng.Int64N(12) * hour
			t := clock - rng.Int64N(13)*hour*rng.Int64N(2)
			text := []string{"ab", "b-c", "é-ab-ab", "", "C"}[rng.IntN(5)]
			d.Rows = append(d.Rows, fmt.Sprintf(`{"n":%d,"k":%v,"v":%v,"s":%q,"t":%d}`, n, orNull(rng.IntN(4)), orNull(rng.IntN(30)-5), text, t))
			d.Times = append(d.Times, t)
		}
		data[name] = d
	}
	return data
}

// A layer is a query, and what is known of its rows.
type layer struct {
	both
	timed   bool // t is their event time
	arrives bool // in order of n
	last    bool // nothing may read them
	ordered bool
}

type composer struct {
	generator
	names int
}

// Compose returns a query over Events, whose streams have their event time in t.
func Compose(rng *rand.Rand) Query {
	c := &composer{generator: generator{Rand: rng}}
	l := layer{both: same("SELECT * FROM a"), timed: true, arrives: true}
	for depth := 1 + c.IntN(3); depth > 0 && !l.last; depth-- {
		ways := []func(layer) layer{c.scalars, c.unnest, c.distinct, c.overAll, c.total, c.sorted}
		if l.timed {
			ways = append(ways, c.union, c.overTime, c.overTime, c.overSpan, c.window, c.window, c.session, c.early, c.inWindows, c.inWindows, c.joinInTime, c.joinInTime, c.asOf)
		}
		if l.timed && l.arrives {
			ways = append(ways, c.overArrival, c.overArrival, c.rows, c.match, c.match)
		}
		l = c.over(l, pick(&c.generator, ways...)(l))
	}
	return Query{Ours: l.ours, Theirs: l.theirs, Ordered: l.ordered}
}

// over returns a layer with another in place of its @r.
func (c *composer) over(inner, outer layer) layer {
	c.names++
	name := fmt.Sprint("r", c.names)
	with := func(inner, outer string) string {
		return fmt.Sprintf("WITH %s AS (%s) %s", name, inner, strings.ReplaceAll(outer, "@r", name))
	}
	if outer.theirs = with(inner.theirs, outer.theirs); c.IntN(2) == 0 {
		outer.ours = with(inner.ours, outer.ours)
	} else {
		outer.ours = strings.ReplaceAll(outer.ours, "@r", "("+inner.ours+")")
	}
	return outer
}

func (c *composer) oneOf(forms ...string) both { return spell(pick(&c.generator, forms...)) }

func (c *composer) upTo(n int) both { return same(fmt.Sprint(1 + c.IntN(n))) }

// span returns some hours, as we write them and in milliseconds.
func (c *composer) span(hours int) both {
	return both{fmt.Sprint(hours, "h"), fmt.Sprint(int64(hours)*hour, "::BIGINT")}
}

func (c *composer) scalars(l layer) layer {
	l.both = spell("SELECT * EXCLUDE (y), #1 AS x FROM (SELECT n, k, v - 1 AS v, s, t, [v, k, 3] AS y FROM @r) WHERE #2", c.oneOf(
		"SPLIT(s, '-')", "REGEXP_REPLACE(s, '(a)(b)', '\\2\\1')", "REGEXP_REPLACE(s, 'B|c', '', 'gi')", "REGEXP_EXTRACT_ALL(s, '(a)(b)', 2)",
		"MD5(s)", "SHA1(s)", "SHA256(s)", "HEX(s)", "HEX(n)", "BASE64(s) | BASE64(ENCODE(s))", "FROM_BASE64(BASE64(s)) | s", "LPAD(s, 4, 'xy')", "RPAD(s, 3, '.')",
		"v & 6", "XOR(v, n)", "~v", "n << k", "v >> 1", "BIT_COUNT(n)", "LIST_SORT(y)", "LIST_SUM(y)", "ARRAY_CONTAINS(y, 2)", "ARRAY_LENGTH(y)",
		"ARRAY_CONCAT(y, [n])", "ARRAY_APPEND(y, n)", "FLATTEN([y, y])", "ARRAY_REVERSE(y)", "ARRAY_TO_STRING(y, '+')", "ARRAY_SLICE(y, 1, 3) | y[2:3]",
		"{'k': k, 's': s}", "JSON_KEYS({'k': k, 's': s}) | ['k', 's']", "JSON_MERGE_PATCH({'k': 1, 'v': 2}, {'k': k}) | JSON_MERGE_PATCH('{\"k\":1,\"v\":2}', TO_JSON({'k': k}))",
	), c.oneOf("TRUE", "v > 2", "n % 3 <> 0", "k IS DISTINCT FROM 1"))
	return l
}

func (c *composer) unnest(l layer) layer {
	l.both = spell("SELECT n * 4 + i AS n, k, v + i AS v, e AS s, t, i AS x FROM @r, UNNEST(SPLIT(s, '-')) WITH ORDINALITY AS u(e, i) WHERE #1",
		c.oneOf("TRUE", "e <> 'b' AND v > 0"))
	return l
}

func (c *composer) union(layer) layer {
	return layer{timed: true, both: same("SELECT n * 2 AS n, k, v, s, t FROM @r UNION ALL SELECT n * 2 + 1, k, -v, s, t FROM b WHERE v > 9")}
}

func (c *composer) distinct(layer) layer {
	const row = "COALESCE(k, 9) * 100 + COALESCE(v % 5, 9) AS n, k, v % 5 AS v, 'ab' AS s, 0 AS t FROM @r"
	return layer{both: c.oneOf("SELECT DISTINCT "+row, "SELECT "+row+" WHERE v > 9 UNION SELECT "+row+" WHERE v < 20")}
}

// statistic returns an aggregate whose value does not depend on the order of its rows.
func (c *composer) statistic() both {
	call := c.oneOf("COUNT(*)", "SUM(v)", "AVG(v)", "MIN(v)", "MAX(s)", "COUNT(DISTINCT v)", "SUM(DISTINCT v)", "MEDIAN(v)", "MEDIAN(DISTINCT v)",
		"PERCENTILE(v, 0.9) | QUANTILE_CONT(v, 0.9)", "STDDEV(v)", "VARIANCE(v)", "VAR_POP(v)", "STDDEV_POP(v)", "CORR(v, k)", "COVAR_SAMP(v, k)", "COVAR_POP(k, v)",
		"ARRAY_AGG(v ORDER BY n)", "STRING_AGG(s, '+' ORDER BY v DESC NULLS FIRST, n)", "ARG_MIN(v, n)", "ARG_MAX(s, n)", "APPROX_COUNT_DISTINCT(v) | COUNT(DISTINCT v)")
	return spell(pick(&c.generator, "#1", "#1", "#1 FILTER (WHERE n % 3 > 0)"), call)
}

func (c *composer) partition() both {
	return c.oneOf("PARTITION BY k", "PARTITION BY k, s", "PARTITION BY n % 2", "")
}

// across returns a call over a window in which no rows tie.
func (c *composer) across(window both, ahead bool) both {
	frames := []string{"ROWS #3 PRECEDING", "ROWS #3 PRECEDING", "ROWS UNBOUNDED PRECEDING", "ROWS BETWEEN 30 PRECEDING AND #3 PRECEDING", "ROWS BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING"}
	plain := []string{"LAG(v)", "LAG(s, 3, 'none')", "ROW_NUMBER()"}
	if ahead {
		frames, plain = append(frames, "ROWS BETWEEN 3 PRECEDING AND #3 FOLLOWING", "ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING"), append(plain, "LEAD(v, 2)")
	}
	if c.IntN(4) == 0 {
		return spell("#1 OVER (#2)", c.oneOf(plain...), window)
	}
	call := pick(&c.generator, c.statistic(), c.statistic(), c.statistic(), c.oneOf("FIRST_VALUE(v)", "LAST_VALUE(v)", "ARRAY_AGG(v)"))
	return spell("#1 OVER (#2 "+pick(&c.generator, frames...)+")", call, window, c.upTo(20))
}

func (c *composer) overArrival(l layer) layer {
	window := func() both { return spell("#1 | #1 ORDER BY n", c.partition()) }
	l.both = spell("SELECT n, k, SUM(v) OVER (#1 ROWS 2 PRECEDING) AS v, s, t, #2 AS x FROM @r AS r #3", window(), c.across(window(), false),
		pick(&c.generator, same(""), spell("QUALIFY ROW_NUMBER() OVER (#1) <= 20", window())))
	l.arrives = false
	return l
}

func (c *composer) overTime(layer) layer {
	by := c.partition()
	x := pick(&c.generator,
		c.across(spell("#1 ORDER BY t, n", by), false),
		spell("#1 OVER (#2 ORDER BY t)", pick(&c.generator, c.statistic(), c.oneOf("RANK()", "DENSE_RANK()")), by),
		spell("#1 OVER (#2 RANGE #3 PRECEDING) | #1 OVER (#2 ORDER BY t RANGE #3 PRECEDING)", c.statistic(), by, c.span(1+c.IntN(200))),
		spell("#1 OVER (#2 ORDER BY t RANGE BETWEEN #3 PRECEDING AND #4 PRECEDING)", c.statistic(), by, c.span(99), c.span(1+c.IntN(20))))
	return layer{timed: true, both: spell("SELECT n, k, v, s, t, #1 AS x FROM @r", x)}
}

func (c *composer) overAll(layer) layer {
	by, order := c.partition(), c.oneOf("v", "v DESC", "s DESC, v NULLS FIRST")
	x := pick(&c.generator,
		c.across(spell("#1 ORDER BY #2, n", by, order), true),
		spell("#1 OVER (#2 #3)", c.statistic(), by, pick(&c.generator, same(""), spell("ORDER BY #1", order))),
		spell("DENSE_RANK() OVER (#1 ORDER BY #2)", by, order))
	if c.IntN(3) == 0 {
		x = spell(pick(&c.generator, "RANK() OVER (#1 ORDER BY #2)", "ROW_NUMBER() OVER (#1 ORDER BY #2, n DESC)"), by, order)
		return layer{both: spell("SELECT n, k, v, s, t, x FROM (SELECT *, #1 AS x FROM (SELECT n, k, v, s, t FROM @r)) WHERE x <= #2", x, c.upTo(5))}
	}
	return layer{both: spell("SELECT n, k, v, s, t, #1 AS x FROM @r #2", x, both{ours: "EMIT FINAL"})}
}

func (c *composer) overSpan(layer) layer {
	hours := 5 + c.IntN(50)
	return layer{both: spell("SELECT n, k, v, s, t, RANK() OVER (PARTITION BY #1 ORDER BY v DESC) AS place FROM @r QUALIFY place <= #2",
		both{fmt.Sprintf("DATE_TRUNC('%dh', t)", hours), "t // " + c.span(hours).theirs}, c.upTo(3))}
}

func (c *composer) sorted(layer) layer {
	return layer{ordered: true, last: true, both: spell("SELECT n, k, v, s, t FROM @r ORDER BY #1, n #2",
		c.oneOf("v", "3 DESC", "s DESC, k NULLS FIRST", "v / 7 DESC NULLS FIRST, s", "v > 9, t DESC"), c.oneOf("", "", "LIMIT 7", "LIMIT 5 OFFSET 3", "LIMIT 20000 OFFSET 2"))}
}
