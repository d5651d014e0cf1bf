// Random queries, each in our language and in SQLite's. They keep to what the
// two agree on by design: no operation mixes types, but for numbers that are quoted.

package querytest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
)

// A Query is a text in both languages.
type Query struct {
	Ours, Theirs string
	Ordered      bool // its rows have one order
}

// Generate returns a query over data. With quoted, its result is the same if any
// numbers in the data are written as text.
func Generate(rng *rand.Rand, data map[string]*Dataset, quoted bool) Query {
	q := (&generator{Rand: rng, data: data, quoted: quoted}).query()
	return Query{Ours: q.ours, Theirs: q.theirs}
}

type both struct{ ours, theirs string }

func same(text string) both { return both{text, text} }

// spell fills in a form for each language. One form will do for the two, or else a | parts them.
func spell(forms string, args ...both) both {
	ours, theirs, differ := strings.Cut(forms, " | ")
	if !differ {
		theirs = ours
	}
	for i, arg := range args {
		mark := fmt.Sprint("#", i+1)
		ours, theirs = strings.ReplaceAll(ours, mark, arg.ours), strings.ReplaceAll(theirs, mark, arg.theirs)
	}
	return both{ours, theirs}
}

func join(all []both, separator string) (joined both) {
	for i, b := range all {
		if i == 0 {
			joined = b
		} else {
			joined = both{joined.ours + separator + b.ours, joined.theirs + separator + b.theirs}
		}
	}
	return joined
}

type generator struct {
	*rand.Rand
	data    map[string]*Dataset
	quoted  bool
	aliases []string
	sets    []*Dataset
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// field returns a column, and a value that it has.
func (g *generator) field(columns func(*Dataset) []string) (name, sample both) {
	i := g.IntN(len(g.sets))
	column := pick(g, columns(g.sets[i])...)
	var row map[string]any
	_ = json.Unmarshal([]byte(pick(g, g.sets[i].Rows...)), &row)
	literal := "NULL"
	switch v := row[column].(type) {
	case string:
		literal = "'" + strings.ReplaceAll(v, "'", "''") + "'"
	case float64:
		literal = fmt.Sprintf("(%.1f)", v)
	}
	return same(g.aliases[i] + "." + column), same(literal)
}

func numbers(d *Dataset) []string { return d.Numbers }
func texts(d *Dataset) []string   { return d.Texts }

// form fills a form's marks, in order, with expressions of the types that stand before its colon.
func (g *generator) form(depth int, forms ...string) both {
	types, form, _ := strings.Cut(pick(g, forms...), ":")
	var args []both
	for _, kind := range types {
		args = append(args, map[rune]func(int) both{'n': g.number, 'N': g.sureNumber, 'i': g.integer, 't': g.text, 'b': g.condition}[kind](depth-1))
	}
	return spell(form, args...)
}

func (g *generator) number(depth int) both {
	if depth <= 0 || g.IntN(4) == 0 {
		name, sample := g.field(numbers)
		return pick(g, name, name, name, sample, same(fmt.Sprint(g.IntN(20))))
	}
	return g.form(depth,
		"nn:(#1 + #2)", "nnn:(#1 - #2 * #3)", "nn:(#1 / #2) | (1.0 * #1 / #2)", "n:(- #1)", "n:ABS(#1)", "i:#1",
		"nn:COALESCE(#1, #2)", "nN:NULLIF(#1, #2)", "bnn:CASE WHEN #1 THEN #2 ELSE #3 END", "bn:CASE WHEN #1 THEN #2 END",
		"nN:MAX(#1, #2) | MAX(COALESCE(#1, #2), COALESCE(#2, #1))", "n:SQRT(#1)", "i:PRECISION(#1 / 8, 2) | ROUND(#1 / 8.0, 2)",
		"ii:SUM(#1, #2) | COALESCE(#1 + #2, #1, #2)",
	)
}

// sureNumber is for where text would stay text: in a result, and beside other text.
func (g *generator) sureNumber(depth int) both {
	if g.quoted {
		return spell("(#1 + 0)", g.number(depth))
	}
	return g.number(depth)
}

func (g *generator) integer(depth int) both {
	if depth <= 0 {
		return same(fmt.Sprint(g.IntN(9) - 3))
	}
	return g.form(depth, "n:CAST(#1 AS INTEGER)", "n:FLOOR(#1) | CAST(FLOOR(#1) AS INTEGER)", "ii:(#1 % #2)", "t:LENGTH(#1)", "t:INSTR(#1, 'A')", "n:SIGN(#1)")
}

func (g *generator) text(depth int) both {
	if depth <= 0 || g.IntN(3) == 0 {
		name, sample := g.field(texts)
		return pick(g, name, name, name, sample)
	}
	return g.form(depth,
		"tt:(#1 || #2)", "t:LOWER(#1)", "t:UPPER(#1)", "tii:SUBSTR(#1, #2 % 9, #3 % 9)", "ti:SUBSTR(#1, #2 % 9)", "t:REPLACE(#1, 'A', 'xx')",
		"t:TRIM(#1, 'SL2')", "tt:COALESCE(#1, #2)", "t:CAST(LENGTH(#1) AS TEXT)", "tttt:CASE #1 WHEN #2 THEN #3 ELSE #4 END",
	)
}

func (g *generator) condition(depth int) both {
	if depth <= 0 || g.IntN(3) == 0 {
		name, sample := g.field(pick(g, numbers, texts))
		return spell("(#1 "+pick(g, "<", "<=", ">", ">=", "<>", "<>", "=")+" #2)", name, sample)
	}
	return g.form(depth,
		"bb:(#1 AND #2)", "bb:(#1 OR #2)", "bbb:(#1 OR NOT #2 AND #3)", "b:(NOT #1)", "nN:(#1 < #2)", "tt:(#1 >= #2)", "ii:(#1 = #2)",
		"Nnn:(#1 BETWEEN #2 AND #3)", "nNN:(#1 NOT BETWEEN #2 AND #3)", "ttt:(#1 IN (#2, 'ORD', #3))", "ii:(#1 NOT IN (1, 2, #2))",
		"n:(#1 IS NULL)", "t:(#1 IS NOT NULL)", "t:(#1 LIKE '%A%')", "t:(#1 NOT LIKE '_a%n%')", "nN:(#1 IS DISTINCT FROM #2)",
	)
}

func (g *generator) use(name, alias string) {
	g.sets, g.aliases = append(g.sets, g.data[name]), append(g.aliases, alias)
}

// from returns the FROM clause, a condition that belongs to it, and the event
// time of a row in SQLite if windows can be compared.
func (g *generator) from() (from, where both, time string) {
	kind := func() string { return pick(g, " JOIN ", " LEFT JOIN ") }
	extra := func() both { return pick(g, same(""), spell(" AND #1", g.condition(1))) }
	where = same("TRUE")
	switch g.IntN(8) {
	case 0:
		g.use("weather", "f")
		return same("weather f"), where, "f.t"
	case 1:
		g.use("flights", "f")
		return same("flights f"), where, "f.t"
	case 2:
		g.use("flights", "f")
		g.use("airports", "a")
		return same(pick(g, "flights f, airports a", "airports a, flights f")), same("a.iata = f.origin"), "f.t"
	case 3, 4:
		g.use("flights", "f")
		g.use("airports", "a")
		from = spell("flights f"+kind()+"airports a ON f.origin = a.iata#1", extra())
		if g.IntN(2) == 0 {
			g.use("airports", "b")
			on := pick(g, "b.iata = f.destination", "b.iata = f.origin", "b.city = a.city AND b.state = a.state")
			from = spell("#1"+kind()+"airports b ON "+on+"#2", from, extra())
		}
		return from, where, "f.t"
	}
	minutes := 1 + g.IntN(180)
	within := func(a string, others ...string) (sql string) {
		for _, b := range others {
			sql += fmt.Sprintf(" AND COALESCE(ABS(%s.t - %s.t) <= %d, TRUE)", a, b, minutes*60_000)
		}
		return sql
	}
	g.use("flights", "f")
	g.use("flights", "g")
	first := kind()
	on := pick(g, "f.destination = g.origin", "f.origin = g.origin", "f.delay = g.delay AND f.distance > g.distance + 0", "f.delay > g.delay + 60")
	from = spell("flights f"+first+"flights g ON "+on+"#1#2", extra(), both{"", within("g", "f")})
	if first == " JOIN " {
		time = "MAX(f.t, g.t)"
	}
	if g.IntN(3) == 0 {
		g.use("airports", "a")
		from = spell("#1"+kind()+"airports a ON a.iata = g.destination#2", from, extra())
	}
	if g.IntN(3) == 0 {
		g.use("flights", "h")
		from, time = spell("#1"+kind()+"flights h ON h.origin = f.destination#2#3", from, extra(), both{"", within("h", "f", "g")}), ""
	}
	from.ours += fmt.Sprintf(" WITHIN %dm", minutes)
	return from, where, time
}

func (g *generator) aggregate() both {
	return g.form(2, ":COUNT(*)", "t:COUNT(#1)", "n:SUM(#1)", "n:AVG(#1)", "n:MIN(#1)", "t:MAX(#1)", "t:COUNT(DISTINCT #1)",
		"i:SUM(DISTINCT #1)", "nn:(MAX(#1) - MIN(#2))", "b:SUM(CASE WHEN #1 THEN 1 ELSE 0 END)")
}

func named(columns []both) both {
	var all []both
	for i, c := range columns {
		all = append(all, spell(fmt.Sprint("#1 AS c", i), c))
	}
	return join(all, ", ")
}

func (g *generator) query() both {
	from, where, time := g.from()
	if g.IntN(3) > 0 {
		where = spell("#1 AND #2", where, g.condition(2))
	}
	var columns, groups []both
	if g.IntN(5) < 2 {
		for range 1 + g.IntN(3) {
			columns = append(columns, pick(g, g.sureNumber, g.text, g.condition)(3))
		}
		return spell("SELECT #1 FROM #2 WHERE #3", named(columns), from, where)
	}
	for i := range g.IntN(3) {
		name, _ := g.field(texts)
		key := pick(g, name, spell("SUBSTR(#1, 1, 1)", name), spell("LENGTH(#1) + #2", name, g.integer(2)), g.condition(1))
		columns, groups = append(columns, key), append(groups, pick(g, key, same(fmt.Sprint("c", i))))
	}
	if len(g.sets) == 1 && g.IntN(4) == 0 { // running
		over := same("OVER (ORDER BY rowid)")
		if len(groups) > 0 {
			over = spell("OVER (PARTITION BY #1 ORDER BY rowid)", join(columns, ", "))
		}
		columns = append(columns, spell("#1 | #1 #2", g.form(2, ":COUNT(*)", "n:AVG(#1)", "t:MIN(#1)", "i:SUM(#1)"), over))
		return spell("SELECT #1 FROM #2 WHERE #3#4", named(columns), from, where, both{groupBy(groups).ours, ""})
	}
	for range 1 + g.IntN(3) {
		columns = append(columns, g.aggregate())
	}
	having := pick(g, same(""), same(" HAVING COUNT(*) > 1"), spell(" HAVING #1 IS NOT NULL", g.aggregate()))
	if time == "" || g.IntN(3) == 0 {
		return spell("SELECT #1 FROM #2 WHERE #3#4#5#6", named(columns), from, where, groupBy(groups), having, both{" EMIT FINAL", ""})
	}

	size := int64(2+g.IntN(30)) * hour
	if g.sets[0].Name == "weather" {
		size *= 24
	}
	slide := pick(g, size, size/2, size*2/5)
	window := fmt.Sprintf(" WINDOW SLIDING %dms EVERY %dms", size, slide)
	if slide == size {
		window = fmt.Sprintf(" WINDOW TUMBLING %dh", size/hour)
	}
	origin := 0
	if slide%(7*24*hour) == 0 {
		origin = 4 * 86400_000 // a Monday
	}
	start := fmt.Sprintf("(((%s - %d) / %d - back.n) * %[3]d + %[2]d)", time, origin, slide)
	columns = append(columns,
		both{"window_start", "STRFTIME('%Y-%m-%dT%H:%M:%fZ', " + start + " / 1000, 'unixepoch')"},
		both{"UNIX_MS(window_end)", fmt.Sprint(start, " + ", size)})
	from.theirs += ", (SELECT 0 AS n UNION SELECT 1 UNION SELECT 2) back"
	where.theirs += fmt.Sprint(" AND ", time, " < ", start, " + ", size)
	by := both{groupBy(groups).ours, groupBy(append(groups, same(start))).theirs}
	return spell("SELECT #1 FROM #2 WHERE #3#4#5#6", named(columns), from, where, by, having, both{window, ""})
}

func groupBy(groups []both) both {
	if len(groups) == 0 {
		return both{}
	}
	return spell(" GROUP BY #1", join(groups, ", "))
}
