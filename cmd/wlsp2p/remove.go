package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) remove() *cobra.Command {
	var how api.Removal
	cmd := &cobra.Command{
		Use:   "remove NAME",
		Short: "End a topology, and discard its state",
		Long: "Wait as `stop` does, then discard a topology's state and end its sessions on brokers. While it\n" +
			"holds records for a sink, or rejects, it is left as it was.",
		Args: takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) error {
			done := watchDrain(ctx, d, args[0])
			status, err := d.Remove(ctx, args[0], how)
			if done(); err != nil {
				return err
			}
			defer warn(status)
			return o.print(status, func() {
				fmt.Println(printable(status.Name), "is removed.")
				tellDiscarded(status.Discarded)
			})
		}),
	}
	cmd.Flags().BoolVar(&how.Now, "now", false, nowUsage)
	cmd.Flags().BoolVar(&how.Force, "force", false, "discard records and rejects too, and do without keepers that are away")
	cmd.Flags().BoolVar(&how.KeepSessions, "keep-sessions", false, "leave its sessions on brokers, for a topology that is restored from its backup")
	return cmd
}

// tellDiscarded says what went with a topology's state. d may be nil.
func tellDiscarded(d *api.Discarded) {
	if d == nil {
		return
	}
	text := "Discarded the state of " + plural(d.Keys, "key")
	if d.Windows > 0 {
		text += fmt.Sprintf(" (%s with open windows)", number(d.Windows))
	}
	if d.Records > 0 {
		text += ", and " + records(d.Records) + " that a sink had yet to get"
	}
	if d.Rejects > 0 {
		text += ", and " + plural(d.Rejects, "reject")
	}
	fmt.Println(text + ".")
}
