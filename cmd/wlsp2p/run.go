package main

import (
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func (o *options) run() *cobra.Command {
	var from, show []string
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
			trial := len(sources)+len(show) > 0 && !write
			t, deployment, err := load(args[0], func(t *topology.Topology) (err error) {
				for _, op := range slices.Sorted(maps.Keys(sources)) {
					err = errors.Join(err, t.ReplaceSource(op, sources[op]))
					if follow {
						t.Follow(op)
					}
				}
				for _, op := range show {
					err = errors.Join(err, t.Print(op))
				}
				if trial {
					t.DisarmSinks()
				}
				return err
			})
			if err != nil {
				return err
			}
			for _, op := range t.Operators {
				if op.Source == nil || e.consume {
					continue
				}
				if why := op.Source.Competes(); why != "" {
					return invalid{t.Errorf(op, "%s could take messages that another reader should get, since %s; add --consume to run it all the same", op.Name, why)}
				}
			}
			if slices.ContainsFunc(t.Operators, func(op *topology.Operator) bool { return op.Sink != nil && op.Sink.Trial }) {
				note("This is a trial, which writes to no sink; --write would.")
			}
			if op := firstChannel(t); op != nil {
				return invalid{t.Errorf(op, "%s is another topology's stream, and `run` has no other topologies; deploy this one, or read a file in its place with `--from %[1]s=FILE`", op.Name)}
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
	engineFlag(cmd, &e.engine)
	e.web.register(cmd)
	return cmd
}

func firstChannel(t *topology.Topology) *topology.Operator {
	for _, op := range t.Operators {
		if op.Channel() != nil {
			return op
		}
	}
	return nil
}
