package portable

import (
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"testing"
)

func unary(f func(float64) float64) func(x, y float64) float64 {
	return func(x, _ float64) float64 { return f(x) }
}

var functions = []struct {
	name        string
	ours, plain func(x, y float64) float64
}{
	{"exp", unary(Exp), unary(math.Exp)}, {"expm1", unary(Expm1), unary(math.Expm1)},
	{"log", unary(Log), unary(math.Log)}, {"log1p", unary(Log1p), unary(math.Log1p)},
	{"log2", unary(Log2), unary(math.Log2)}, {"log10", unary(Log10), unary(math.Log10)},
	{"pow", Pow, math.Pow}, {"cbrt", unary(Cbrt), unary(math.Cbrt)},
	{"hypot", func(x, y float64) float64 { return Hypot(x, y) }, math.Hypot},
	{"sin", unary(Sin), unary(math.Sin)}, {"cos", unary(Cos), unary(math.Cos)}, {"tan", unary(Tan), unary(math.Tan)},
	{"asin", unary(Asin), unary(math.Asin)}, {"acos", unary(Acos), unary(math.Acos)},
	{"atan", unary(Atan), unary(math.Atan)},
	{"atan2", Atan2, func(y, x float64) float64 { return math.Copysign(math.Atan2(y, x), y) }}, // which it loses if y/x underflows
	{"sinh", unary(Sinh), unary(math.Sinh)}, {"cosh", unary(Cosh), unary(math.Cosh)}, {"tanh", unary(Tanh), unary(math.Tanh)},
	{"asinh", unary(Asinh), unary(math.Asinh)}, {"acosh", unary(Acosh), unary(math.Acosh)}, {"atanh", unary(Atanh), unary(math.Atanh)},
}

// arguments returns the same pairs on every processor: all of some special numbers, and random ones of every size.
func arguments() (pairs [][2]float64) {
	special := []float64{0, 0.5, 1, 2, 3, 1e-300, 1e22, 1e300, 700, math.Inf(1), math.NaN()}
	for i := range special {
		special = append(special, -special[i])
	}
	for _, x := range special {
		for _, y := range special {
			pairs = append(pairs, [2]float64{x, y})
		}
	}
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 3000 {
		spread := []int32{2, 10, 70, 1000}[i%4]
		draw := func() float64 { return math.Ldexp(float64(r.Int64()-1<<62), int(r.Int32N(2*spread)-spread)-62) }
		pairs = append(pairs, [2]float64{draw(), draw()})
	}
	return pairs
}

func TestResultsAreThoseOfMathButForTheLastDigits(t *testing.T) {
	for _, f := range functions {
		for _, a := range arguments() {
			got, want := f.ours(a[0], a[1]), f.plain(a[0], a[1])
			same := math.IsNaN(got) && math.IsNaN(want) || got == want && math.Signbit(got) == math.Signbit(want)
			// math is less exact, above all near a root, and overflows a little early.
			near := math.Abs(got/want-1) < 1e-11
			atTheEdge := math.Abs(got) > 1e307 && math.IsInf(want, 0) && !math.IsInf(got, 0) || want != 0 && math.Abs(want) < 1e-307
			if !same && !near && !atTheEdge {
				t.Errorf("%s%v is %v, and not %v", f.name, a, got, want)
			}
		}
	}
}

func TestExactResultsAreExact(t *testing.T) {
	for n := -300; n <= 300; n++ {
		x := float64(n)
		if Log10(math.Pow10(n)) != x || Log2(math.Ldexp(1, n)) != x || Cbrt(x*x*x) != x || Pow(x*x, 1.5) != math.Abs(x*x*x) || Hypot(3*x, 4*x) != math.Abs(5*x) {
			t.Errorf("one is off for %d", n)
		}
	}
}

// `make test` also runs this as 386, and `make test-arm` as arm and arm64.
func TestResultsAreTheSameOnEveryProcessor(t *testing.T) {
	all := crc32.NewIEEE()
	for _, f := range functions {
		for _, a := range arguments() {
			fmt.Fprintln(all, f.ours(a[0], a[1]))
		}
	}
	if got, want := all.Sum32(), uint32(0xf453dde1); got != want {
		t.Errorf("the results have the checksum %#x, and not %#x", got, want)
	}
}

func BenchmarkFunctions(b *testing.B) {
	for _, f := range functions {
		b.Run(f.name, func(b *testing.B) {
			for b.Loop() {
				f.ours(0.7, 1.3)
			}
		})
	}
}
