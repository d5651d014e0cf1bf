package testnet

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wlsp2p/wlsp2p/testnet/internal/chaos"
)

// Chaos runs a topology on real daemons, again and again, on LANs and behind NAT, while they are
// killed, frozen, cut off and given new addresses, and its operators are moved, scaled and
// redeployed. It needs Linux, root, iproute2 and nftables.
type Chaos struct {
	Binary   string // the wlsp2p executable
	Seed     uint64 // of the first round; each of the others has the next
	Rounds   int
	Parallel int // how many rounds run at once; at least one does
}

// A Round is one run of the topology.
type Round struct {
	Seed    uint64   `json:"seed"`
	Daemons int      `json:"daemons"`
	Network string   `json:"network"`
	Faults  []string `json:"faults"`
	Landed  int      `json:"landed"` // the faults that struck while records flowed
	Seconds float64  `json:"seconds"`

	// Failure is empty if the output was that of a quiet run, and a fault landed.
	// Otherwise Evidence names a folder that keeps the logs and the output.
	Failure  string `json:"failure,omitempty"`
	Evidence string `json:"evidence,omitempty"`
}

// Run plays the rounds, and reports each as it ends, one at a time. A round that
// fails is no error.
func (c Chaos) Run(ctx context.Context, report func(Round)) error {
	arena, err := chaos.NewArena(ctx, c.Binary)
	if err != nil {
		return err
	}
	var reporting sync.Mutex
	var group errgroup.Group
	group.SetLimit(max(c.Parallel, 1))
	for i := 0; i < c.Rounds && ctx.Err() == nil; i++ {
		group.Go(func() error {
			round := play(ctx, arena, c.Seed+uint64(i))
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			reporting.Lock()
			defer reporting.Unlock()
			report(round)
			return nil
		})
	}
	return cmp.Or(group.Wait(), context.Cause(ctx))
}

func play(ctx context.Context, arena *chaos.Arena, seed uint64) Round {
	script, began := chaos.NewScript(seed), time.Now()
	result := arena.Play(ctx, script)
	round := Round{Seed: seed, Daemons: script.Daemons(), Network: fmt.Sprint(script.Network), Seconds: time.Since(began).Seconds(), Evidence: result.Evidence}
	for _, outcome := range result.Outcomes {
		if round.Faults = append(round.Faults, outcome.String()); outcome.Landed {
			round.Landed++
		}
	}
	if result.Err != nil {
		round.Failure = result.Err.Error()
	}
	return round
}
