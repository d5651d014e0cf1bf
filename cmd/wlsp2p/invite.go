package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/internal/api"
)

const defaultTTL = 24 * time.Hour

func (o *options) invite() *cobra.Command {
	var request api.InviteRequest
	var ttl string
	var labels []string
	cmd := &cobra.Command{
		Use:   "invite",
		Short: "Print an invite, which lets machines join",
		Args:  takes,
		PreRunE: func(*cobra.Command, []string) (err error) {
			if request.Labels, err = pairs("label", labels); err != nil {
				return err
			}
			if request.TTL, err = seconds(ttl); err != nil {
				return invalid{fmt.Errorf("--ttl %s: expected a duration, such as 30m, 12h or 7d", ttl)}
			}
			return nil
		},
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, _ []string) error {
			invite, err := d.Invite(ctx, request)
			if err != nil {
				return err
			}
			return o.print(map[string]string{"invite": invite}, func() { fmt.Println(invite) })
		}),
	}
	cmd.Flags().StringVar(&request.Role, "role", "host", "what those who join may do: admin, host or guest")
	cmd.Flags().StringVar(&ttl, "ttl", "1d", "for how long it admits peers, as a `duration`")
	cmd.Flags().StringArrayVar(&labels, "label", nil, "a label as `K=V` for those who join (repeats)")
	return cmd
}

// seconds reads a Go duration, or a number of days.
func seconds(text string) (float64, error) {
	if days, ok := strings.CutSuffix(text, "d"); ok {
		d, err := time.ParseDuration(days + "s")
		return d.Seconds() * 24 * 60 * 60, err
	}
	d, err := time.ParseDuration(text)
	return d.Seconds(), err
}
