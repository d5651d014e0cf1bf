package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) tail() *cobra.Command {
	var asTest bool
	var count int
	cmd := &cobra.Command{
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
	follow := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case !asTest && cmd.Flags().Changed("count"):
			return invalid{errors.New("--count is for --as-test; pipe a plain tail into head")}
		case !asTest:
			return follow(cmd, args)
		case count < 1 || count > maxRecorded:
			return invalid{fmt.Errorf("--count %d: expected 1 to %d records", count, maxRecorded)}
		}
		return o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) error {
			name, operator := splitOperator(args[0])
			return recordCase(ctx, d, name, operator, count)
		})(cmd, args)
	}
	cmd.Flags().BoolVar(&asTest, "as-test", false, "record until interrupted, and print a test with what the topology makes of those records")
	cmd.Flags().IntVar(&count, "count", maxRecorded, "with --as-test, end after `N` records")
	return cmd
}
