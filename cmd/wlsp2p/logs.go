package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) logs() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:   "logs NAME",
		Short: "Follow what a topology's scripts print, and their errors",
		Args:  takes,
		RunE: o.following(func(ctx context.Context, d api.Daemon, args []string) error {
			return d.Logs(ctx, args[0], follow, func(line api.LogLine) error {
				return o.print(line, func() {
					fmt.Println(line.Time.Local().Format(time.TimeOnly), printable(logText(line)))
				})
			})
		}),
	}
	cmd.Flags().BoolVar(&follow, "follow", true, "go on until the topology ends; with --follow=false, print what there is")
	return cmd
}

func logText(line api.LogLine) string {
	text := strings.TrimPrefix(line.Text, "operator "+line.Operator+": ") // which the brackets say
	if line.Peer != "" {
		line.Operator += " on " + line.Peer
	}
	if line.Level != "info" {
		text = line.Level + ": " + text
	}
	if line.Operator != "" {
		text = "[" + line.Operator + "] " + text
	}
	return text
}
