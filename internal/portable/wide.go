// Package portable has the elementary functions, with the same result on every processor.
//
// Those of package math differ in the last digit: some are in assembly, and on arm64 the compiler
// fuses a multiplication with an addition, which skips a rounding. Here every product is converted
// to float64, which forbids that. They work to about 70 bits, so that nearly every result is also
// the nearest float64 to the true one. Special cases are left to math, since those are exact.
package portable

import "math"

// A wide is a number of twice the usual precision: hi is the nearest float64, and lo the rest.
type wide struct{ hi, lo float64 }

var one = wide{hi: 1}

// sum is exact.
func sum(a, b float64) wide {
	s := a + b
	fromB := s - a
	return wide{s, (a - (s - fromB)) + (b - fromB)}
}

// product is exact. math.FMA rounds once on every processor, in software if it must.
func product(a, b float64) wide {
	p := float64(a * b)
	return wide{p, math.FMA(a, b, -p)}
}

// settle is sum, for a rest that is the smaller.
func settle(most, rest float64) wide {
	s := most + rest
	return wide{s, rest - (s - most)}
}

func (a wide) neg() wide       { return wide{-a.hi, -a.lo} }
func (a wide) sub(b wide) wide { return a.add(b.neg()) }

func (a wide) add(b wide) wide {
	s := sum(a.hi, b.hi)
	return sum(s.hi, s.lo+(a.lo+b.lo))
}

func (a wide) mul(b wide) wide {
	p := product(a.hi, b.hi)
	return settle(p.hi, p.lo+(float64(a.hi*b.lo)+float64(a.lo*b.hi)))
}

func (a wide) div(b wide) wide {
	q := a.hi / b.hi
	return settle(q, a.sub(b.mul(wide{hi: q})).hi/b.hi)
}

func (a wide) sqrt() wide {
	root := math.Sqrt(a.hi)
	if root == 0 {
		return wide{}
	}
	return settle(root, a.sub(product(root, root)).hi/(root+root))
}

// scale multiplies by a power of two.
func (a wide) scale(exponent int) wide {
	return wide{math.Ldexp(a.hi, exponent), math.Ldexp(a.lo, exponent)}
}

// A series is the coefficients of a power series, from the constant on.
type series []wide

// newSeries returns a series that begins with 1, given each further coefficient from the one before.
func newSeries(terms int, next func(before wide, n float64) wide) series {
	s := series{one}
	for n := 1; n < terms; n++ {
		s = append(s, next(s[n-1], float64(n)))
	}
	return s
}

// at evaluates the series, whose later terms are too small to need the width.
func (s series) at(x wide) wide {
	const wideTerms = 4
	var total wide
	for i := len(s) - 1; i >= wideTerms; i-- {
		total.hi = float64(total.hi*x.hi) + s[i].hi
	}
	for i := wideTerms - 1; i >= 0; i-- {
		total = total.mul(x).add(s[i])
	}
	return total
}

// tiny is the size below which x is the nearest float64 to sin x, tanh x and their like.
const tiny = 0x1p-27

// ordinary reports whether x is finite, and not 0.
func ordinary(x float64) bool { return x != 0 && math.Abs(x) <= math.MaxFloat64 }
