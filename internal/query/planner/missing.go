// Functions that other dialects have, and what to write in their place.

package planner

import (
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

// missing has names, and then why they are missing or what does their job.
var missing = [][2]string{
	{"NTILE PERCENT_RANK CUME_DIST", "work it out from RANK() OVER (…) and COUNT(*) OVER (…), with EMIT FINAL"},
	{"NTH_VALUE", "use LAG, or ARRAY_AGG(x) OVER (…) with an index"},
	{"MODE HISTOGRAM APPROX_TOP_K", "count each value with GROUP BY in a subquery, and use ARG_MAX or ORDER BY"},
	{"COUNT_IF COUNTIF", "write COUNT(*) FILTER (WHERE condition)"},
	{"BOOL_AND EVERY", "MIN of a condition is true if it always holds"},
	{"BOOL_OR", "MAX of a condition is true if it ever holds"},
	{"COLLECT JSON_ARRAYAGG JSON_GROUP_ARRAY", "use ARRAY_AGG"},
	{"LISTAGG", "use STRING_AGG"},
	{"PERCENTILE_CONT PERCENTILE_DISC QUANTILE QUANTILE_DISC", "use PERCENTILE(x, 0.95), which interpolates"},
	{"RANDOM RAND UUID NEWUUID GEN_RANDOM_UUID", "a record must give the same result if it is run again, so use HASH or MD5 of its fields"},
	{"TUMBLE HOP SESSION TUMBLINGWINDOW HOPPINGWINDOW SLIDINGWINDOW SESSIONWINDOW COUNTWINDOW", "write WINDOW TUMBLING 1m, SLIDING 1h EVERY 1m, SESSION 30m or ROWS 100"},
	{"TUMBLE_START TUMBLE_END HOP_START HOP_END WINDOW_START WINDOW_END", "a query with a WINDOW has the fields window_start and window_end"},
	{"TIME_BUCKET", "use DATE_TRUNC('15m', t), or a WINDOW"},
	{"DATE_FORMAT TO_CHAR", "use STRFTIME"},
	{"STRPTIME", "use TIMESTAMP(text, format)"},
	{"PROCTIME", "use NOW(), or EVENT_TIME() of a source that has no `time:`"},
	{"JSON_EXTRACT JSON_VALUE JSON_EXTRACT_STRING", "write a.b[0], or for text FROM_JSON(a).b[0]"},
	{"ROLLUP CUBE GROUPING", "join a query for each grouping with UNION ALL"},
	{"EXPLODE", "use UNNEST"},
	{"PREV", "it is for MATCH_RECOGNIZE; elsewhere use LAG(x) OVER (…)"},
	{"NEXT CLASSIFIER MATCH_NUMBER", "a match sees the rows so far, by their variables and with PREV, FIRST and LAST"},
}

func (p *planner) noSuchFunction(e *syntax.Expr) {
	name := strings.ToUpper(e.Name)
	if slices.Contains(windowFunctions, name) {
		syntax.Fail(e.At, "%s works across rows, and needs OVER, as in %s OVER (PARTITION BY id)", name, syntax.NewCall(name, e.Args...).Words())
	}
	for _, m := range missing {
		if slices.Contains(strings.Fields(m[0]), name) {
			syntax.Fail(e.At, "there is no %s here; %s", name, m[1])
		}
	}
	if nearest, near := suggest.Nearest(e.Name, slices.Concat(p.env.Functions, expr.Builtins(), windowFunctions)); near {
		syntax.Fail(e.At, "there is no function %q; did you mean %q?", e.Name, nearest)
	}
	syntax.Fail(e.At, "there is no function %q; one of your own can be given with `functions:`", e.Name)
}
