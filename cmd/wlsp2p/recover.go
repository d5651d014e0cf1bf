package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

const recoveryRisk = `The surviving copy may lack the last commits; of two keepers, only those since the time that
status gives. File sources and sinks then go back together and stay exact. Records that other
sources took in those commits are lost, and whatever has already read a sink's file may see
records again. If the other keepers are only cut off, the topology runs on both sides until they
meet, and then this side wins.

Outputs that were only on destroyed hosts are given up, if status says that the topology waits
for them.`

func (o *options) recover() *cobra.Command {
	return &cobra.Command{
		Use:   "recover NAME",
		Short: "Put a surviving copy of a ledger into service, after most keepers are destroyed",
		Long:  "Put a surviving copy of a ledger into service, after most keepers are destroyed.\n\n" + recoveryRisk,
		Args:  takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) error {
			status, err := d.Recover(ctx, args[0])
			if err != nil {
				return err
			}
			note("%s was recovered, at this risk:\n%s\n", args[0], recoveryRisk)
			return o.printStatus(status)
		}),
	}
}
