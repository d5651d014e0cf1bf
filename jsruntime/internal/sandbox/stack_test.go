package sandbox

import (
	"testing"

	"github.com/dop251/goja"
)

func TestALentStackSavesAllocations(t *testing.T) {
	vm := goja.New()
	v, err := vm.RunString("() => 1")
	if err != nil {
		t.Fatal(err)
	}
	f, _ := goja.AssertFunction(v)
	allocations := func(s *stack) float64 {
		return testing.AllocsPerRun(10, func() {
			s.lend()
			_, _ = f(nil)
		})
	}
	if with, without := allocations(&stack{gojas: findStack(vm)}), allocations(&stack{}); with >= without {
		t.Errorf("a call allocates %v times, and %v without it: goja has changed, so update or remove stack.go", with, without)
	}
}
