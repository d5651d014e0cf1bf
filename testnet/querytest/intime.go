// The layers of Compose that group, join and match. DuckDB has to spell out what goes by time.

package querytest

import "fmt"

const (
	totals = "k, SUM(v) AS v, MIN(s) AS s"
	ending = "UNIX_MS(window_end) - 1 | stop - 1"
)

func (c *composer) total(layer) layer {
	return layer{both: spell("SELECT MIN(n) AS n, "+totals+", MAX(t) AS t, #1 AS x FROM @r GROUP BY k, n % 3 #2", c.statistic(), both{ours: "EMIT FINAL"})}
}

// windowed returns our WINDOW, and DuckDB's rows of @r with the start and stop of each of their windows.
func (c *composer) windowed() (window, from both) {
	if c.IntN(5) == 0 {
		months := 1 + c.IntN(2)
		return both{ours: fmt.Sprintf("WINDOW SLIDING %d MONTHS EVERY 1 MONTH", months)}, both{"@r", fmt.Sprintf(
			"(SELECT *, EPOCH_MS(m) AS start, EPOCH_MS(m + INTERVAL %d MONTH) AS stop FROM "+
				"(SELECT *, DATE_TRUNC('month', EPOCH_MS(t::BIGINT)) - TO_MONTHS(back::INT) AS m FROM @r, RANGE(%[1]d) w(back)))", months)}
	}
	slide := int64(10+c.IntN(60)) * hour
	size := pick(&c.generator, slide, slide, 2*slide, 5*slide/2)
	return both{ours: fmt.Sprintf("WINDOW SLIDING %dms EVERY %dms", size, slide)}, both{"@r", fmt.Sprintf(
		"(SELECT *, (t // %d - back) * %[1]d AS start, start + %d AS stop FROM @r, RANGE(3) w(back) WHERE t < stop)", slide, size)}
}

func (c *composer) window(layer) layer {
	window, from := c.windowed()
	return layer{timed: true, both: spell("SELECT MIN(n) * 10007 + (#1) % 10007 AS n, "+totals+", #1 AS t, #2 AS x FROM #3 GROUP BY k#4 #5",
		spell(ending), c.statistic(), from, both{theirs: ", stop"}, window)}
}

func (c *composer) session(layer) layer {
	gap := c.span(5 + c.IntN(40))
	return layer{timed: true, both: spell("SELECT MIN(n) AS n, "+totals+", #1 AS t, #2 AS x FROM #3", spell("UNIX_MS(window_end) - 1 | MAX(t) + #1 - 1", gap), c.statistic(),
		spell("@r GROUP BY k WINDOW SESSION #1 | (SELECT *, SUM(opens) OVER (PARTITION BY k ORDER BY t) AS session FROM "+
			"(SELECT *, COALESCE(t - LAG(t) OVER (PARTITION BY k ORDER BY t) >= #1, TRUE)::INT AS opens FROM @r)) GROUP BY k, session", gap))}
}

func (c *composer) rows(layer) layer {
	return layer{both: spell("SELECT MIN(n) AS n, "+totals+", #1 AS t, #2 AS x FROM #3", spell("UNIX_MS(window_end) - 1 | MAX(t)"), c.statistic(),
		spell("@r GROUP BY k WINDOW ROWS #1 | (SELECT *, (ROW_NUMBER() OVER (PARTITION BY k ORDER BY n) - 1) // #1 AS batch FROM @r) GROUP BY k, batch", c.upTo(9)))}
}

func (c *composer) early(layer) layer {
	every := 5 + c.IntN(20)
	size := every * (2 + c.IntN(4))
	return layer{last: true, both: spell("SELECT k, #1 AS x, #2", c.statistic(), spell(
		"window_final AS final, UNIX_MS(EVENT_TIME()) + 1 AS tick FROM @r GROUP BY k WINDOW TUMBLING #1 EMIT EVERY #2 | "+
			"tick % #1 = 0 AS final, tick FROM @r JOIN (SELECT k AS key, (t // #2 + 1) * #2 AS tick FROM @r UNION SELECT k, (t // #1 + 1) * #1 FROM @r) "+
			"ON k IS NOT DISTINCT FROM key AND t < tick AND t // #1 = (tick - 1) // #1 GROUP BY k, tick", c.span(size), c.span(every)))}
}

// inWindows works on the results of each window: it sorts, ranks, groups or joins them.
func (c *composer) inWindows(layer) layer {
	window, from := c.windowed()
	groups := func(where string) both {
		return spell("SELECT MIN(n) AS n, "+totals+", #1 AS w, #2 AS t FROM #3 WHERE "+where+" GROUP BY k#4 #5",
			spell("window_start | start"), spell(ending), from, both{theirs: ", start, stop"}, window)
	}
	all := groups("TRUE")
	return layer{last: true, both: pick(&c.generator,
		spell("SELECT * EXCLUDE (w) FROM (#1 ORDER BY v DESC, n LIMIT 2) | SELECT * EXCLUDE (w) FROM (#1) QUALIFY ROW_NUMBER() OVER (PARTITION BY w ORDER BY v DESC, n) <= 2", all),
		spell("SELECT n, t, #2 AS x FROM (#1)", all, pick(&c.generator, c.across(same("PARTITION BY w ORDER BY v, n"), true), spell("#1 OVER (PARTITION BY w)", c.statistic()))),
		spell("SELECT n, t, LAG(v) OVER (PARTITION BY k ORDER BY w) AS x FROM (#1)", all),
		spell("SELECT MAX(t) AS t, #2 AS x FROM (#1) GROUP BY w", all, c.statistic()),
		spell("SELECT p.n, q.v, COALESCE(p.t, q.t) AS t FROM (#1) p #3 (#2) q ON p.w = q.w AND p.k = q.k", groups("v > 9"), groups("v < 15"), c.oneOf("JOIN", "LEFT JOIN", "FULL JOIN")),
		spell("SELECT b.n, p.v, p.t FROM b JOIN (#1) p ON b.k = p.k AND b.t >= p.w AND b.t <= p.t", all),
	)}
}

func (c *composer) joinInTime(layer) layer {
	hours := 1 + c.IntN(30)
	kind := pick(&c.generator, "JOIN", "JOIN", "LEFT JOIN", "FULL JOIN")
	near := pick(&c.generator,
		spell("WITHIN #1 | AND ABS(p.t - b.t) <= #1", c.span(hours)),
		spell("AND b.t BETWEEN p.t AND p.t + #1", both{fmt.Sprintf("INTERVAL %d HOUR", hours), c.span(hours).theirs}),
		spell("AND b.t < p.t AND b.t > p.t - #1", both{fmt.Sprintf("INTERVAL '%d hours'", hours), c.span(hours).theirs}))
	return layer{both: spell("SELECT COALESCE(p.n, -1) * 1000 + COALESCE(b.n, 999) AS n, p.k, p.v + b.v AS v, COALESCE(b.s, 'C') AS s, p.t FROM @r p "+kind+" b ON p.k = b.k #1 #2 WHERE #3",
		c.oneOf("", "AND p.v > b.v", "AND p.v > 5"), near, c.oneOf("TRUE", "p.v IS DISTINCT FROM 3", "COALESCE(b.v, 9) > 4"))}
}

func (c *composer) asOf(layer) layer {
	// Of rows with one time, DuckDB may take any.
	key := pick(&c.generator, "k", "s")
	right := "(SELECT * FROM b QUALIFY ROW_NUMBER() OVER (PARTITION BY t, k, #1 ORDER BY n DESC) = 1)"
	return layer{timed: true, both: spell("SELECT p.n, p.k, p.v - q.v AS v, p.s, p.t, q.n AS x FROM @r p ASOF #1 JOIN #2 q ON #3 AND p.t #4 q.t WHERE #5",
		c.oneOf("", "LEFT"), spell("b | "+right, same(key)),
		same("p.k = q.k AND p."+key+" = q."+key), c.oneOf(">=", ">"), c.oneOf("TRUE", "COALESCE(q.v, 9) > 4"))}
}

func (c *composer) match(layer) layer {
	const start = "SELECT * FROM @r MATCH_RECOGNIZE (PARTITION BY k ORDER BY t MEASURES A.n AS n, A.v AS v, A.s AS s, A.t AS t, "
	const rows = "SELECT k, n, v, s, t, "
	const w = " FROM @r WINDOW w AS (PARTITION BY k ORDER BY t, n) QUALIFY "
	return layer{both: spell(pick(&c.generator,
		start+"SUM(B.v) AS x AFTER MATCH SKIP TO NEXT ROW PATTERN (A B{2}) WITHIN #1 DEFINE B AS v > PREV(v)) | "+
			rows+"LEAD(v) OVER w + LEAD(v, 2) OVER w AS x"+w+"LEAD(v) OVER w > v AND LEAD(v, 2) OVER w > LEAD(v) OVER w AND LEAD(t, 2) OVER w <= t + #1",
		start+"PREV(A.v, 2) AS x PATTERN (A NOT B) WITHIN #1 DEFINE A AS v > 3) | "+
			rows+"LAG(v, 2) OVER w AS x"+w+"v > 3 AND COALESCE(LEAD(t) OVER w > t + #1, TRUE)",
		start+"COUNT(B.*) AS x PATTERN (A B+) WITHIN 999d DEFINE B AS v >= PREV(v)) | "+
			"SELECT k, FIRST(n ORDER BY t, n) AS n, FIRST(v ORDER BY t, n) AS v, FIRST(s ORDER BY t, n) AS s, MIN(t) AS t, COUNT(*) - 1 AS x FROM "+
			"(SELECT *, SUM(opens) OVER (PARTITION BY k ORDER BY t, n) AS run FROM "+
			"(SELECT *, COALESCE(v < LAG(v) OVER (PARTITION BY k ORDER BY t, n), TRUE)::INT AS opens FROM @r)) GROUP BY k, run HAVING COUNT(*) > 1",
	), c.span(10+c.IntN(90)))}
}
