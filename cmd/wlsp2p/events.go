package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) events() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Follow the changes in the mesh",
		Args:  takes,
		RunE: o.following(func(ctx context.Context, d api.Daemon, _ []string) error {
			return d.Events(ctx, follow, func(e api.Event) error {
				return o.print(e, func() {
					if e.Topology != "" {
						e.Text = e.Topology + ": " + e.Text
					}
					fmt.Println(e.Time.Local().Format(time.TimeOnly), printable(e.Text))
				})
			})
		}),
	}
	cmd.Flags().BoolVar(&follow, "follow", true, "go on until interrupted; with --follow=false, print the latest ones")
	return cmd
}
