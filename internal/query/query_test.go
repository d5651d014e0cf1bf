package query_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/query"
)

func evaluate(t *testing.T, expression, data string) string {
	t.Helper()
	return evaluateIn(t, "", expression, data)
}

// evaluateIn returns an expression's JSON in a zone, or its error up to the remedy.
func evaluateIn(t *testing.T, zone, expression, data string) string {
	t.Helper()
	env := env
	env.Zone = zone
	d := newDriver(t, "SELECT "+expression+" AS v FROM s", env, 1)
	d.tolerant = true
	d.feed("s", data, 61_000)
	if d.finish(); len(d.skipped) > 0 {
		return "error " + strings.Split(d.skipped[0], ";")[0]
	}
	return strings.TrimSuffix(strings.TrimPrefix(d.results[0], `{"v":`), "}")
}

func checkExpressions(t *testing.T, zone, data, lines string) {
	t.Helper()
	for line := range strings.SplitSeq(strings.TrimSpace(lines), "\n") {
		expression, want, _ := strings.Cut(strings.TrimSpace(line), " → ")
		if got := evaluateIn(t, zone, expression, data); got != want {
			t.Errorf("%s is %s, want %s", expression, got, want)
		}
	}
}

func TestExpressions(t *testing.T) {
	const data = `{"day":"2001/01/31 23:59","max":9223372036854775807,"big":-123456789012345678901234567890,"huge":1e999,"s":"a\"\u00e9","a":[1,[2],{"b":3}],"o":{"y":1.0,"x":2}}`
	checkExpressions(t, "", data, `
		1 + 2 * 3 - -4 % 3 → 8
		2 - (3 - 4) → 3
		- (- (1 + .5)) → 1.5
		NOT 1 = 2 AND 2 > 1 → true
		(NOT TRUE) IS NULL → false
		'a' || 1 + 2 || TRUE → "a3true"
		'a' || NULL → null
		max + 1 → 9223372036854775808
		-max - 2 → -9223372036854775809
		max * -max → -85070591730234615847396907784232501249
		(max + 1) - 1 = max → true
		max / 7 → 1317624576693539401
		big % 1000 → -890
		big / 10 → -12345678901234567890123456789
		big % 0 → null
		big < max AND big < -1e29 AND big > big * 2 → true
		9007199254740993 > 9007199254740992.0 → true
		ABS(big) → 123456789012345678901234567890
		PRECISION(big, -28) → -120000000000000000000000000000
		PRECISION(1.005, 2) → 1.01
		PRECISION(1.00499999, 2) → 1
		PRECISION(-0.004, 2) → 0
		PRECISION(1.5e-20, 20) → 2e-20
		PRECISION(1234.5, -1) → 1230
		FLOOR(1e20) → 100000000000000000000
		0.1 + 0.2 → 0.30000000000000004
		1e21 * 1 → 1e+21
		1 / 1e7 → 1e-7
		1e308 * 10 → error 1E308 * 10 is too large to compute
		0 / 0 → null
		1.5 % 0 → null
		SQRT(-1) → null
		POWER(2, -1) → 0.5
		POWER(10, 100000) → null
		huge + 1 → null
		s = 'a"é' → true
		s || '''' → "a\"é'"
		s LIKE '___' → true
		'mississippi' LIKE '%iss%ipp_' → true
		'mississippi' LIKE '%iss%iss%iss%' → false
		'' LIKE '' → true
		120 LIKE '1%' → true
		'É' ILIKE 'é' → true
		1 <> 'a' → true
		NOT 1 → error 1 is neither true nor false
		1.0 IN ('1', 1) → true
		NULL IN (1) → null
		1 BETWEEN 2 AND NULL → false
		o = JSON_OBJECT('x', 2, 'y', 1) → true
		a[1][0] + a[-1].b + o['x'] → 7
		a[3] → null
		a[-4] → null
		s.x → null
		LENGTH(a) → 3
		TYPEOF(a) || TYPEOF(o) || TYPEOF(z) → "arrayobjectnull"
		MIN(2, NULL, 1.50, 'a') → 1.50
		CAST(' 1e2 ' AS INT) → 100
		CAST('nan' AS REAL) → null
		CAST('true' AS BOOL) AND CAST(2 AS BOOL) → true
		FROM_JSON('{') → null
		RIGHT('Zürich', 9) || RIGHT('Zürich', 2) || LEFT('a', -1) → "Zürichch"
		SPLIT_PART('a,b', ',', 3) → ""
		REGEXP_LIKE('ab', '^a.$') → true
		EVENT_TIME() → "1970-01-01T00:01:01.000Z"
		NOW() > TIMESTAMP '2001-09-09' → true
		YEAR('soon') → error "soon" is not a time in ISO 8601 or an epoch number
		day >= TIMESTAMP '2001-02-01' OR COALESCE(z, day) > DATE '2001-02-01' → false
		DATE '2001-01-31' < day AND day BETWEEN DATE '2001-01-31' AND NOW() → true
		day + INTERVAL '1' HOUR - INTERVAL '2 days' + INTERVAL 1 MONTH → "2001-02-28T00:59:00.000Z"
		-'2'::INT + CAST('1.25' AS DOUBLE PRECISION) → -0.75
		CAST(1.255 AS DECIMAL(10, 2)) || CAST(1 AS VARCHAR(9)) → "1.261"
		SUBSTRING('abcd' FROM 2 FOR 2) || SUBSTRING('abcd' FROM 4) || POSITION('c' IN 'abc') → "bcd3"
		DATE_TRUNC('week', '2001-01-31') → "2001-01-29T00:00:00.000Z"
		DATE_TRUNC('quarter', '2001-06-30') → "2001-04-01T00:00:00.000Z"
		DATE_TRUNC('day', -1) → "1969-12-31T00:00:00.000Z"
		DATE_ADD('minute', -1.5, 90) → "1970-01-01T00:00:00.000Z"
		DATE_ADD('year', 9000, 0) → error 9000 leads to no time
		DATE_DIFF('year', '2001-02-01', '1999-02-02') → -1`)
}

func TestValuesAreReadAsWhatTheyPlainlyAre(t *testing.T) {
	const data = `{"t":"21.5","n":"7","code":"007","kg":"12 kg","empty":"","yes":"TRUE","long":"9007199254740993","a":[1],"log.time":5,"day":"2001/1/9 8:00"}`
	checkExpressions(t, "", data, `
		t > 20 AND t = 21.5 AND 22 > t AND t BETWEEN 3 AND 100 → true
		t * 2 → 43
		-t + n % 4 → -18.5
		long + 1 → 9007199254740994
		ROUND(t) + ABS(n) + SQRT('4') + SUM(t, n) → 59.5
		SUBSTR('abcdefgh', n) → "gh"
		GREATEST(n, 10) + LEAST(n, 10) → 17
		n IN (1, 7) AND 7 IN ('7.0', 'x') AND n IN (3 + 4) AND n IS NOT DISTINCT FROM 7 → true
		CASE n WHEN 7 THEN NULLIF(n, 7) ELSE 1 END → null
		yes AND yes = TRUE AND yes IS TRUE → true
		(n > 1) * 2 → 2
		log.time + 1 → 6
		t → "21.5"
		n = '7.0' OR n < '10' OR n IN ('7.0') OR code = 7 OR kg = 12 → false
		day < '2001-01-10' AND day > '2001-01-09T08:30+01:00' AND day <= '2001-01-09T08:00:00Z' → true
		'2001-01-09 23:00-05' > '2001-01-10' AND '2001/01/09' < '2001-01-10' AND '2001-01-09 10:00' > '2001-01-09T09:00' → true
		'2001-01-09T08:00:00.000001Z' < '2001-01-09T08:00:00.000002Z' → true
		DATE_TRUNC('day', day) = '2001-01-09' AND TIMESTAMP(day) IN ('2001-01-09 08:00') → true
		missing * 2 → null
		kg * 2 → error kg is "12 kg", which is not a number
		code + 1 → error code is "007", which is not a number
		empty + 1 → error empty is "", which is not a number
		20 < kg → error kg is "12 kg", which is not a number
		FLOOR(a) → error a is [1], which is not a number
		n + 0 > 'x' → error n + 0 is 7, which is neither less nor more than "x"
		kg * 2 IS NULL → error kg is "12 kg", which is not a number
		kg > 1 AND t > 1 → error kg is "12 kg", which is not a number
		CASE WHEN n THEN 1 END → error n is "7", which is neither true nor false
		HOUR(kg) → error kg is "12 kg", which is not a time in ISO 8601 or an epoch number
		kg > DATE '2001-01-01' → error kg is "12 kg", which is not a time in ISO 8601 or an epoch number
		kg > 1 AND kg <> '12 kg' → false
		kg > 1 OR t > 1 → true
		IF(TYPEOF(kg) = 'number', kg * 2, 0) + COALESCE(1, kg * 2) → 1
		COALESCE(TRY(kg * 2), CAST(kg AS REAL), CAST(kg AS DATE), TRY(t * 2)) → 43`)
}

func TestTimeFunctionsGoByTheZone(t *testing.T) {
	checkExpressions(t, "Europe/Zurich", `{"t":"2026-03-28T23:30:00Z","twice":"2026-10-25T01:30:00Z"}`, `
		TIMESTAMP('2026-07-01 12:00') → "2026-07-01T10:00:00.000Z"
		TIMESTAMP('01.07.2026', '%d.%m.%Y') → "2026-06-30T22:00:00.000Z"
		TIMESTAMP('Jan  1 00:30', '%b %d %H:%M') → "1969-12-31T23:30:00.000Z"
		TIMESTAMP('2026-07-01 12:00 CST') → error "2026-07-01 12:00 CST" is in the zone CST, which has several meanings or none
		DATE(t) || CAST(t AS DATE) || DATE(20260315) → "2026-03-292026-03-292026-03-15"
		JSON_ARRAY(DAY(t), HOUR(t), WEEKDAY(t), EPOCH(t)) → [29,0,0,1774740600]
		STRFTIME('%H:%M:%S.%L %Z', t) → "00:30:00.000 CET"
		DATE_TRUNC('day', t) → "2026-03-28T23:00:00.000Z"
		DATE_TRUNC('1w', t) → "2026-03-22T23:00:00.000Z"
		DATE_TRUNC('month', twice) → "2026-09-30T22:00:00.000Z"
		DATE_TRUNC('hour', twice) → "2026-10-25T01:00:00.000Z"
		t + INTERVAL '1' DAY → "2026-03-29T22:30:00.000Z"
		t + INTERVAL '24' HOUR → "2026-03-29T23:30:00.000Z"
		t + INTERVAL '1' MONTH → "2026-04-28T22:30:00.000Z"
		DATE_DIFF('day', '2026-03-29', '2026-03-30') * 100 + DATE_DIFF('hour', '2026-03-29', '2026-03-30') → 123
		t >= DATE '2026-03-29' AND t >= '2026-03-29' → true`)
}

var faults = []struct{ text, want string }{
	{"", "1:1: expected STREAM or SELECT but the query ends"},
	{"STREAM a,\n  FROM s", `2:3: expected an expression but found "FROM"`},
	{"STREAM é FORM s", `1:10: expected FROM but found "FORM"`},
	{"STREAM a FROM s WERE a > 1", `1:17: expected WHERE but found "WERE"`},
	{"STREAM a FROM s WHEN a >\n", "1:25: expected an expression but the query ends"},
	{"STREAM a FROM WHERE a > 1", `1:15: expected the name of a stream but found "WHERE"`},
	{"STREAM (a FROM s", `1:11: expected ")" but found "FROM"`},
	{"STREAM 'a FROM s", "1:8: expected a closing '"},
	{"STREAM a /* FROM s", "1:10: expected */"},
	{"STREAM \xff FROM s", "1:8: byte 0xFF is not UTF-8"},
	{"STREAM 5xx FROM s", "1:8: expected a number"},
	{"STREAM a FROM s; STREAM", "1:18: expected nothing after the semicolon"},
	{"STREAM a FROM live ORDER BY a", "1:30: the order of a is known only when the input ends"},
	{"STREAM LAG(a) OVER (ORDER BY b) FROM live", "1:31: the order of b is known only when the input ends"},
	{"STREAM * FROM (STREAM COUNT(*) AS n FROM live GROUP BY k) ORDER BY n", "the order of n is known only when the input ends"},
	{"STREAM LAG(a) FROM s", "1:8: LAG works across rows, and needs OVER, as in LAG(a) OVER"},
	{"STREAM LEAD(a) OVER () FROM s", "1:8: LEAD and FOLLOWING wait for rows"},
	{"STREAM NTILE(4) OVER () FROM s", "1:8: there is no NTILE here"},
	{"STREAM frobnicate(a) FROM s", `1:8: there is no function "frobnicate"; one of your own`},
	{"STREAM LOWER(a) OVER () FROM s", "1:8: OVER is for an aggregate"},
	{"STREAM RANK(a) OVER () FROM s", "1:8: RANK takes no arguments"},
	{"STREAM LAG(a, b) OVER () FROM s", "1:15: expected a number of rows"},
	{"STREAM LAG(a IGNORE NULLS) OVER () FROM s", "1:14: there is no IGNORE NULLS"},
	{"STREAM SUM(a) OVER w FROM s", `1:20: there is no window "w"`},
	{"STREAM SUM(a) OVER (ORDER BY b RANGE 1m PRECEDING) FROM s", "1:8: a RANGE goes by event time"},
	{"STREAM SUM(a) OVER (ROWS BETWEEN 1 PRECEDING AND 2 PRECEDING) FROM s", "1:21: this frame ends before it starts"},
	{"STREAM SUM(a) OVER (GROUPS 1 PRECEDING) FROM s", "1:21: a frame has no GROUPS"},
	{"STREAM a FROM s WHEN LAG(a) OVER () > 1", "1:22: a call with OVER cannot stand in WHEN"},
	{"STREAM a FROM s QUALIFY a > 1", "1:25: QUALIFY filters by a call with OVER"},
	{"STREAM * FROM s ORDER BY 1", "1:26: a number in ORDER BY is a position"},
	{"STREAM a FROM s LIMIT b", "1:23: expected a number of rows"},
	{"STREAM DISTINCT ON (a) b FROM s", "1:8: there is no DISTINCT ON"},
	{"STREAM a FROM s WHEN a IN (SELECT b FROM t)", "1:28: a subquery may stand only after FROM or JOIN"},
	{"STREAM a FROM s WHEN EXISTS (SELECT * FROM t)", "1:30: a subquery may stand only after FROM or JOIN"},
	{"WITH RECURSIVE r AS (STREAM a FROM r) STREAM a FROM r", "1:6: there is no WITH RECURSIVE"},
	{"STREAM a FROM s EXCEPT STREAM a FROM t", "1:17: there is no EXCEPT"},
	{"STREAM a FROM s UNION ALL STREAM a, b FROM t", "1:34: the first query of the UNION has 1 fields and this one 2"},
	{"STREAM a FROM s LIMIT 1 UNION ALL STREAM a FROM t", "1:25: an ORDER BY or LIMIT before UNION needs parentheses"},
	{"STREAM dealy FROM (STREAM delay FROM s)", `1:8: subquery has no field "dealy"; did you mean "delay"?`},
	{"STREAM AVG(n) FROM (STREAM COUNT(*) AS n FROM s GROUP BY k)", "1:20: subquery emits running totals"},
	{"STREAM AVG(n) FROM (STREAM COUNT(*) AS n FROM s EMIT FINAL) WINDOW TUMBLING 1m", "have no event time"},
	{"STREAM * FROM s JOIN (STREAM COUNT(*) AS n FROM live EMIT FINAL) c ON TRUE", "1:22: c has no rows until its input ends"},
	{"STREAM * FROM TUMBLE(s, t, 1)", "1:15: there are no table functions but UNNEST"},
	{"STREAM * FROM s ANTI JOIN t ON TRUE", "1:17: there is no ANTI JOIN"},
	{"STREAM * FROM s FULL JOIN t ON s.k = t.k", "1:27: a FULL JOIN is of two streams with WITHIN"},
	{"STREAM * FROM s ASOF JOIN u ON s.a >= u.a", "1:32: the ON of an ASOF JOIN has equalities"},
	{"STREAM * FROM s ASOF JOIN u ON s.t <= u.t", "1:32: the ON of an ASOF JOIN has equalities"},
	{"STREAM * FROM s ASOF JOIN u ON TRUE JOIN v ON TRUE", "1:42: beside an ASOF JOIN there may be only tables"},
	{"STREAM UNNEST(a), UNNEST(b) FROM s", "1:19: this UNNEST must stand in FROM"},
	{"STREAM * FROM s, t, UNNEST([s.a, t.a]) x", "1:28: UNNEST takes an array from one stream"},
	{"STREAM PERCENTILE(a, 95) FROM s", "1:22: PERCENTILE takes a fraction from 0 to 1"},
	{"STREAM ARG_MAX(a) FROM s", "1:8: ARG_MAX is written as in ARG_MAX(x, y)"},
	{"STREAM FIRST(a ORDER BY b) FROM s", "1:26: among the functions, only ARRAY_AGG and STRING_AGG take an ORDER BY"},
	{"STREAM COUNT(*) FROM s WINDOW SESSION 1m EMIT EVERY 1s", "1:42: EMIT EVERY is for windows whose bounds are known ahead"},
	{"STREAM COUNT(*) AS n FROM s WINDOW TUMBLING 1m EMIT EVERY 1s ORDER BY n", "these rows are running totals"},
	{"STREAM COUNT(*) FROM s WINDOW SLIDING 1 YEAR EVERY 1d", "1:52: a window of months slides by months"},
	{"STREAM COUNT(*) FROM s WINDOW SESSION 1 MONTH", "1:39: months differ in length"},
	{"STREAM * FROM s MATCH_RECOGNIZE (PATTERN (A | B))", "1:45: a pattern has no alternation"},
	{"STREAM * FROM s MATCH_RECOGNIZE (PATTERN (A B+))", "1:34: a pattern with NOT, or of no fixed length, could wait for ever"},
	{"STREAM * FROM s MATCH_RECOGNIZE (PATTERN (A*) WITHIN 1m)", "1:34: this pattern would match no rows"},
	{"STREAM * FROM s MATCH_RECOGNIZE (PATTERN (NOT A B) WITHIN 1m)", "1:49: NOT may stand only before the last variable"},
	{"STREAM * FROM s MATCH_RECOGNIZE (ALL ROWS PER MATCH PATTERN (A))", "1:34: there is no ALL ROWS PER MATCH"},
	{"STREAM * FROM s MATCH_RECOGNIZE (ORDER BY v PATTERN (A))", "1:45: a pattern goes by event time"},
	{"STREAM * FROM s MATCH_RECOGNIZE (PATTERN (A) DEFINE B AS v)", "1:55: B is not in the PATTERN"},
	{"STREAM * FROM s MATCH_RECOGNIZE (PATTERN (A) DEFINE A AS v < NEXT(v))", "1:62: there is no NEXT here"},
	{"STREAM * FROM " + strings.Repeat("(STREAM * FROM ", 300), "subqueries nest deeper than the limit of 200"},
	{strings.Repeat("STREAM a FROM s UNION ALL ", 300) + "STREAM a FROM s", "more than the limit of 200 steps"},
	{"STREAM CAST(a AS BLOB) FROM s", "1:18: expected INTEGER, REAL"},
	{"STREAM a FROM s WHEN a WHEN b", "1:24: the query already has a WHEN clause"},
	{"STREAM a FROM flihgts", `1:15: there is no stream "flihgts"; did you mean "flights"?`},
	{"STREAM lowr(a) FROM s", `1:8: there is no function "lowr"; did you mean "LOWER"?`},
	{"STREAM twise(a) FROM s", `1:8: there is no function "twise"; did you mean "twice"?`},
	{"STREAM twice(LOWER(a, b)) FROM s", "1:14: LOWER takes 1 argument, not 2"},
	{"STREAM DATE_TRUNC('fortnight', a) FROM s", "1:19: DATE_TRUNC expects a unit"},
	{"STREAM DATE_TRUNC(u, a) FROM s", "1:19: DATE_TRUNC expects a unit"},
	{"STREAM REGEXP_LIKE(a, '(') FROM s", "1:23: error parsing regexp"},
	{"STREAM a, b.a FROM s", `1:11: the result already has a field "a"`},
	{"STREAM ff.a FROM s f, t other", `1:8: no stream of this query is called "ff"; did you mean "f"?`},
	{"STREAM * FROM s JOIN t ON a = t.b", "1:27: to join on a field, name its stream; write s.a or t.a"},
	{"STREAM * FROM s, t WHEN a = b", "1:25: to join on a field, name its stream; write s.a or t.a"},
	{"STREAM a FROM s, t WHEN s.a = t.a", "1:8: several streams have this; write s.a or t.a"},
	{"STREAM a FROM s x, s y WHEN x.a = y.b", "1:8: several streams have this; write x.a or y.a"},
	{"STREAM META('topic') FROM s, t", "1:8: every stream of a join has its own META; write s.META('topic')"},
	{"STREAM META(topic) FROM s", "1:13: META expects a name such as 'topic' in single quotes"},
	{"STREAM META('topic'), COUNT(*) FROM s", "1:8: META('topic') has many values in a group"},
	{"STREAM a, COUNT(*) FROM s, t", "1:8: a has many values in a group"},
	{"STREAM SUM(a, b) FILTER (WHERE c) FROM s", "1:18: FILTER is for an aggregate"},
	{"STREAM a + INTERVAL '1' eon FROM s", `1:25: expected a unit`},
	{"STREAM * FROM table t LEFT JOIN s ON s.k = t.k", "1:33: t is a table and triggers nothing"},
	{"STREAM * FROM s, s", `1:18: two streams are called "s"`},
	{"STREAM * FROM s LEFT JOIN t ON t.k = u.k, u", "1:32: the ON of a LEFT JOIN cannot read"},
	{"STREAM * FROM s LEFT JOIN t ON twice(s.k + t.k) > 1", "1:32: in the ON of a LEFT JOIN, twice may read only"},
	{"STREAM * FROM a, b, c, d, e, f, g, h, i", "1:39: a query joins at most 8 streams"},
	{"STREAM * FROM s WITHIN 1s", "1:24: WITHIN is for a join"},
	{"STREAM * FROM s JOIN t ON TRUE WITHIN 1s JOIN u ON TRUE WITHIN 2s", "1:64: one WITHIN holds for all"},
	{"STREAM a FROM s WHEN SUM(a) > 1", "1:22: SUM of one argument is an aggregate, and WHEN sees one record at a time; put the condition in HAVING"},
	{"STREAM MAX(SUM(a)) FROM s", "1:12: SUM of one argument is an aggregate, and cannot stand in another aggregate"},
	{"STREAM COUNT(*) AS n FROM s GROUP BY n", "1:8: COUNT of one argument is an aggregate, and cannot stand in GROUP BY"},
	{"STREAM COUNT() FROM s", "1:8: COUNT takes 1 argument"},
	{"STREAM SUM(*) FROM s", "1:12: * stands only on its own"},
	{"STREAM a, b, COUNT(*) FROM s GROUP BY a", "1:11: b has many values in a group"},
	{"STREAM *, COUNT(*) FROM s", "1:8: a query that aggregates cannot select whole records"},
	{"STREAM a FROM s GROUP BY 2", "1:26: a number in GROUP BY is a position"},
	{"STREAM a FROM s HAVING a > 1", "1:24: HAVING filters aggregates"},
	{"STREAM a FROM s EMIT FINAL", "1:17: EMIT FINAL is for aggregates"},
	{"STREAM COUNT(*), window_end FROM s", "1:18: window_end needs a WINDOW"},
	{"STREAM COUNT(*) FROM s WINDOW TUMBLING 10", "1:40: expected a length of time"},
	{"STREAM COUNT(*) FROM s WINDOW TUMBLING 0s", "1:40: a window needs a length"},
	{"STREAM COUNT(*) FROM s WINDOW SLIDING 1s EVERY 1m", "1:48: EVERY is longer than the window"},
	{"STREAM COUNT(*) FROM s WINDOW SLIDING 1d EVERY 1s", "1:48: a window may be at most 10000 times"},
	{"STREAM " + strings.Repeat("(", 5000), "1:208: the expression nests deeper than the limit of 200"},
	{"STREAM " + strings.Repeat("a+", 5000), "1:411: the expression nests deeper than the limit of 200"},
	{"STREAM a FROM s" + strings.Repeat(" ", 64<<10), "1:1: the query is longer than the limit of 64 KiB"},
	{
		"STREAM SUM(" + strings.Repeat("a,", 999) + "a) AS n FROM s HAVING 1 IN (" + strings.Repeat("n,", 999) + "n)",
		"the query is too large once its aliases are written out",
	},
}

func TestFaults(t *testing.T) {
	for _, c := range faults {
		_, err := query.Compile(c.text, env)
		fault, ok := errors.AsType[*query.Error](err)
		if !ok || !strings.Contains(fmt.Sprintf("%d:%d: %s", fault.Line, fault.Column, fault.Message), c.want) {
			t.Errorf("%.80s\n got %v\nwant %s", c.text, err, c.want)
		}
	}
}

func TestALongChainIsNotDeep(t *testing.T) {
	if got := evaluate(t, strings.Repeat("a = 1 OR ", 3000)+"a = 2", `{"a":2}`); got != "true" {
		t.Error(got)
	}
}

func TestGraphs(t *testing.T) {
	for text, want := range map[string]string{
		`SELECT *, delay / 60 AS hours FROM flights WHERE 15 < delay AND (a OR b)`: `
			q <- flights: STREAM *, delay / 60 AS hours WHEN delay > 15 AND (a OR b)`,
		`SELECT origin, COUNT(*) AS n, window_start FROM flights WHERE delay > 0 GROUP BY origin HAVING MAX(delay) > 9 WINDOW SLIDING 1h EVERY 10m`: `
			q:read <- flights: STREAM delay WHEN delay > 0 keyed by origin
			q <- q:read: STREAM origin, COUNT(*) AS n, window_start GROUP BY origin HAVING MAX(delay) > 9 WINDOW SLIDING 1h EVERY 10m`,
		`SELECT f.id, w.t FROM keyed f, w, airports a WHERE f.to = w.at AND a.iata = w.at AND a.state = 'CA' AND w.t > f.limit`: `
			q:f <- keyed: STREAM id, limit keyed by to
			q:f-move <- q:f: follow each primary key from one join key to the next
			q:w <- w: STREAM t keyed by at
			q:a <- airports: WHEN state = 'CA' keyed by iata
			q <- q:f-move, q:w, q:a: STREAM f.id, w.t FROM f (by primary key) JOIN w (latest) ON f.to = w.at JOIN a (table) ON f.to = a.iata WHEN w.t > f.limit`,
		`SELECT a FROM s WHERE twice(b) > 2 AND c`: `
			q:read <- s: STREAM a, the arguments of its functions WHEN c
			q:call <- q:read: a script
			q <- q:call: STREAM a WHEN twice(b) > 2`,
	} {
		graph, err := query.Compile(text, env)
		if err != nil {
			t.Fatal(err)
		}
		var got string
		for _, part := range graph.Parts {
			does := "a script"
			if part.Step != nil {
				does = part.Step.String()
			}
			got += fmt.Sprintf("\n\t\t\t%s <- %s: %s", part.Name, strings.Join(part.From, ", "), does)
		}
		if got != want {
			t.Errorf("%s\ngot:%s\nwant:%s", text, got, want)
		}
	}
}

func lastStep(t *testing.T, text string) *query.Step {
	t.Helper()
	graph, err := query.Compile(text, env)
	if err != nil {
		t.Fatal(err)
	}
	return graph.Parts[len(graph.Parts)-1].Step
}

func TestShapes(t *testing.T) {
	old := lastStep(t, `SELECT k, SUM(a) FROM s GROUP BY k`)
	for text, same := range map[string]bool{
		`select sum(s.a) + 1 as n from s where b group by k having n > 1`: true,
		`SELECT k, COUNT(*), SUM(a), MAX(b) FROM s GROUP BY k`:            true,
		`SELECT k, SUM(b) FROM s GROUP BY k`:                              false,
		`SELECT j, SUM(a) FROM s GROUP BY j`:                              false,
		`SELECT k, SUM(a) FROM s GROUP BY k WINDOW TUMBLING 1s`:           false,
	} {
		if lastStep(t, text).Continues(old) != same {
			t.Errorf("%s: want the same shape: %v", text, same)
		}
	}
}

func TestATablesRowsAreAPartOfTheShape(t *testing.T) {
	old := lastStep(t, `SELECT s.a FROM s, table t WHERE s.k = t.k AND t.b = 1`)
	for text, same := range map[string]bool{
		`SELECT s.a FROM s, table t WHERE s.k = t.k AND t.b = 1 AND s.c`: true,
		`SELECT s.a FROM s, table t WHERE s.k = t.k AND t.b = 2`:         false,
		`SELECT s.a FROM s, table2 t WHERE s.k = t.k AND t.b = 1`:        false,
	} {
		if lastStep(t, text).Continues(old) != same {
			t.Errorf("%s: want the same shape: %v", text, same)
		}
	}
}

func TestFieldsThatNameNoStream(t *testing.T) {
	for _, join := range []string{"table t ON s.k = t.k", "table t ON s.k = t.k JOIN table2 u ON t.b = u.k"} {
		d := newDriver(t, `SELECT a, city, date, ctiy FROM s JOIN `+join, env, 1)
		d.feed("table", `{"k":1,"b":1,"city":"x","date":1}`, 0)
		d.feed("table2", `{"k":1}`, 0)
		d.feed("s", `{"k":1,"a":1,"date":1.0}`, 0)
		d.feed("s", `{"k":1,"a":1,"date":3}`, 0)
		d.tolerant = true
		want := []string{
			`several streams have the field "date", and they differ; write s.date or t.date`,
			`no joined row has had a value in the field "ctiy"; check its spelling`,
		}
		if d.finish(); len(d.results) != 1 || !slices.Equal(append(d.skipped, d.warnings...), want) {
			t.Errorf("%s: %q, with %q and %q", join, d.results, d.skipped, d.warnings)
		}
	}
}

func TestManyPrimaryKeysWithOneJoinKey(t *testing.T) {
	d := newDriver(t, `SELECT f.id, f.v FROM keyed f JOIN w ON f.k = w.k WHERE f.v > 0`, env, 1)
	d.maxJob = 500
	var want []string
	for round := range 4 {
		for id := range 200 {
			v := (id + round) % 150 // at 0 the row leaves
			if d.feed("keyed", fmt.Sprintf(`{"id":%d,"k":1,"v":%d}`, id, v), 0); round == 3 && v > 0 {
				want = append(want, fmt.Sprintf(`{"id":%d,"v":%d}`, id, v))
			}
		}
	}
	d.settle()
	d.feed("w", `{"k":1}`, 0)
	d.finish()
	if got := slices.Sorted(slices.Values(d.results)); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("%d rows, want %d: %s", len(got), len(want), got)
	}
}

func TestOnlyNowIsImpure(t *testing.T) {
	if !lastStep(t, `SELECT a FROM s WHERE t < now()`).Impure() || lastStep(t, `SELECT EVENT_TIME() FROM s`).Impure() {
		t.Fail()
	}
}

func TestFunctionsAreCalledAfterOtherConditions(t *testing.T) {
	d := newDriver(t, `SELECT twice(a) FROM s WHERE twice(a) > 0 AND a > 1`, env, 1)
	d.feed("s", `{"a":1}`, 0)
	d.feed("s", `{"a":2}`, 0)
	if d.finish(); d.js.Get("calls").ToInteger() != 1 {
		t.Errorf("%v calls, want 1", d.js.Get("calls"))
	}
}

func TestUnseenFields(t *testing.T) {
	want := []string{
		`no record of s has had the field "dealy", so it is null; did you mean "delay"?`,
		`no record of s has had the field "user.nmae", so it is null; did you mean "name"?`,
	}
	for _, records := range []int{3, 1500} {
		d := newDriver(t, `SELECT user.nmae, rare FROM s WHERE dealy > 0 OR dealy < 0`, env, 1)
		d.feed("s", `{"rare":null}`, 0)
		for range records {
			d.feed("s", `{"delay":1,"user":{"name":"x"}}`, 0)
		}
		if d.settle(); (len(d.warnings) > 0) != (records > 1000) {
			t.Errorf("after %d records: %q", records, d.warnings)
		}
		if d.finish(); !slices.Equal(d.warnings, want) {
			t.Errorf("at the end of %d records: %q", records, d.warnings)
		}
	}
}

func TestNeeds(t *testing.T) {
	for text, want := range map[string]string{
		`SELECT a.x FROM s WHERE 1 < s.c AND lower(b) != 'x' AND t < NOW()`: `{"s":{"filter":["LOWER(b) <> 'x'","c > 1"],"fields":["a","a.x","b","c","t"]}}`,
		`SELECT * FROM s WHERE c`:                                                      `{"s":{"filter":["c"]}}`,
		`SELECT COUNT(*) FROM s WHERE c EMIT FINAL`:                                    `{"s":{"fields":["c"]}}`,
		`SELECT s.a FROM s, table t WHERE s.k = t.k AND s.c`:                           `{"s":{"filter":["c"],"fields":["a","c","k"]},"table":{"fields":["k"]}}`,
		`SELECT 1 FROM s, keyed t WHERE s.k = t.k AND s.c`:                             `{"keyed":{"fields":["id","k"]},"s":{"fields":["c","k"]}}`,
		`SELECT 1 FROM s a, s b WHERE a.k = b.j AND a.c AND b.c AND a.d > 0 WITHIN 1s`: `{"s":{"filter":["c"],"fields":["c","d","j","k"]}}`,
	} {
		graph, err := query.Compile(text, env)
		if err != nil {
			t.Fatal(err)
		}
		var needs map[string]query.Selection
		if _ = json.Unmarshal([]byte(want), &needs); !reflect.DeepEqual(graph.Needs, needs) {
			t.Errorf("%s needs %#v", text, graph.Needs)
		}
	}
}

func TestAChannelIsGivenNoConditionThatNeedsAZone(t *testing.T) {
	env := env
	env.Zone = "Asia/Tokyo"
	graph, err := query.Compile(`SELECT * FROM s WHERE HOUR(t) = 9 AND t > '2026-01-01' AND t < u AND a > 1 AND b = c`, env)
	if want := []string{"a > 1", "b = c"}; err != nil || !slices.Equal(graph.Needs["s"].Filter, want) {
		t.Errorf("it needs %v (%v)", graph.Needs, err)
	}
}

func TestSelections(t *testing.T) {
	of := func(fields string, filter ...string) query.Selection {
		return query.Selection{Filter: filter, Fields: strings.Fields(fields)}
	}
	for _, c := range []struct {
		have, need query.Selection
		covers     bool
	}{
		{of(""), of("a", "b"), true},
		{of("a"), of(""), false},
		{of("a", "b"), of("a", "b"), true},
		{of("a b"), of("a", "b > 1"), true},
		{of("a"), of("a", "b > 1"), false},
		{of("", "a", "b"), of("", "a"), false},
		{of("", "a > 15"), of("", "a > 60"), true},
		{of("", "a > 15"), of("", "a = 60"), true},
		{of("", "a >= 15"), of("", "a > 15"), true},
		{of("", "a > 15"), of("", "a >= 15"), false},
		{of("", "a > 15"), of("", "a < 60"), false},
		{of("", "a > 15"), of("", "b > 60"), false},
		{of("", "a > 15"), of("", "a > '60'"), false},
		{of("", "a < 15"), of("", "a <= -1"), true},
	} {
		if c.have.Covers(c.need) != c.covers {
			t.Errorf("%v covers %v: want %v", c.have, c.need, c.covers)
		}
	}
	if wide, ok := of("b", "c").Widen(of("a", "c")); !ok || wide.String() != "STREAM a, b, c WHEN c" {
		t.Errorf("widened to %v", wide)
	}
	if wide, ok := of("b").Widen(of("")); !ok || wide.Step() != nil {
		t.Errorf("widened to %v", wide)
	}
	if _, ok := of("b", "c").Widen(of("a")); ok {
		t.Error("widened across filters")
	}
	got := outputs(runOn(t, of("a b", "c > 0").Step(), false, nil, `{"c":1,"a":null,"d":1}`, `{"c":0}`))
	if want := []string{`{"a":null,"c":1}`}; !slices.Equal(got, want) {
		t.Errorf("selected %s", got)
	}
}
