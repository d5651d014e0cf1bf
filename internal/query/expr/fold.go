// The folds: COUNT, SUM, AVG, MIN, MAX, FIRST and LAST. Most queries use only these,
// so they live in the Tally itself and allocate nothing.

package expr

import (
	"math"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/query/pack"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

type fold uint8

const (
	count fold = iota + 1
	sum
	mean
	least
	greatest
	first
	last
)

var folds = map[string]fold{"COUNT": count, "SUM": sum, "AVG": mean, "MIN": least, "MAX": greatest, "FIRST": first, "LAST": last}

func (a *Aggregate) add(t *Tally, v value.Value) (grown int) {
	if v.Kind() == value.Text || t.ranking.state != unranked {
		a.rank(t, v)
	}
	return a.fold.add(t, v)
}

func (f fold) add(t *Tally, v value.Value) (grown int) {
	switch {
	case v.IsNull():
		return 0
	case f == count:
	case f > mean:
		if f.prefers(t, v) {
			grown = v.Size() - t.value.Size()
			t.value, t.buf = v.Keep(t.buf)
		}
	case v.Kind() == value.Float:
		t.addFloat(v.Float())
	case v.IsNumber():
		t.addInteger(v)
	case v.Kind() == value.Bool: // as in SUM(delay > 15)
		t.addInteger(value.OfInt(v.Int()))
	default:
		return 0
	}
	t.n++
	return grown
}

func (f fold) prefers(t *Tally, v value.Value) bool {
	if t.n == 0 || f >= first {
		return t.n == 0 || f == last
	}
	return f.beats(v, t.value)
}

func (f fold) beats(v, chosen value.Value) bool {
	order := value.Compare(v, chosen)
	return f == least && order < 0 || f == greatest && order > 0
}

func (t *Tally) addInteger(v value.Value) {
	if t.value.IsNull() {
		t.value = value.OfInt(0)
	}
	if t.value = value.Add(t.value, v); t.value.IsNull() { // too long to add
		t.floats = math.NaN()
	}
}

// addFloat is Neumaier's compensated summation.
func (t *Tally) addFloat(x float64) {
	total := t.floats + x
	if math.Abs(t.floats) >= math.Abs(x) {
		t.lost += t.floats - total + x
	} else {
		t.lost += x - total + t.floats
	}
	t.floats = total
}

func (a *Aggregate) mergeFold(t, later *Tally) {
	n := t.n + later.n
	if later.ranking.state != unranked {
		a.rank(t, later.ranking.outcome())
	}
	a.add(t, later.value)
	t.addFloat(later.floats)
	t.n, t.lost = n, t.lost+later.lost
}

func (a *Aggregate) foldResult(t *Tally) value.Value {
	if t.ranking.state == numbers {
		return t.ranking.best
	}
	v := a.fold.result(t)
	if v.IsNull() && t.n > 0 {
		return a.row.Fail(tooLarge, a.call.Words())
	}
	return v
}

func (f fold) result(t *Tally) value.Value {
	if f == count {
		return value.OfInt(t.n)
	} else if f > mean || t.n == 0 {
		return t.value
	}
	total := t.value
	if floats := value.OfFloat(t.floats + t.lost); total.IsNull() {
		total = floats
	} else if t.floats+t.lost != 0 {
		total = value.Add(total, floats)
	}
	if f == mean {
		return value.Divide(total, value.OfInt(t.n))
	}
	return total
}

func (a *Aggregate) packFold(dst []byte, t *Tally) []byte {
	a.row.Reset()
	if t.ranking.state != unranked && t.value.Spelled().IsNumber() { // otherwise the value shows it
		return pack.String(pack.String(pack.Int(dst, -t.n), a.row.Spell(t.value)), a.row.Spell(t.ranking.outcome()))
	} else if dst = pack.Int(dst, t.n); a.fold == count {
		return dst
	}
	if dst = pack.String(dst, a.row.Spell(t.value)); a.fold > mean {
		return dst
	}
	return pack.Float(pack.Float(dst, t.floats), t.lost)
}

func (a *Aggregate) unpackFold(r *pack.Reader, t *Tally) {
	if t.n = r.Int(); a.fold == count {
		return
	}
	if t.value = value.Parse(r.String()); a.fold <= mean {
		t.floats, t.lost = r.Float(), r.Float()
	} else if t.n < 0 {
		t.n = -t.n
		t.ranking.restore(value.Parse(r.String()))
	}
}

// across applies a fold to the arguments of one call. Like an aggregate, it
// leaves out nulls.
func across(f fold) body {
	return func(r *Row, args []value.Value) value.Value {
		var t Tally
		besideNumber := f > mean && !r.Lenient && slices.ContainsFunc(args, value.Value.IsNumber)
		for _, v := range args {
			if besideNumber {
				v = v.Spelled()
			}
			if f <= mean {
				f.add(&t, v)
			} else if !v.IsNull() && f.prefers(&t, v) {
				t.n, t.value = 1, v
			}
		}
		return f.result(&t)
	}
}
