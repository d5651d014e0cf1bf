package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) rollback() *cobra.Command {
	var r api.Rollback
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "rollback NAME [N]",
		Short: "Go back to version N, or the one before, keeping state",
		Args:  takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) (err error) {
			if r.Version, err = versionIn(args); err != nil {
				return err
			}
			if dryRun {
				return o.printDryRun(d.DryRunRollback(ctx, args[0], r))
			}
			status, err := d.Rollback(ctx, args[0], r)
			if err != nil {
				return err
			}
			return errors.Join(o.printStatus(status), failure(status))
		}),
	}
	updateFlags(cmd, &r.Reset, &dryRun)
	return cmd
}
