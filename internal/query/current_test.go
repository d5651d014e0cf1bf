// Joins of current rows, which SQLite has no words for, agree with a model that
// simply joins everything again after each update.

package query_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

type update struct{ n, id, k, j, v int }

// A model holds the current rows of three streams.
type model struct {
	rows         [3]map[int]update
	keyed, left  [3]bool
	secondKeyOfB bool // c is joined to b, not to a
}

func (m *model) query() (text string, streams [3]string) {
	join := map[bool]string{false: "JOIN", true: "LEFT JOIN"}
	for i := range streams {
		streams[i] = fmt.Sprint(map[bool]string{false: "plain", true: "keyed"}[m.keyed[i]], i)
	}
	return fmt.Sprintf(`SELECT COALESCE(a.n, 0) AS a, COALESCE(b.n, 0) AS b, COALESCE(c.n, 0) AS c
		FROM %s a %s %s b ON a.k = b.k AND b.v > 0 %s %s c ON %s.j = c.j AND c.v <> a.v WHERE a.v > 0 AND b.v IS DISTINCT FROM a.v`,
		streams[0], join[m.left[1]], streams[1], join[m.left[2]], streams[2], map[bool]string{false: "a", true: "b"}[m.secondKeyOfB]), streams
}

func (m *model) matches(side int, on func(update) bool) []update {
	rows := slices.DeleteFunc(slices.Collect(maps.Values(m.rows[side])), func(u update) bool { return !on(u) })
	if len(rows) == 0 && m.left[side] {
		return []update{{j: -1, v: -1}}
	}
	return rows
}

func (m *model) apply(side int, u update) (emitted []string) {
	slot := [3]int{u.k, u.k, u.j}[side]
	if m.keyed[side] {
		slot = u.id
	}
	m.rows[side][slot] = u
	for _, a := range m.rows[0] {
		for _, b := range m.matches(1, func(b update) bool { return a.k == b.k && b.v > 0 }) {
			j := map[bool]int{false: a.j, true: b.j}[m.secondKeyOfB]
			for _, c := range m.matches(2, func(c update) bool { return c.j == j && c.v != a.v }) {
				if a.v > 0 && b.v != a.v && slices.Contains([]update{a, b, c}, u) {
					emitted = append(emitted, fmt.Sprintf(`{"a":%d,"b":%d,"c":%d}`, a.n, b.n, c.n))
				}
			}
		}
	}
	return emitted
}

func TestCurrentRowsAgreeWithAModel(t *testing.T) {
	seed := cmp.Or(*seedFlag, rand.Uint64())
	rng := rand.New(rand.NewPCG(seed, 0))
	for form := range 64 {
		bit := func(n int) bool { return form>>n&1 == 1 }
		m := &model{
			rows: [3]map[int]update{{}, {}, {}}, keyed: [3]bool{bit(0), bit(1), bit(2)}, left: [3]bool{false, bit(3), bit(4)},
			secondKeyOfB: bit(5),
		}
		text, streams := m.query()
		d := newDriver(t, text, env, rng.Uint64())
		for n := 1; n <= 60; n++ {
			side, u := rng.IntN(3), update{n, rng.IntN(4), rng.IntN(3), rng.IntN(2), rng.IntN(5)}
			d.results = nil
			d.feed(streams[side], fmt.Sprintf(`{"n":%d,"id":%d,"k":%d,"j":%d,"v":%d}`, u.n, u.id, u.k, u.j, u.v), 0)
			d.settle()
			want := m.apply(side, u)
			if slices.Sort(want); !slices.Equal(slices.Sorted(slices.Values(d.results)), want) {
				t.Fatalf("-seed %d: %s\nupdate %+v of side %d gave %s, want %s", seed, text, u, side, d.results, want)
			}
		}
	}
}
