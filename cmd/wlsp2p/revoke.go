package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) revoke() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke PEER",
		Short: "End a peer's membership",
		Args:  takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) error {
			if err := d.Revoke(ctx, args[0]); err != nil {
				return err
			}
			return o.print(map[string]string{"revoked": args[0]}, func() {
				note("%s is no longer a member, and the invite that it joined by admits nobody.", args[0])
			})
		}),
	}
}
