package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

const nowUsage = "do not wait for the records under way"

func (o *options) stop() *cobra.Command {
	var now bool
	cmd := &cobra.Command{
		Use:   "stop NAME",
		Short: "Pause a topology, and keep its state",
		Long: "Stop a topology's sources, wait until its sinks have what was under way, and keep its state,\n" +
			"positions and sessions. After 10 s without progress it keeps the remaining records too.",
		Args: takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) error {
			done := watchDrain(ctx, d, args[0])
			status, err := d.Stop(ctx, args[0], now)
			if done(); err != nil {
				return err
			}
			return o.printStatus(status)
		}),
	}
	cmd.Flags().BoolVar(&now, "now", false, nowUsage)
	return cmd
}

// watchDrain shows how many records a topology has yet to deliver, if that takes a while, until done is called.
func watchDrain(ctx context.Context, d api.Daemon, name string) (done func()) {
	ctx, cancel := context.WithCancel(ctx)
	meter, ended := newMeter(false), make(chan struct{})
	go func() {
		defer close(ended)
		defer meter.clear()
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(2 * meterEvery):
			}
			if status, err := d.Status(ctx, name); err == nil && status.Draining {
				meter.show(status)
			}
		}
	}()
	return func() { cancel(); <-ended }
}
