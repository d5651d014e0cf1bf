package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) start() *cobra.Command {
	return &cobra.Command{
		Use:   "start NAME",
		Short: "Let a topology go on from where it stopped",
		Long:  "Let a topology that is stopped or has failed go on from where it stands. A finished one starts over.",
		Args:  takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) error {
			status, err := d.Start(ctx, args[0])
			if err != nil {
				return err
			}
			return errors.Join(o.printStatus(status), failure(status))
		}),
	}
}
