package sim

import "testing"

func TestFaultsChangeNoView(t *testing.T) {
	for n := range max(*seeds/16, 2) {
		if _, err := run(*from+n, traced(Options{Views: true})); err != nil {
			t.Error(err)
		}
	}
}
