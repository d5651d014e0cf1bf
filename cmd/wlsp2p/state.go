package main

import (
	"cmp"
	"context"
	"encoding/json"
	"os"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) state() *cobra.Command {
	return &cobra.Command{
		Use:   "state NAME/OP [KEY]",
		Short: "Print the state that an operator has committed, for each key or for one",
		Args:  takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) error {
			name, operator := splitOperator(args[0])
			key := ""
			if len(args) > 1 {
				key = cmp.Or(args[1], `""`)
			}
			encoder := json.NewEncoder(os.Stdout)
			encoder.SetEscapeHTML(false)
			return d.State(ctx, name, operator, key, func(k api.KeyState) error { return encoder.Encode(k) })
		}),
	}
}
