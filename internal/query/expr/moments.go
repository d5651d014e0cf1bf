// Variance, covariance and correlation, by the updates of Welford and of Chan, which
// stay exact where the values are large and close together.

package expr

import (
	"math"

	"github.com/wlsp2p/wlsp2p/internal/query/pack"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

type moments struct {
	n          float64
	x, y       float64 // the means
	xx, yy, xy float64 // the sums of the products of the distances from them

	lost    float64 // degrees of freedom: 1 for a sample, and 0 for a population
	formula func(*moments) float64
}

func spread(lost float64, formula func(*moments) float64) statistic {
	return statistic{usage: "x", inputs: 1, numeric: true, small: true, prepare: func(a *Aggregate, constants []*syntax.Expr) func() accumulator {
		a.constants(constants, 0)
		return func() accumulator { return &moments{lost: lost, formula: formula} }
	}}
}

func relation(lost float64, formula func(*moments) float64) statistic {
	s := spread(lost, formula)
	s.usage, s.inputs = "x, y", 2
	return s
}

func (m *moments) variance() float64    { return m.xx / (m.n - m.lost) }
func (m *moments) deviation() float64   { return math.Sqrt(m.variance()) }
func (m *moments) covariance() float64  { return m.xy / (m.n - m.lost) }
func (m *moments) correlation() float64 { return max(-1, min(m.xy/math.Sqrt(m.xx*m.yy), 1)) }

func (m *moments) add(args []value.Value) int {
	one := moments{n: 1, x: args[0].Float()}
	if len(args) > 1 {
		one.y = args[1].Float()
	}
	m.take(&one)
	return 0
}

func (m *moments) merge(later accumulator) { m.take(later.(*moments)) }

// take converts each product, or some processors would fuse it with its sum and round otherwise.
func (m *moments) take(o *moments) {
	if o.n == 0 {
		return
	}
	n, dx, dy := m.n+o.n, o.x-m.x, o.y-m.y
	weight := m.n * o.n / n
	m.xx += o.xx + float64(dx*weight*dx)
	m.yy += o.yy + float64(dy*weight*dy)
	m.xy += o.xy + float64(dx*weight*dy)
	m.n, m.x, m.y = n, m.x+float64(dx*(o.n/n)), m.y+float64(dy*(o.n/n))
}

func (m *moments) result() value.Value {
	if m.n <= m.lost {
		return null
	}
	return value.OfFloat(m.formula(m))
}

func (m *moments) pack(dst []byte) []byte {
	for _, f := range [...]float64{m.n, m.x, m.y, m.xx, m.yy, m.xy} {
		dst = pack.Float(dst, f)
	}
	return dst
}

func (m *moments) unpack(r *pack.Reader) {
	for _, f := range [...]*float64{&m.n, &m.x, &m.y, &m.xx, &m.yy, &m.xy} {
		*f = r.Float()
	}
}
