package sim

import (
	"os"
	"testing"
)

func TestFaultsLoseNothingAcknowledgedAndDoubleNothingInADatabase(t *testing.T) {
	t.Parallel()
	o, total := Options{Servers: true}, Stats{}
	if *trace {
		o.Trace = os.Stdout
	}
	for seed := range max(*seeds/40, 2) {
		stats, err := run(*from+seed, o)
		if err != nil {
			t.Error(err)
		}
		for kind, n := range stats {
			total[kind] += n
		}
	}
	for _, kind := range []string{"instance.Lacks", "instance.Acknowledged", "caretaker", "PART_BACKLOG", "dropped", "update"} {
		if *seeds >= 400 && total[kind] == 0 {
			t.Errorf("no run had any %s, so nothing is known about it", kind)
		}
	}
}
