package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) migrate() *cobra.Command {
	return &cobra.Command{
		Use:   "migrate NAME/OP PEER",
		Short: "Move an operator to a peer, while records flow",
		Long:  "Move an operator to a peer, while records flow. It stays there, whenever that peer is\nalive, until `wlsp2p scale NAME/OP auto`.",
		Args:  takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) error {
			return o.place(ctx, d, args[0], api.Placement{Peer: args[1]})
		}),
	}
}

func (o *options) place(ctx context.Context, d api.Daemon, operator string, p api.Placement) error {
	name, op := splitOperator(operator)
	status, err := d.Place(ctx, name, op, p)
	if err != nil {
		return err
	}
	return o.printStatus(status)
}
