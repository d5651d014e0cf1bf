package portable

import "math"

var (
	ln2  = wide{0x1.62e42fefa39efp-1, math.Ln2 - 0x1.62e42fefa39efp-1}
	ln10 = wide{0x1.26bb1bbb55516p1, math.Ln10 - 0x1.26bb1bbb55516p1}

	// Of (e^x - 1) / x, for x up to half of ln 2.
	expSeries = newSeries(17, func(before wide, n float64) wide { return before.div(wide{hi: n + 1}) })
	// Of atanh(x) / x in x², and of atan(x) / x in -x², for x up to 0.2.
	oddSeries = newSeries(16, func(_ wide, n float64) wide { return one.div(wide{hi: float64(2*n) + 1}) })
)

// exp returns e^x as (1 + rest) × 2^exponent.
func exp(x wide) (rest wide, exponent int) {
	const beyondRange = 800
	if math.Abs(x.hi) > beyondRange {
		x = wide{hi: math.Copysign(beyondRange, x.hi)}
	}
	k := math.Round(x.hi / math.Ln2)
	r := x.sub(ln2.mul(wide{hi: k}))
	return r.mul(expSeries.at(r)), int(k)
}

// roundedExp returns e^x × 2^shift.
func roundedExp(x wide, shift int) float64 {
	rest, exponent := exp(x)
	return math.Ldexp(one.add(rest).hi, exponent+shift)
}

// expm1 returns e^x - 1, which must be in range.
func expm1(x float64) wide {
	rest, exponent := exp(wide{hi: x})
	return rest.scale(exponent).add(sum(math.Ldexp(1, exponent), -1))
}

// log returns the natural logarithm of a positive, finite number.
func log(x wide) wide {
	fraction, exponent := math.Frexp(x.hi)
	if fraction < math.Sqrt2/2 {
		exponent--
	}
	m := x.scale(-exponent)
	s := m.sub(one).div(m.add(one))
	return s.add(s).mul(oddSeries.at(s.mul(s))).add(ln2.mul(wide{hi: float64(exponent)}))
}

// Exp is like math.Exp.
func Exp(x float64) float64 {
	if !ordinary(x) {
		return math.Exp(x)
	}
	return roundedExp(wide{hi: x}, 0)
}

// Expm1 is like math.Expm1.
func Expm1(x float64) float64 {
	switch {
	case !ordinary(x):
		return math.Expm1(x)
	case x > 100:
		return Exp(x)
	}
	return expm1(x).hi
}

// Log is like math.Log.
func Log(x float64) float64 { return logTo(one, x) }

// Log2 is like math.Log2.
func Log2(x float64) float64 { return logTo(ln2, x) }

// Log10 is like math.Log10, and exact for powers of ten.
func Log10(x float64) float64 { return logTo(ln10, x) }

func logTo(logOfBase wide, x float64) float64 {
	if !ordinary(x) || x < 0 {
		return math.Log(x)
	}
	return log(wide{hi: x}).div(logOfBase).hi
}

// Log1p is like math.Log1p.
func Log1p(x float64) float64 {
	switch {
	case !ordinary(x) || x <= -1:
		return math.Log1p(x)
	case math.Abs(x) < tiny*tiny:
		return x
	}
	return log(sum(1, x)).hi
}

// Pow is like math.Pow, which for a whole y only multiplies, and so is portable already.
func Pow(x, y float64) float64 {
	if !ordinary(x) || x < 0 || !ordinary(y) || y == math.Trunc(y) {
		return math.Pow(x, y)
	}
	return roundedExp(log(wide{hi: x}).mul(wide{hi: y}), 0)
}

// Cbrt is like math.Cbrt.
func Cbrt(x float64) float64 {
	if !ordinary(x) {
		return x
	}
	return math.Copysign(roundedExp(log(wide{hi: math.Abs(x)}).div(wide{hi: 3}), 0), x)
}

// Hypot returns the square root of the sum of the squares. It is infinite if any of xs is, even beside a NaN.
func Hypot(xs ...float64) float64 {
	var largest float64
	for _, x := range xs {
		if math.IsInf(x, 0) {
			return math.Inf(1)
		}
		largest = max(largest, math.Abs(x))
	}
	if !ordinary(largest) {
		return largest
	}
	_, exponent := math.Frexp(largest)
	var squares wide
	for _, x := range xs {
		x = math.Ldexp(x, -exponent)
		squares = squares.add(product(x, x))
	}
	return math.Ldexp(squares.sqrt().hi, exponent)
}
