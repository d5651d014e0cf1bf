package sim

import (
	"os"
	"slices"
	"testing"
)

func TestFaultsLoseNothingAcknowledgedAndDoubleNothingInADatabase(t *testing.T) {
	t.Parallel()
	o, total := Options{Servers: true}, Stats{}
	if *trace {
		o.Trace = os.Stdout
	}
	kinds := []string{"instance.Lacks", "instance.Acknowledged", "stand-in", "PART_BACKLOG", "dropped", "update"}
	unseen := func(kind string) bool { return *seeds >= 400 && total[kind] == 0 }
	for seed := uint64(0); seed < max(*seeds/40, 2) || seed < 100 && slices.ContainsFunc(kinds, unseen); seed++ {
		stats, err := run(*from+seed, o)
		if err != nil {
			t.Error(err)
		}
		for kind, n := range stats {
			total[kind] += n
		}
	}
	for _, kind := range kinds {
		if unseen(kind) {
			t.Errorf("no run had any %s, so nothing is known about it", kind)
		}
	}
}
