// Functions of numbers.

package expr

import (
	"math"

	"github.com/wlsp2p/wlsp2p/internal/portable"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
)

func real1(f func(float64) float64) function {
	return function{fewest: 1, most: 1, numbers: 1, body: func(_ *Row, args []value.Value) value.Value {
		return value.OfFloat(f(float(args[0])))
	}}
}

func binary(f func(a, b value.Value) value.Value) function {
	return function{fewest: 2, most: 2, numbers: 1, body: func(_ *Row, args []value.Value) value.Value { return f(args[0], args[1]) }}
}

func integer(round func(float64) float64) function {
	return function{fewest: 1, most: 1, numbers: 1, body: func(_ *Row, args []value.Value) value.Value {
		return value.Integer(args[0], round)
	}}
}

// float is NaN for what is not a number, which makes the result null.
func float(v value.Value) float64 {
	if !v.IsNumber() {
		return math.NaN()
	}
	return v.Float()
}

func round(_ *Row, args []value.Value) value.Value {
	if len(args) == 1 {
		return value.Round(args[0], 0)
	} else if decimals, ok := args[1].Whole(); ok {
		return value.Round(args[0], decimals)
	}
	return null
}

func abs(_ *Row, args []value.Value) value.Value {
	if float(args[0]) >= 0 {
		return args[0]
	}
	return value.Subtract(value.OfInt(0), args[0])
}

func sign(_ *Row, args []value.Value) value.Value {
	if !args[0].IsNumber() {
		return null
	}
	return value.OfInt(int64(value.Compare(args[0], value.OfInt(0))))
}

func logarithm(_ *Row, args []value.Value) value.Value {
	switch base := float(args[0]); {
	case len(args) == 1:
		return value.OfFloat(portable.Log10(base))
	case base == 10:
		return value.OfFloat(portable.Log10(float(args[1])))
	case base > 0:
		return value.OfFloat(portable.Log2(float(args[1])) / portable.Log2(base))
	}
	return null
}

func atan2(y, x value.Value) value.Value { return value.OfFloat(portable.Atan2(float(y), float(x))) }

const earthRadius = 6_371_000 // metres, on average

// geoDistance is the haversine formula, for two latitudes and longitudes in degrees.
func geoDistance(_ *Row, args []value.Value) value.Value {
	angle := func(i int) float64 { return float64(float(args[i]) * (math.Pi / 180)) }
	north, east := portable.Sin((angle(2)-angle(0))/2), portable.Sin((angle(3)-angle(1))/2)
	chord := float64(north*north) + float64(portable.Cos(angle(0))*portable.Cos(angle(2))*east*east)
	return value.OfFloat(2 * earthRadius * portable.Asin(math.Sqrt(min(chord, 1))))
}
