package sim

import (
	"cmp"
	"fmt"
	"slices"
)

// A construct is a query over events and calls, which are alike, and the rows that it must give.
// A job with windows runs some of them.
type construct struct {
	name, text string
	ordered    bool
	// rows gets the ids of each key's events, in order of time.
	rows func(byKey map[int][]int) []row
}

func eventTime(id int) int64 { return timeOf("events", id) }

// pairwise returns the rows that f makes of an event and the one of its key before it.
func pairwise(f func(before, id int) []row) func(map[int][]int) []row {
	return func(byKey map[int][]int) (rows []row) {
		for _, ids := range byKey {
			for i := 1; i < len(ids); i++ {
				rows = append(rows, f(ids[i-1], ids[i])...)
			}
		}
		return rows
	}
}

var neighbors = pairwise(func(before, id int) []row { return []row{{A: id, B: before}} })

var constructs = []construct{
	{name: "lag", text: "SELECT id AS a, LAG(id) OVER (PARTITION BY k ORDER BY t) AS b FROM events QUALIFY b IS NOT NULL", rows: neighbors},
	{name: "asof", text: "SELECT e.id AS a, c.id AS b FROM events e ASOF JOIN calls c ON e.k = c.k AND e.t > c.t", rows: neighbors},
	{
		name: "match",
		text: "SELECT a, b FROM events MATCH_RECOGNIZE (PARTITION BY k MEASURES Y.id AS a, X.id AS b AFTER MATCH SKIP TO NEXT ROW PATTERN (X Y) WITHIN 3s)",
		rows: pairwise(func(before, id int) []row {
			if eventTime(id)-eventTime(before) > 3000 {
				return nil
			}
			return []row{{A: id, B: before}}
		}),
	},
	{
		name: "sessions", text: "SELECT k AS g, COUNT(DISTINCT id) AS n FROM events GROUP BY k WINDOW SESSION 4s",
		rows: func(byKey map[int][]int) (rows []row) {
			for key, ids := range byKey {
				for i, id := range ids {
					if i == 0 || eventTime(id)-eventTime(ids[i-1]) >= 4000 {
						rows = append(rows, row{G: key})
					}
					rows[len(rows)-1].N++
				}
			}
			return rows
		},
	},
	{
		name: "top", text: "SELECT k AS g, MAX(id) AS a FROM events GROUP BY k WINDOW TUMBLING 10s ORDER BY a DESC LIMIT 1", ordered: true,
		rows: func(byKey map[int][]int) (rows []row) {
			for _, r := range descending(byKey) {
				if !slices.ContainsFunc(rows, func(top row) bool { return eventTime(top.A)/window == eventTime(r.A)/window }) {
					rows = append(rows, r)
				}
			}
			slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(eventTime(a.A), eventTime(b.A)) })
			return rows
		},
	},
	{ // The keys that are still in memory at the end come last.
		name: "sorted", text: "SELECT k AS g, id AS a FROM events UNION SELECT k, id FROM calls ORDER BY a", ordered: true,
		rows: func(byKey map[int][]int) []row {
			rows := descending(byKey)
			slices.Reverse(rows)
			return rows
		},
	},
	{
		name: "limit", text: "SELECT id AS a FROM events LIMIT 3 OFFSET 20", ordered: true,
		rows: func(map[int][]int) []row { return []row{{A: 20}, {A: 21}, {A: 22}} },
	},
}

func descending(byKey map[int][]int) (rows []row) {
	for key, ids := range byKey {
		for _, id := range ids {
			rows = append(rows, row{G: key, A: id})
		}
	}
	slices.SortFunc(rows, func(a, b row) int { return b.A - a.A })
	return rows
}

func (c construct) check(records int, lines [][]byte) error {
	byKey := map[int][]int{}
	for id := range records {
		key := newItem("events", id).Key
		byKey[key] = append(byKey[key], id)
		slices.SortFunc(byKey[key], func(a, b int) int { return cmp.Compare(eventTime(a), eventTime(b)) })
	}
	var got []row
	for _, line := range lines {
		got = append(got, decode[row](line))
	}
	want := c.rows(byKey)
	for _, rows := range [][]row{got, want} {
		if !c.ordered {
			slices.SortFunc(rows, func(a, b row) int { return cmp.Or(a.G-b.G, a.N-b.N, a.A-b.A, a.B-b.B) })
		}
	}
	if !slices.Equal(got, want) {
		return fmt.Errorf("%s has the rows %v, and should have %v", c.name, got, want)
	}
	return nil
}
