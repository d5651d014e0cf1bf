// How one result differs from another.

package querytest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
)

// A row is the numbers of a record, and a text for all the rest. Booleans are numbers, as in SQLite.
type row struct {
	json, rest string
	numbers    []float64
}

func decodeRows[T ~string | ~[]byte](records []T) (rows []row) {
	for _, data := range records {
		r := row{json: string(data)}
		var object map[string]any
		if json.Unmarshal([]byte(data), &object) != nil {
			r.rest = r.json
		}
		for _, name := range slices.Sorted(maps.Keys(object)) {
			r.rest += name + "\x00"
			switch cell := object[name].(type) {
			case float64:
				r.numbers = append(r.numbers, cell)
			case bool:
				r.numbers = append(r.numbers, map[bool]float64{true: 1}[cell])
			default:
				r.rest += fmt.Sprintf("%#v", cell)
			}
		}
		rows = append(rows, r)
	}
	return rows
}

func alike(a, b row) bool {
	return a.rest == b.rest && slices.EqualFunc(a.numbers, b.numbers, func(x, y float64) bool {
		whole := x == math.Trunc(x) && y == math.Trunc(y) && math.Abs(x) < 1<<53
		return x == y || !whole && math.Abs(x-y) <= 1e-9*max(1, math.Abs(x))
	})
}

// Difference describes a record that only one side has, or has in its place if they are ordered. It is "" if there is none.
func Difference[G, W ~string | ~[]byte](got []G, want []W, ordered bool) string {
	ours, theirs := decodeRows(got), decodeRows(want)
	// Sorting may not pair rows whose numbers are only alike, but it leaves them near each other.
	for _, rows := range [][]row{ours, theirs} {
		if !ordered {
			slices.SortFunc(rows, func(a, b row) int {
				return cmp.Or(cmp.Compare(a.rest, b.rest), slices.Compare(a.numbers, b.numbers))
			})
		}
	}
	for _, r := range ours {
		i := slices.IndexFunc(theirs, func(other row) bool { return alike(r, other) })
		if len(theirs) == 0 {
			return fmt.Sprintf("got %d rows, want %d, and not %s", len(got), len(want), r.json)
		} else if i < 0 || ordered && i > 0 {
			return fmt.Sprintf("got %d rows, want %d; got %s\nin place of %s", len(got), len(want), r.json, theirs[0].json)
		}
		copy(theirs[1:], theirs[:i])
		theirs = theirs[1:]
	}
	if len(theirs) > 0 {
		return fmt.Sprintf("got %d rows, want %d, also %s", len(got), len(want), theirs[0].json)
	}
	return ""
}
