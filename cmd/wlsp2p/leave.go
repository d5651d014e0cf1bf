package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) leave() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "leave",
		Short: "Hand this daemon's work over, and quit the mesh for good",
		Args:  takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, _ []string) error {
			if err := d.Leave(ctx, force); err != nil {
				return err
			}
			return o.print(map[string]bool{"left": true}, func() { note("The daemon has left the mesh.") })
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "leave although a topology cannot go on without this daemon")
	return cmd
}
