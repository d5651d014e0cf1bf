package chaos

import (
	"reflect"
	"slices"
	"testing"
)

func TestScripts(t *testing.T) {
	drawn, played := map[Kind]bool{}, map[Layout]bool{}
	for seed := range uint64(100) {
		s := NewScript(seed)
		if again := NewScript(seed); !reflect.DeepEqual(s, again) {
			t.Fatalf("seed %d gave %v, and then %v", seed, s, again)
		}
		played[s.Layout] = true
		for _, f := range s.Faults {
			drawn[f.Kind] = true
			// Faults lock their daemons in this order, and would deadlock in another.
			if !slices.IsSorted(f.Daemons) || slices.ContainsFunc(f.Daemons, func(d int) bool { return d >= s.Daemons() }) {
				t.Errorf("seed %d, with %d daemons: %v", seed, s.Daemons(), f)
			}
			if f.At < 1 || f.At > 99 || f.Kind == Partition && len(f.Daemons) == s.Daemons() {
				t.Errorf("seed %d has a fault that cannot land: %v", seed, f)
			}
		}
	}
	for _, kind := range append(kinds, CutOff) {
		if !drawn[kind] {
			t.Errorf("a hundred rounds have no %s", kind)
		}
	}
	for _, layout := range layouts {
		if !played[layout] {
			t.Errorf("none of a hundred rounds is on %s", layout)
		}
	}
}
