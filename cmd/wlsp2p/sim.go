package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
	"github.com/wlsp2p/wlsp2p/testnet/netsim"
)

func (o *options) sim() *cobra.Command {
	var c netsim.Config
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Simulate placement on a large network",
		Long: "Run the real hierarchy and controller on a generated transit-stub network with cross traffic,\n" +
			"in virtual time. The same seed gives the same result. It needs no daemon.",
		Args: takes,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	f := cmd.PersistentFlags()
	f.IntVar(&c.Peers, "peers", netsim.PaperPeers, "how many daemons there are")
	f.IntVar(&c.ClusterSize, "cluster-size", hierarchy.DefaultSize, "the most members of a cluster")
	f.Uint64Var(&c.Seed, "seed", 1, "decides the network, its traffic and the graph")
	cmd.AddCommand(o.simHierarchy(&c))
	for _, e := range netsim.Experiments {
		cmd.AddCommand(o.simExperiment(&c, e))
	}
	return cmd
}

func within(flag string, value, least, most int) error {
	if value < least || value > most {
		return invalid{fmt.Errorf("--%s %d: expected %d to %d", flag, value, least, most)}
	}
	return nil
}

// simulate checks the flags, and runs a simulation until it ends or is interrupted.
func simulate(ctx context.Context, c *netsim.Config, own error, run func() error) error {
	if err := errors.Join(own, within("peers", c.Peers, 2, 100_000), within("cluster-size", c.ClusterSize, hierarchy.MinSize, hierarchy.MaxSize)); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- run() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (o *options) simHierarchy(c *netsim.Config) *cobra.Command {
	var operators int
	cmd := &cobra.Command{
		Use:   "hierarchy",
		Short: "Map one graph by the hierarchy, and by a central planner",
		Args:  takes,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return simulate(cmd.Context(), c, within("operators", operators, 1, 50), func() error {
				r, err := netsim.Compare(*c, operators)
				if err != nil {
					return err
				}
				return o.print(r, func() { printComparison(r) })
			})
		},
	}
	cmd.Flags().IntVar(&operators, "operators", 10, "how many operators there are to place, beside sources and the sink")
	return cmd
}

func printComparison(r netsim.Comparison) {
	search := "the best that a search found"
	if r.Optimum {
		search = "the best of all placements"
	}
	table([][]string{
		{"Mesh", fmt.Sprintf("%d peers, in a tree of height %d", r.Peers, r.Levels)},
		{"Utility", fmt.Sprintf("%.4f, and %.4f before the operators were measured", r.Utility, r.FirstUtility)},
		{"Central planner", fmt.Sprintf("%.4f, %s", r.CentralUtility, search)},
		{"All at the sink", fmt.Sprintf("%.4f", r.SinkUtility)},
		{"First mapping", fmt.Sprintf("%.0f ms of computing, and %.0f ms of waiting for link reports", r.PlanMs, r.DeployMs)},
		{"Links probed", fmt.Sprintf("%.1f by each peer, and %.0f at most", r.Probed.Mean, r.Probed.Max)},
		{"Links in the search", fmt.Sprintf("%d at the supervisor, and %d at a scout, at most", r.SupervisorLinks, r.ScoutLinks)},
		{"Mail and heartbeats", fmt.Sprintf("%.0f bytes a second from each peer, and %.0f at most", r.Sent.Mean, r.Sent.Max)},
	})
}

func (o *options) simExperiment(c *netsim.Config, e netsim.Experiment) *cobra.Command {
	var out string
	var seconds, seeds int
	cmd := &cobra.Command{
		Use:   e.Name,
		Short: e.Title,
		Args:  takes,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return simulate(cmd.Context(), c, errors.Join(within("seconds", seconds, 60, 86_400), within("seeds", seeds, 1, 1000)), func() error {
				if err := os.MkdirAll(out, 0o755); err != nil {
					return fmt.Errorf("--out: %w", err)
				}
				r, err := e.Run(*c, seeds, time.Duration(seconds)*time.Second)
				if err != nil {
					return err
				}
				data, err := json.Marshal(r)
				if err != nil {
					return err
				}
				base := filepath.Join(out, "sim-"+e.Name)
				if err := errors.Join(os.WriteFile(base+".json", append(data, '\n'), 0o644), os.WriteFile(base+".svg", r.SVG(), 0o644)); err != nil {
					return err
				}
				note("The plot is %s.svg, and the data %[1]s.json.", base)
				return o.print(r, func() { table(r.Table) })
			})
		},
	}
	cmd.Flags().StringVar(&out, "out", ".", "the `folder` for the plot and the data")
	cmd.Flags().IntVar(&seeds, "seeds", 8, "on how many seeds it is repeated, from --seed on")
	cmd.Flags().IntVar(&seconds, "seconds", 600, "how much virtual time a topology is followed for; the paper has 1800")
	return cmd
}
