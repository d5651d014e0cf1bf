// Equality and order. Nothing is converted: 1 and '1' are different values.

package value

import (
	"cmp"
	"math"
	"math/big"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// Comparable reports whether a and b are of one type, and not null.
func Comparable(a, b Value) bool {
	return a.kind == b.kind && a.kind != Null || a.IsNumber() && b.IsNumber()
}

// Equal reports whether a and b are the same value. Null equals null.
func Equal(a, b Value) bool { return Compare(a, b) == 0 }

// Compare orders any two values: by type, and then by what they are. Texts are
// in the order of their code points.
func Compare(a, b Value) int {
	switch {
	case a.kind == Int && b.kind == Int || a.kind == Bool && b.kind == Bool:
		return cmp.Compare(a.n, b.n)
	case !Comparable(a, b):
		return cmp.Compare(a.kind, b.kind)
	case a.kind == Text:
		return strings.Compare(a.Text(), b.Text())
	case a.kind == Compound:
		return strings.Compare(record.Key(Bytes(a.s), nil), record.Key(Bytes(b.s), nil))
	case a.kind == Big && b.kind == Big:
		return compareDigits(a.s, b.s)
	}
	x, y := a.Float(), b.Float()
	if x != y || math.Abs(x) < 1<<53 {
		return cmp.Compare(x, y)
	}
	return a.exact().Cmp(b.exact())
}

func compareDigits(a, b string) int {
	order := cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	switch {
	case a[0] == '-' && b[0] == '-':
		return -order
	case a[0] == '-' || b[0] == '-':
		return cmp.Compare(a[0], b[0])
	}
	return order
}

func (v Value) exact() *big.Float {
	if v.kind == Float {
		return big.NewFloat(v.Float())
	}
	return new(big.Float).SetInt(v.big())
}
