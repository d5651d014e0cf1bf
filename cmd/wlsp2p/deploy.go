package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node"
	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) deploy() *cobra.Command {
	var wait, fresh, force, dryRun bool
	var reset []string
	var set map[string]string
	cmd := &cobra.Command{
		Use:   "deploy FILE",
		Short: "Start a topology on the mesh, or update the one of that name",
		Long: "Start a topology on the mesh, or update the one of that name. One that runs, is stopped or has\n" +
			"failed keeps its state and position. A finished one starts over.",
		Args: takes,
		RunE: func(cmd *cobra.Command, args []string) error {
			deployment, err := node.Load(args[0], node.LoadOptions{Set: set})
			if err != nil {
				return invalid{err}
			}
			deployment.Fresh, deployment.Force, deployment.Reset = fresh, force, reset
			return o.withDaemon(func(ctx context.Context, d api.Daemon, _ []string) error {
				if dryRun {
					return o.printDryRun(d.DryRun(ctx, deployment))
				}
				status, err := d.Deploy(ctx, deployment)
				discarded := status.Discarded
				if err == nil && wait && !status.Ended() {
					warn(status) // some of its warnings are in no later status
					status, err = awaitEnd(ctx, d, status)
				}
				if err != nil {
					return err
				}
				status.Discarded = discarded
				return errors.Join(o.printStatus(status), failure(status))
			})(cmd, args)
		},
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "return once it has finished")
	cmd.Flags().BoolVar(&fresh, "fresh", false, "deliver what is under way, discard its state and position, and start over")
	cmd.Flags().BoolVar(&force, "force", false, "start over although that discards records or rejects")
	setFlag(cmd, &set)
	updateFlags(cmd, &reset, &dryRun)
	cmd.MarkFlagsMutuallyExclusive("fresh", "reset")
	return cmd
}

func awaitEnd(ctx context.Context, d api.Daemon, status api.Status) (_ api.Status, err error) {
	meter := newMeter(false)
	defer meter.clear()
	for err == nil && !status.Ended() {
		meter.show(status)
		time.Sleep(meterEvery / 2)
		status, err = d.Status(ctx, status.Name)
	}
	return status, err
}
