package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) rejects() *cobra.Command {
	var retry, drop, late bool
	var operator string
	cmd := &cobra.Command{
		Use:   "rejects NAME",
		Short: "Print, retry or drop the records that were set aside",
		Args:  takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) error {
			take, verb := d.RetryRejects, "Retried"
			if drop {
				take, verb = d.DropRejects, "Dropped"
			} else if !retry {
				return d.Rejects(ctx, args[0], operator, late, func(r api.Reject) error { return writeReject(os.Stdout, r) })
			}
			taken, err := take(ctx, args[0], operator)
			if err != nil {
				return err
			}
			for _, obstacle := range taken.Obstacles {
				note("warning: %s", obstacle)
			}
			if taken.UnderWay {
				note("warning: some are still on their way; see `wlsp2p status %s`", args[0])
			}
			return o.print(taken, func() { fmt.Printf("%s %s; %s kept now.\n", verb, plural(taken.Taken, "reject"), number(taken.Left)) })
		}),
	}
	cmd.Flags().BoolVar(&retry, "retry", false, "feed each once to the present version")
	cmd.Flags().BoolVar(&drop, "drop", false, "discard them")
	cmd.Flags().StringVar(&operator, "operator", "", "only those of the operator `OP`")
	cmd.Flags().BoolVar(&late, "late", false, "print the latest records that came too late for a window, instead")
	cmd.MarkFlagsMutuallyExclusive("retry", "drop", "late")
	return cmd
}

func writeReject(w io.Writer, r api.Reject) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}
