package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) scale() *cobra.Command {
	var placement api.Placement
	return &cobra.Command{
		Use:   "scale NAME/OP N|auto",
		Short: "Run an operator on N peers, or leave that to the mesh again",
		Args:  takes,
		PreRunE: func(_ *cobra.Command, args []string) (err error) {
			placement.Peers, err = strconv.Atoi(args[1])
			if args[1] != "auto" && (err != nil || placement.Peers < 1) {
				return invalid{fmt.Errorf("%q is neither a number of peers, from 1 up, nor auto", args[1])}
			}
			return nil
		},
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) error {
			return o.place(ctx, d, args[0], placement)
		}),
	}
}
