//go:build !race

package sim

import (
	"errors"
	"testing"
)

const defaultSeeds = 400

func TestBreakingARuleTurnsItRed(t *testing.T) {
	for sabotage, check := range map[Sabotage]error{
		NoSync: errForgotten, EmitBeforeCommit: errForgotten, NoFencing: errForgotten,
		ImpureSource: errOffsetReused, NoEpochs: errOffsetReused,
		NoEnd: errStalled, NoCutBack: errDoubled, NoBarrier: errLost, NoCuts: errTwoVersions, NoUndo: errUnfounded,
	} {
		t.Run(string(sabotage), func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(1000) {
				if _, err := run(seed, Options{Sabotage: sabotage}); errors.Is(err, check) {
					t.Log(err)
					return
				}
			}
			t.Errorf("in a thousand seeds, no check said that %v", check)
		})
	}
}
