// Package jsonjs turns JSON text into goja values and back, through goja's
// exported API alone.
//
// Parse and Append agree with V8's JSON.parse and JSON.stringify, with two
// differences: an integer beyond 2^53 is a BigInt and is written digit for
// digit, and a value must fit record.MaxSize and record.MaxDepth.
package jsonjs

import (
	"math/big"
	"unicode/utf8"

	"github.com/dop251/goja"
	"github.com/dop251/goja/unistring"
)

// maxExact is the bound up to which a float64 holds every integer.
const maxExact = 1 << 53

// A Codec converts values of one runtime, on that runtime's goroutine.
type Codec struct {
	vm          *goja.Runtime
	objectProto *goja.Object
	bigInt      goja.Value // any BigInt, to compare exported types with
	anyLight    goja.Value // likewise

	// Taken before any script runs, so that none can replace them.
	keys, isArray, get, define goja.Callable

	// Stacks that nested values share, so that the steady state allocates
	// nothing but the values themselves.
	members []member
	items   []any
	parents []*goja.Object

	gaps []gap // of a Partial
}

type member struct {
	name  unistring.String
	value goja.Value
}

// New returns a Codec for vm, in which no script has run yet.
func New(vm *goja.Runtime) *Codec {
	proto := vm.NewObject().Prototype()
	method := func(of goja.Value, name string) goja.Callable {
		f, _ := goja.AssertFunction(of.ToObject(vm).Get(name))
		return f
	}
	return &Codec{
		vm:          vm,
		objectProto: proto,
		bigInt:      vm.ToValue(new(big.Int)),
		anyLight:    vm.NewDynamicObject(new(light)),
		keys:        method(vm.Get("Object"), "keys"),
		isArray:     method(vm.Get("Array"), "isArray"),
		get:         method(vm.Get("Reflect"), "get"),
		define:      method(vm.Get("Reflect"), "set"),
	}
}

// nameValue returns a property name as a script sees it.
func (c *Codec) nameValue(name unistring.String) goja.Value {
	if units := name.AsUtf16(); units != nil {
		return goja.StringFromUTF16(units[1:]) // after the byte order mark
	}
	return c.vm.ToValue(string(name))
}

// nameOf returns s as a property name, lone surrogates included.
func nameOf(s goja.String) unistring.String {
	units := append([]uint16{unistring.BOM}, unitsOf(s)...)
	for _, u := range units[1:] {
		if u >= utf8.RuneSelf {
			return unistring.FromUtf16(units)
		}
	}
	return unistring.String(s.String())
}

func unitsOf(s goja.String) []uint16 {
	units := make([]uint16, s.Length())
	for i := range units {
		units[i] = s.CharAt(i)
	}
	return units
}

// must rethrows what a script threw.
func must(v goja.Value, err error) goja.Value {
	if err != nil {
		panic(err)
	}
	return v
}
