// Numbers. Integers stay exact at any size, up to maxDigits.

package value

import (
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/portable"
)

// maxDigits bounds the integers in arithmetic, whose cost grows with their length.
const maxDigits = 1000

var powers = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

func parseNumber(json string) Value {
	digits, sign := json, int64(1)
	if json[0] == '-' {
		digits, sign = json[1:], -1
	}
	var n int64
	point := -1
	for i := range len(digits) {
		switch c := digits[i]; {
		case c-'0' <= 9:
			n = n*10 + int64(c-'0')
		case c == '.':
			point = i
		default:
			return parseLong(json)
		}
	}
	switch {
	case point < 0 && len(digits) <= 18:
		return Value{kind: Int, n: sign * n, s: json}
	case point >= 0 && len(digits) <= 16: // both are exact as floats, so the quotient is rounded once
		f := float64(sign*n) / powers[len(digits)-1-point]
		return Value{kind: Float, n: int64(math.Float64bits(f)), s: json}
	}
	return parseLong(json)
}

func parseLong(json string) Value {
	if strings.ContainsAny(json, ".eE") {
		f, err := strconv.ParseFloat(json, 64)
		if err != nil {
			return Value{}
		}
		return Value{kind: Float, n: int64(math.Float64bits(f)), s: json}
	}
	if n, err := strconv.ParseInt(json, 10, 64); err == nil {
		return Value{kind: Int, n: n, s: json}
	}
	return Value{kind: Big, s: json}
}

// appendFloat spells f as JavaScript does.
func appendFloat(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case size < 1<<53 && f == math.Trunc(f):
		return strconv.AppendInt(dst, int64(f), 10)
	case size >= 1e-6 && size < 1e21:
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, 64)
	if n := len(dst); dst[n-4] == 'e' && dst[n-2] == '0' {
		return append(dst[:n-2], dst[n-1])
	}
	return dst
}

func (v Value) isInteger() bool { return v.kind == Int || v.kind == Big }

func (v Value) big() *big.Int {
	n := big.NewInt(v.n)
	if v.kind == Big {
		n.SetString(v.s, 10)
	}
	return n
}

func ofBig(n *big.Int) Value {
	if n.IsInt64() {
		return OfInt(n.Int64())
	}
	return Value{kind: Big, s: n.String()}
}

// arithmetic is the slow way of an operator. exact may return nil to leave
// two integers to approximate.
func arithmetic(a, b Value, exact func(z, x, y *big.Int) *big.Int, approximate func(x, y float64) float64) Value {
	if !a.IsNumber() || !b.IsNumber() {
		return Value{}
	}
	if a.isInteger() && b.isInteger() {
		if len(a.s) > maxDigits || len(b.s) > maxDigits {
			return Value{}
		} else if n := exact(new(big.Int), a.big(), b.big()); n != nil {
			return ofBig(n)
		}
	}
	return OfFloat(approximate(a.Float(), b.Float()))
}

// Add returns a + b. Like all arithmetic, it is null unless both are numbers.
func Add(a, b Value) Value {
	if sum := a.n + b.n; a.kind == Int && b.kind == Int && (sum > a.n) == (b.n > 0) {
		return OfInt(sum)
	}
	return arithmetic(a, b, (*big.Int).Add, func(x, y float64) float64 { return x + y })
}

// Subtract returns a - b.
func Subtract(a, b Value) Value {
	if rest := a.n - b.n; a.kind == Int && b.kind == Int && (rest < a.n) == (b.n > 0) {
		return OfInt(rest)
	}
	return arithmetic(a, b, (*big.Int).Sub, func(x, y float64) float64 { return x - y })
}

// Multiply returns a * b.
func Multiply(a, b Value) Value {
	if a.kind == Int && b.kind == Int {
		if high, low := bits.Mul64(magnitude(a.n), magnitude(b.n)); high == 0 && low < 1<<63 {
			return OfInt(a.n * b.n)
		}
	}
	return arithmetic(a, b, (*big.Int).Mul, func(x, y float64) float64 { return x * y })
}

// Divide returns the real quotient of a and b, or null if b is zero.
func Divide(a, b Value) Value {
	if a.kind == Int && b.kind == Int && magnitude(a.n) <= 1<<53 {
		return OfFloat(float64(a.n) / float64(b.n))
	}
	return arithmetic(a, b, func(z, x, y *big.Int) *big.Int {
		if y.Sign() == 0 || z.Rem(x, y).Sign() != 0 {
			return nil
		}
		return z.Quo(x, y)
	}, func(x, y float64) float64 { return x / y })
}

// Remainder returns a % b, with the sign of a, or null if b is zero.
func Remainder(a, b Value) Value {
	if a.kind == Int && b.kind == Int && b.n != 0 {
		return OfInt(a.n % b.n)
	}
	return arithmetic(a, b, func(z, x, y *big.Int) *big.Int {
		if y.Sign() == 0 {
			return nil
		}
		return z.Rem(x, y)
	}, math.Mod)
}

// Power returns a to the power of b.
func Power(a, b Value) Value {
	if a.kind == Int && b.kind == Int {
		if f := math.Pow(float64(a.n), float64(b.n)); math.Abs(f) < 1<<53 {
			return OfFloat(f)
		}
	}
	return arithmetic(a, b, func(z, x, y *big.Int) *big.Int {
		if y.Sign() < 0 || y.BitLen() > 16 || int64(x.BitLen())*y.Int64() > 3*maxDigits {
			return nil
		}
		return z.Exp(x, y, nil)
	}, portable.Pow)
}

func magnitude(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

// Integer returns a number without its fraction, after round has had it.
func Integer(v Value, round func(float64) float64) Value {
	if v.isInteger() {
		return v
	} else if v.kind != Float {
		return Value{}
	}
	f := round(v.Float())
	if math.Abs(f) < 1<<63 {
		return OfInt(int64(f))
	}
	n, _ := big.NewFloat(f).Int(nil)
	return ofBig(n)
}

// Round rounds a number to so many decimals, and halves away from zero. It goes
// by the digits that a user sees, so 2.675 becomes 2.68 though its float is less.
func Round(v Value, decimals int64) Value {
	switch {
	case !v.IsNumber() || len(v.s) > maxDigits && v.kind == Big:
		return Value{}
	case v.isInteger() && decimals >= 0 || decimals > 400:
		return v
	case v.kind == Float && decimals >= 0 && decimals < int64(len(powers)):
		size, scale := math.Abs(v.Float()), powers[decimals]
		if whole := math.Floor(size * scale); whole < 1e14 {
			if size >= (whole+0.5)/scale { // the float that the half is read as
				whole++
			}
			return OfFloat(math.Copysign(whole/scale, v.Float()))
		}
	}
	exact, _ := new(big.Rat).SetString(string(v.AppendKey(nil)))
	scale, _ := new(big.Rat).SetString("1e" + strconv.FormatInt(max(decimals, -2*maxDigits), 10))
	exact.SetString(exact.Mul(exact, scale).FloatString(0))
	if exact.Quo(exact, scale); v.isInteger() {
		return ofBig(exact.Num())
	}
	f, _ := exact.Float64()
	return OfFloat(f)
}
