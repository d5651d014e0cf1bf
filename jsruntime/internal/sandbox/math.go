package sandbox

import (
	"cmp"
	"errors"
	"math"
	"math/big"
	"strings"

	"github.com/dop251/goja"

	"github.com/wlsp2p/wlsp2p/internal/portable"
)

var unaryMath = map[string]func(float64) float64{
	"exp": portable.Exp, "expm1": portable.Expm1, "cbrt": portable.Cbrt,
	"log": portable.Log, "log1p": portable.Log1p, "log2": portable.Log2, "log10": portable.Log10,
	"sin": portable.Sin, "cos": portable.Cos, "tan": portable.Tan,
	"asin": portable.Asin, "acos": portable.Acos, "atan": portable.Atan,
	"sinh": portable.Sinh, "cosh": portable.Cosh, "tanh": portable.Tanh,
	"asinh": portable.Asinh, "acosh": portable.Acosh, "atanh": portable.Atanh,
}

// installMath replaces those of goja's functions whose last digit depends on the processor.
func (s *Sandbox) installMath() (err error) {
	vm := s.VM
	object := vm.Get("Math").ToObject(vm)
	replace := func(name string, length int, f func(goja.FunctionCall) goja.Value) {
		function := vm.ToValue(f).ToObject(vm)
		label := func(property string, v any) error {
			return function.DefineDataProperty(property, vm.ToValue(v), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE)
		}
		err = errors.Join(err, label("name", name), label("length", length), object.Set(name, function))
	}
	for name, f := range unaryMath {
		replace(name, 1, func(call goja.FunctionCall) goja.Value { return vm.ToValue(f(call.Argument(0).ToFloat())) })
	}
	replace("atan2", 2, func(call goja.FunctionCall) goja.Value {
		return vm.ToValue(portable.Atan2(call.Argument(0).ToFloat(), call.Argument(1).ToFloat()))
	})
	replace("hypot", 2, func(call goja.FunctionCall) goja.Value {
		sides := make([]float64, len(call.Arguments))
		for i, side := range call.Arguments {
			sides[i] = side.ToFloat()
		}
		return vm.ToValue(portable.Hypot(sides...))
	})
	wholePower, _ := object.Get("pow").Export().(func(goja.FunctionCall) goja.Value) // which has JavaScript's special cases
	replace("pow", 2, func(call goja.FunctionCall) goja.Value {
		x, y := call.Argument(0).ToNumber(), call.Argument(1).ToNumber()
		if _, fraction := math.Modf(y.ToFloat()); math.Abs(fraction) > 0 {
			return vm.ToValue(portable.Pow(x.ToFloat(), y.ToFloat()))
		}
		return wholePower(goja.FunctionCall{Arguments: []goja.Value{x, y}})
	})

	object = vm.GlobalObject()
	shortInt, _ := object.Get("parseInt").Export().(func(goja.FunctionCall) goja.Value)
	replace("parseInt", 2, func(call goja.FunctionCall) goja.Value {
		text := vm.ToValue(call.Argument(0).String())
		radix := call.Argument(1).ToNumber()
		n := shortInt(goja.FunctionCall{Arguments: []goja.Value{text, radix}})
		if f := n.ToFloat(); math.Abs(f) > 1<<62 && !math.IsInf(f, 0) {
			return vm.ToValue(math.Copysign(longInt(text.String(), int(int32(radix.ToInteger()))), f))
		}
		return n
	})
	return errors.Join(err, vm.Get("Number").ToObject(vm).Set("parseInt", object.Get("parseInt")))
}

// longInt returns the nearest float64 to the digits that parseInt has found in text.
func longInt(text string, radix int) float64 {
	const digits = "0123456789abcdefghijklmnopqrstuvwxyz"
	text = strings.ToLower(text)
	text = text[max(strings.IndexAny(text, digits), 0):] // past spaces and a sign
	if hex, ok := strings.CutPrefix(text, "0x"); ok && (radix == 0 || radix == 16) {
		text, radix = hex, 16
	}
	radix = min(max(cmp.Or(radix, 10), 2), len(digits))
	n := new(big.Int)
	n.SetString(strings.TrimSuffix(text, strings.TrimLeft(text, digits[:radix])), radix)
	f, _ := n.Float64()
	return f
}
