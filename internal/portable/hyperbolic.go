package portable

import "math"

// oneSided is the size from which e^-x is lost beside e^x, as 1 is beside x².
const oneSided = 40

// Sinh is like math.Sinh.
func Sinh(x float64) float64 {
	a := math.Abs(x)
	switch {
	case !ordinary(x) || a < tiny:
		return x
	case a > oneSided:
		return math.Copysign(roundedExp(wide{hi: a}, -1), x)
	}
	m := expm1(a)
	return math.Copysign(m.add(m.div(m.add(one))).scale(-1).hi, x)
}

// Cosh is like math.Cosh.
func Cosh(x float64) float64 {
	a := math.Abs(x)
	switch {
	case !ordinary(x):
		return math.Cosh(x)
	case a > oneSided:
		return roundedExp(wide{hi: a}, -1)
	}
	e := expm1(a).add(one)
	return e.add(one.div(e)).scale(-1).hi
}

// Tanh is like math.Tanh.
func Tanh(x float64) float64 {
	a := math.Abs(x)
	switch {
	case math.IsNaN(x) || a < tiny:
		return x
	case a > oneSided:
		return math.Copysign(1, x)
	}
	m := expm1(a + a)
	return math.Copysign(m.div(m.add(wide{hi: 2})).hi, x)
}

// Asinh is like math.Asinh.
func Asinh(x float64) float64 {
	if !ordinary(x) || math.Abs(x) < tiny {
		return x
	}
	return math.Copysign(area(math.Abs(x), one), x)
}

// Acosh is like math.Acosh.
func Acosh(x float64) float64 {
	if !ordinary(x) || x <= 1 {
		return math.Acosh(x)
	}
	return area(x, one.neg())
}

// area returns log(x + sqrt(x² + c)).
func area(x float64, c wide) float64 {
	if x > 1<<oneSided {
		return log(wide{hi: x}).add(ln2).hi
	}
	return log(product(x, x).add(c).sqrt().add(wide{hi: x})).hi
}

// Atanh is like math.Atanh.
func Atanh(x float64) float64 {
	switch a := math.Abs(x); {
	case a < tiny:
		return x
	case a < 1:
		return log(sum(1, x).div(sum(1, -x))).scale(-1).hi
	}
	return math.Atanh(x)
}
