package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node"
)

func (o *options) run() *cobra.Command {
	var from, show []string
	var set map[string]string
	var follow, write bool
	e := embedding{conclude: summarize}
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a topology to its end, on a mesh of one",
		Args:  takes,
		RunE: func(cmd *cobra.Command, args []string) error {
			sources, err := pairs("from", from)
			if err != nil {
				return err
			}
			if follow && len(sources) == 0 {
				return invalid{errors.New("--follow is for the files of --from; add one, or write `follow: true` in the topology's source")}
			}
			t, deployment, err := load(args[0], node.LoadOptions{For: node.ForRun, Set: set, From: sources, Follow: follow, Print: show, Write: write, Consume: e.consume})
			if err != nil {
				return err
			}
			if slices.ContainsFunc(t.Operators, func(op *topology.Operator) bool { return op.Sink != nil && op.Sink.Trial }) {
				note("This is a trial, which writes to no sink; --write would.")
			}
			return o.runEmbedded(cmd.Context(), t, deployment, e)
		},
	}
	cmd.Flags().StringArrayVar(&from, "from", nil, "read `OP=FILE` in place of that operator; - is standard input (repeats)")
	cmd.Flags().BoolVar(&follow, "follow", false, followUsage)
	cmd.Flags().StringArrayVar(&show, "print", nil, "print the output of `OP` as JSON lines (repeats)")
	cmd.Flags().BoolVar(&write, "write", false, "write to the sinks, which a run with --from or --print otherwise leaves alone")
	cmd.Flags().BoolVar(&e.consume, "consume", false, "allow sources that could take another reader's messages")
	cmd.Flags().StringVar(&e.listen, "listen", "", "let other devices join, on this `IP` (default: loopback only)")
	setFlag(cmd, &set)
	engineFlag(cmd, &e.engine)
	e.web.register(cmd)
	return cmd
}
