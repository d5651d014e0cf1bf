package sandbox

import (
	"reflect"

	"github.com/dop251/goja"
)

// goja drops its stack of values after each call from Go, and grows another in
// several steps during the next. So a Sandbox lends it the same one each time.
type stack struct {
	gojas *[]goja.Value // nil if this version of goja keeps it elsewhere
	own   [32]goja.Value
}

func findStack(vm *goja.Runtime) *[]goja.Value {
	machine := reflect.Indirect(reflect.ValueOf(vm).Elem().FieldByName("vm"))
	if machine.Kind() != reflect.Struct {
		return nil
	}
	values := machine.FieldByName("stack")
	if values.Kind() != reflect.Slice || values.Type().Elem() != reflect.TypeFor[goja.Value]() {
		return nil
	}
	return (*[]goja.Value)(values.Addr().UnsafePointer())
}

// lend does nothing while goja is using a stack.
func (s *stack) lend() {
	if s.gojas != nil && *s.gojas == nil {
		clear(s.own[:])
		*s.gojas = s.own[:0]
	}
}
