package jsonjs

import (
	"reflect"
	"unsafe"

	"github.com/dop251/goja"
)

// slabSize is small, since a value that a script keeps holds its whole slab.
const slabSize = 16

// A slab makes numbers or strings many to an allocation, where ToValue takes two
// for each. goja's type for them is unexported, so it copies that from a sample.
type slab[T int64 | float64 | string] struct {
	vm     *goja.Runtime
	sample goja.Value // nil unless goja keeps it as a plain T
	free   []T
}

// newSlab returns a slab for the values that goja gives the same type as x.
func newSlab[T int64 | float64 | string](vm *goja.Runtime, x T) slab[T] {
	if sample := vm.ToValue(x); reflect.TypeOf(sample).Kind() == reflect.TypeOf(x).Kind() {
		return slab[T]{vm: vm, sample: sample}
	}
	return slab[T]{vm: vm}
}

func (s *slab[T]) value(x T) goja.Value {
	if s.sample == nil {
		return s.vm.ToValue(x)
	}
	if len(s.free) == 0 {
		s.free = make([]T, slabSize)
	}
	v := s.sample
	s.free[0] = x
	(*[2]*T)(unsafe.Pointer(&v))[1] = &s.free[0] // an interface is a type, and a pointer to the data
	s.free = s.free[1:]
	return v
}
