package main

import "testing"

// Traces of runs that got stuck would cover little. This also tries sources
// that keep their records against the real ledger.
func TestEveryHonestRunEndsAndLosesNothing(t *testing.T) {
	for seed := range uint64(35) {
		w := run(seed)
		if w.hostile {
			continue
		}
		if !w.ledger.Complete() {
			t.Errorf("seed %d does not end", seed)
		}
		for id := 1; id <= records; id++ {
			if w.written[id] == 0 {
				t.Errorf("seed %d loses record %d", seed, id)
				break
			}
		}
	}
}
