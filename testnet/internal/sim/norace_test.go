//go:build !race

package sim

import "testing"

const defaultSeeds = 400

func TestBreakingARuleTurnsItRed(t *testing.T) {
	for _, sabotage := range []Sabotage{NoSync, EmitBeforeCommit, NoFencing, NoEnd, ImpureSource, NoEpochs, NoCutBack, NoBarrier, NoCuts} {
		t.Run(string(sabotage), func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(1000) {
				if _, err := run(seed, Options{Sabotage: sabotage}); err != nil {
					t.Log(err)
					return
				}
			}
			t.Error("a thousand seeds did not notice")
		})
	}
}
