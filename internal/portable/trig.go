package portable

import (
	"math"
	"math/big"
	"sync"
)

// π/2, in three parts.
const (
	quarter1 = 0x1.921fb54442d18p0
	quarter2 = 0x1.1a62633145c07p-54
	quarter3 = math.Pi/2 - quarter1 - quarter2
)

var (
	quarter = wide{quarter1, quarter2} // of a turn

	// Of sin(x) / x and of cos x, in x², for x up to π/4.
	sinSeries = newSeries(11, func(before wide, n float64) wide { return before.div(wide{hi: -2 * n * (float64(2*n) + 1)}) })
	cosSeries = newSeries(12, func(before wide, n float64) wide { return before.div(wide{hi: -2 * n * (float64(2*n) - 1)}) })
)

// reduce returns a positive x as some quarter turns, of which only the last two bits matter, and the rest.
func reduce(x float64) (quarters int64, rest wide) {
	if x > 1<<40 {
		return reduceHuge(x)
	}
	k := math.Round(x / quarter1)
	first := product(k, quarter1)
	return int64(k), sum(x-first.hi, -first.lo).sub(product(k, quarter2)).sub(product(k, quarter3))
}

// piBits covers the largest float64, and the width of the least rest that one leaves.
const piBits = 1280

// hugeQuarter is π/2 × 2^piBits, by Machin's formula.
var hugeQuarter = sync.OnceValue(func() *big.Int {
	arccot := func(n, times int64) *big.Int {
		total, power := new(big.Int), new(big.Int).Lsh(big.NewInt(times), piBits)
		power.Quo(power, big.NewInt(n))
		for odd := int64(1); power.Sign() != 0; odd += 2 {
			total.Add(total, new(big.Int).Quo(power, big.NewInt(odd)))
			power.Quo(power, big.NewInt(-n*n))
		}
		return total
	}
	return new(big.Int).Sub(arccot(5, 8), arccot(239, 2))
})

func reduceHuge(x float64) (quarters int64, rest wide) {
	scaled, _ := new(big.Float).SetMantExp(big.NewFloat(x), piBits).Int(nil)
	half := new(big.Int).Rsh(hugeQuarter(), 1)
	k, r := scaled.QuoRem(scaled.Add(scaled, half), hugeQuarter(), new(big.Int))
	exact := new(big.Float).SetInt(r.Sub(r, half))
	exact.SetMantExp(exact, -piBits)
	rest.hi, _ = exact.Float64()
	rest.lo, _ = exact.Sub(exact, big.NewFloat(rest.hi)).Float64()
	return int64(k.Bit(1)<<1 | k.Bit(0)), rest
}

// sine returns that of some quarter turns and a rest.
func sine(quarters int64, rest wide) (s wide) {
	if quarters&1 == 0 {
		s = rest.mul(sinSeries.at(rest.mul(rest)))
	} else {
		s = cosSeries.at(rest.mul(rest))
	}
	if quarters&2 != 0 {
		return s.neg()
	}
	return s
}

// signed returns f(x), given f(|x|), for an odd function.
func signed(f, x float64) float64 {
	if math.Signbit(x) {
		return -f
	}
	return f
}

// Sin is like math.Sin.
func Sin(x float64) float64 {
	if !ordinary(x) {
		return math.Sin(x)
	}
	return signed(sine(reduce(math.Abs(x))).hi, x)
}

// Cos is like math.Cos.
func Cos(x float64) float64 {
	if !ordinary(x) {
		return math.Cos(x)
	}
	quarters, rest := reduce(math.Abs(x))
	return sine(quarters+1, rest).hi
}

// Tan is like math.Tan.
func Tan(x float64) float64 {
	if !ordinary(x) {
		return math.Tan(x)
	}
	quarters, rest := reduce(math.Abs(x))
	return signed(sine(quarters, rest).div(sine(quarters+1, rest)).hi, x)
}

// angle returns that of a point other than the origin, whose y is not negative.
func angle(y, x wide) wide {
	switch {
	case x.hi < 0:
		return quarter.add(quarter).sub(angle(y, x.neg()))
	case y.hi > x.hi:
		return quarter.sub(angle(x, y))
	case y.hi/x.hi < tiny*tiny:
		return wide{hi: y.hi / x.hi}
	}
	_, exponent := math.Frexp(x.hi)
	t := y.scale(-exponent).div(x.scale(-exponent))
	const halvings = 2 // of the angle, which bring it within the series' reach
	for range halvings {
		t = t.div(one.add(one.add(t.mul(t)).sqrt()))
	}
	return t.mul(oddSeries.at(t.mul(t).neg())).scale(halvings)
}

// Atan is like math.Atan.
func Atan(x float64) float64 { return Atan2(x, 1) }

// Atan2 is like math.Atan2.
func Atan2(y, x float64) float64 {
	if !ordinary(y) || !ordinary(x) {
		return math.Atan2(y, x)
	}
	return signed(angle(wide{hi: math.Abs(y)}, wide{hi: x}).hi, y)
}

// otherSide returns sqrt(1 - x²).
func otherSide(x float64) wide { return sum(1, x).mul(sum(1, -x)).sqrt() }

// Asin is like math.Asin.
func Asin(x float64) float64 {
	if !ordinary(x) || math.Abs(x) > 1 {
		return math.Asin(x)
	}
	return signed(angle(wide{hi: math.Abs(x)}, otherSide(x)).hi, x)
}

// Acos is like math.Acos.
func Acos(x float64) float64 {
	if !ordinary(x) || math.Abs(x) > 1 {
		return math.Acos(x)
	}
	return angle(otherSide(x), wide{hi: x}).hi
}
