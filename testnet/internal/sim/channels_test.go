package sim

import "testing"

func TestFaultsChangeNothingThatAnotherTopologyReads(t *testing.T) {
	t.Parallel()
	total := Stats{}
	for seed := range max(*seeds/16, 1) {
		stats, err := run(*from+seed, traced(Options{Shared: true}))
		if err != nil {
			t.Error(err)
		}
		for kind, n := range stats {
			total[kind] += n
		}
	}
	if *seeds >= 200 && (total["subscribe"] == 0 || total["*wire.Delivery"] == 0) {
		t.Errorf("no operator was published in a storm: %v", total)
	}
}
