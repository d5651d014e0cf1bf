package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/testnet"
)

func (o *options) chaos() *cobra.Command {
	var c testnet.Chaos
	cmd := &cobra.Command{
		Use:   "chaos",
		Short: "Check that kills, freezes and partitions lose nothing",
		Long: "Run a topology on real daemons, on LANs and behind NAT, while they are killed, frozen, cut off\n" +
			"and given new addresses, and its operators are moved, scaled and redeployed. Each round's\n" +
			"output must be that of a quiet run. It needs Linux, root, iproute2 and nftables, and touches\n" +
			"only network namespaces of its own.",
		Args: takes,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if c.Rounds < 1 || c.Parallel < 1 {
				return invalid{errors.New("--rounds and --parallel: expected 1 or more")}
			}
			if !cmd.Flags().Changed("seed") {
				c.Seed = rand.Uint64N(1_000_000)
			}
			if c.Binary, err = os.Executable(); err != nil {
				return err
			}
			ctx, stop := untilHangup(cmd.Context())
			defer stop()
			var rounds []testnet.Round
			if err := c.Run(ctx, func(r testnet.Round) {
				rounds = append(rounds, r)
				note("%s", describeRound(r))
			}); err != nil {
				return err
			}
			return o.printRounds(rounds)
		},
	}
	cmd.Flags().Uint64Var(&c.Seed, "seed", 0, "decides the first round's network and faults; each round has the next (default: random)")
	cmd.Flags().IntVar(&c.Rounds, "rounds", 10, "how many rounds to run")
	cmd.Flags().IntVar(&c.Parallel, "parallel", 1, "how many rounds to run at once")
	return cmd
}

func describeRound(r testnet.Round) string {
	if r.Failure == "" {
		return fmt.Sprintf("seed %d: exact, in %.1f s, on %s: %s", r.Seed, r.Seconds, r.Network, strings.Join(r.Faults, "; "))
	}
	return fmt.Sprintf("seed %d: FAILED on %s: %s\n  %s\n  The logs and the output are in %s.\n  To repeat it: wlsp2p testnet chaos --seed %[1]d --rounds 1",
		r.Seed, r.Network, r.Failure, strings.Join(r.Faults, "\n  "), r.Evidence)
}

func (o *options) printRounds(rounds []testnet.Round) error {
	var failed []uint64
	var faults, landed int
	for _, r := range rounds {
		if faults, landed = faults+len(r.Faults), landed+r.Landed; r.Failure != "" {
			failed = append(failed, r.Seed)
		}
	}
	err := o.print(rounds, func() {
		fmt.Printf("%d of %d rounds gave the output of a quiet run. %d of %d faults struck while records flowed.\n",
			len(rounds)-len(failed), len(rounds), landed, faults)
	})
	if len(failed) > 0 {
		err = errors.Join(err, fmt.Errorf("the rounds with these seeds failed: %v", failed))
	}
	return err
}
