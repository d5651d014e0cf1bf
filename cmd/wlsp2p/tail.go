package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) tail() *cobra.Command {
	return &cobra.Command{
		Use:   "tail NAME/OP",
		Short: "Follow an operator's output, as JSON lines",
		Long: "Follow an operator's output as JSON lines, or a side output such as late.errors, until the\n" +
			"topology ends. A tail never slows it: what does not fit is skipped, and counted.",
		Args: takes,
		RunE: o.following(func(ctx context.Context, d api.Daemon, args []string) error {
			name, output := splitOperator(args[0])
			return d.Tail(ctx, name, output, func(s api.Sample) error {
				if s.Skipped > 0 {
					note("(skipped %s)", records(s.Skipped))
				}
				var lines []byte
				for _, r := range s.Records {
					lines = append(append(lines, r...), '\n')
				}
				_, err := os.Stdout.Write(lines)
				return err
			})
		}),
	}
}
