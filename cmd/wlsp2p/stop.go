package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/internal/api"
)

func (o *options) stop() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "stop NAME",
		Short: "End a topology, and discard its state",
		Args:  takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) error {
			status, err := d.Stop(ctx, args[0], force)
			if err != nil {
				return err
			}
			return o.printStatus(status)
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "stop it although most of its keepers are away")
	return cmd
}
