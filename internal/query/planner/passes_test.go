package planner

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

var testEnv = Env{Name: "q", TTL: time.Hour, Resolve: func(name string) (Stream, bool) {
	return Stream{Name: name, Table: name == "table", TimeField: "t"}, true
}}

// check builds each query, runs some passes, and compares what show says of the parts.
func check(t *testing.T, show func(Part) string, cases map[string]string, passes ...func([]Part, Env) []Part) {
	t.Helper()
	for text, want := range cases {
		q, err := syntax.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		parts := build(q, testEnv)
		for _, pass := range passes {
			parts = pass(parts, testEnv)
		}
		var got []string
		for _, part := range parts {
			if shown := show(part); shown != "" {
				got = append(got, shown)
			}
		}
		if got := strings.Join(got, "; "); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestFuse(t *testing.T) {
	check(t, func(p Part) string { return p.Step.String() }, map[string]string{
		`SELECT b + 1 AS c FROM (SELECT a * 2 AS b, unused FROM s WHERE x) WHERE b > 0`: `STREAM a * 2 + 1 AS c WHEN x AND a * 2 > 0`,
		`WITH f AS (SELECT * FROM s WHERE x) SELECT k, SUM(a.b) FROM f GROUP BY k`:      `STREAM a.b WHEN x keyed by k; STREAM k, SUM(a.b) GROUP BY k`,
		`SELECT * FROM (SELECT k, COUNT(*) AS n FROM s GROUP BY k) WHERE n > 1`:         `keyed by k; STREAM k, COUNT(*) AS n GROUP BY k HAVING COUNT(*) > 1`,
		`SELECT * EXCLUDE (b) FROM (SELECT *, a * 2 AS b FROM s) WHERE b > 0`:           `STREAM *, a * 2 AS b WHEN a * 2 > 0; STREAM * EXCLUDE (b)`,
		`SELECT a.b FROM (SELECT 1 AS a, 2 AS "a.b" FROM s)`:                            `STREAM 1 AS a, 2 AS a.b; STREAM a.b`,
		`WITH f AS (SELECT a FROM s) SELECT a FROM f WHERE a UNION ALL SELECT a FROM f`: `STREAM a; STREAM a WHEN a; STREAM a; STREAM a`,
	}, fuse)
}

func TestKeepTop(t *testing.T) {
	const ranked = `SELECT a FROM (SELECT *, %s OVER (PARTITION BY k ORDER BY a) AS n FROM s) WHERE %s`
	check(t, func(p Part) string {
		if o := p.Step.Over; o != nil {
			return fmt.Sprint(o.Top, o.Ties)
		}
		return ""
	}, map[string]string{
		fmt.Sprintf(ranked, "ROW_NUMBER()", "n <= 3"):                                     "3 false",
		fmt.Sprintf(ranked, "RANK()", "4 > n AND n BETWEEN 2 AND 9"):                      "3 true",
		fmt.Sprintf(ranked, "RANK()", "n > 3"):                                            "0 false",
		fmt.Sprintf(ranked, "RANK()", "n = 1 OR a"):                                       "0 false",
		fmt.Sprintf(ranked, "DENSE_RANK()", "n = 1"):                                      "0 false",
		`SELECT DISTINCT a FROM s LIMIT 5 OFFSET 2`:                                       "1 false; 7 false",
		`SELECT LEAD(a) OVER w FROM s WINDOW w AS (ORDER BY a) QUALIFY RANK() OVER w = 1`: "0 false",
	}, fuse, keepTop)
}

func TestKeepOrder(t *testing.T) {
	check(t, func(p Part) string {
		if p.Key == "" {
			return ""
		}
		return fmt.Sprint(p.Name, " ", p.Single)
	}, map[string]string{
		`SELECT LAG(s.a) OVER (PARTITION BY s.id) FROM s JOIN table u ON s.k = u.k`:              "q:join true; q:over false",
		`SELECT LAG(s.a) OVER (PARTITION BY s.id ORDER BY s.t) FROM s JOIN table u ON s.k = u.k`: "q:join false; q:over false",
		`SELECT DISTINCT s.a FROM s JOIN table u ON s.k = u.k`:                                   "q:join false; q:over false",
		`SELECT SUM(a) FROM (SELECT DISTINCT a, k FROM s) GROUP BY k WINDOW ROWS 5`:              "q:over true; q:group false",
	}, keepOrder)
}

func TestExpire(t *testing.T) {
	check(t, func(p Part) string {
		if p.Key == "" {
			return ""
		}
		return fmt.Sprint(p.Step.TTL)
	}, map[string]string{
		`SELECT DISTINCT COUNT(*) FROM s GROUP BY k LIMIT 3`:  "3600000; 3600000; 0",
		`SELECT COUNT(*) FROM s GROUP BY k EMIT FINAL`:        "0",
		`SELECT COUNT(*) FROM s GROUP BY k WINDOW SESSION 1d`: "0",
	}, expire)
}

func TestTheSpanOfAJoinFollowsFromItsConditions(t *testing.T) {
	const hours = `(SELECT k, window_start AS ws, window_end AS we FROM s GROUP BY k WINDOW TUMBLING 1h)`
	const months = `(SELECT window_start AS ws FROM s WINDOW TUMBLING 1 MONTH)`
	check(t, func(p Part) string {
		if j := p.Step.Join; j != nil {
			return fmt.Sprint(j.Inputs[0].Hold, " ", j.Within, j.Inputs[0].Brief, j.Inputs[1].Brief)
		}
		return ""
	}, map[string]string{
		`SELECT 1 FROM a JOIN b ON b.t BETWEEN a.t AND a.t + INTERVAL 10 SECOND`:                              "recent 10000 false true",
		`SELECT 1 FROM a, b WHERE UNIX_MS(a.t) - 5 < UNIX_MS(b.EVENT_TIME()) AND b.t < a.t + INTERVAL '2 ms'`: "recent 5 false false",
		`SELECT 1 FROM a JOIN b ON b.t BETWEEN a.t - 3 AND a.t`:                                               "recent 3000 true false",
		`SELECT 1 FROM a JOIN b ON b.t >= a.t`:                                                                "latest 0 false false",
		`SELECT 1 FROM a JOIN b ON b.t = a.t`:                                                                 "latest 0 false false",
		`SELECT 1 FROM a JOIN b ON b.x BETWEEN a.t AND a.t + INTERVAL 10 SECOND`:                              "latest 0 false false",
		`SELECT 1 FROM ` + hours + ` x JOIN ` + hours + ` y ON x.ws = y.ws`:                                   "recent 0 true true",
		`SELECT 1 FROM ` + months + ` x LEFT JOIN ` + months + ` y ON x.ws = y.ws`:                            "recent 0 false false",
		`SELECT 1 FROM ` + hours + ` x JOIN ` + hours + ` y ON x.we = y.ws`:                                   "recent 3600000 false true",
		`SELECT 1 FROM a JOIN ` + hours + ` y ON DATE_TRUNC('hour', a.t) = y.ws`:                              "recent 3599999 false false",
	})
}
