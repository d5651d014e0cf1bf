package main

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/node/api"
)

const defaultTTL = 24 * time.Hour

var viewName = regexp.MustCompile(`^[\w-]+(/[\w-]+)?$`)

func (o *options) invite() *cobra.Command {
	var request api.InviteRequest
	var ttl string
	var labels, urls []string
	const link = "true"
	cmd := &cobra.Command{
		Use:   "invite",
		Short: "Print an invite, which lets machines or browsers join",
		Args: func(cmd *cobra.Command, args []string) error {
			// --url alone asks for a link. With a value it names a daemon, as on every command, and the value then seems an argument.
			if i := slices.Index(urls, link); i >= 0 && len(args) > 0 && strings.Contains(args[0], "://") {
				urls[i], args = args[0], args[1:]
			}
			for _, value := range urls {
				if asked, err := strconv.ParseBool(value); err == nil {
					request.URL = asked
				} else if err := cmd.Root().PersistentFlags().Set("url", value); err != nil {
					return err
				}
			}
			return takes(cmd, args)
		},
		PreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			if cmd.Flags().Changed("view") {
				if request.URL = true; !viewName.MatchString(request.View) {
					return invalid{fmt.Errorf("--view %s: expected a topology, or one and an operator, such as late-flights/late", request.View)}
				}
			}
			if request.URL {
				if cmd.Flags().Changed("role") && request.Role != "guest" {
					return invalid{fmt.Errorf("--role %s: a browser link is always a guest's; leave --role out", request.Role)}
				}
				request.Role = "guest"
			}
			if cmd.Flags().Changed("priority") {
				if err := invite.CheckPriority(request.Priority); err != nil {
					return invalid{fmt.Errorf("--priority: %w", err)}
				}
			}
			if request.Labels, err = pairs("label", labels); err != nil {
				return err
			}
			if request.TTL, err = seconds(ttl); err != nil {
				return invalid{fmt.Errorf("--ttl %s: expected a duration, such as 30m, 12h or 7d", ttl)}
			}
			return nil
		},
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, _ []string) error {
			word, err := d.Invite(ctx, request)
			if err != nil {
				return err
			}
			err = o.print(map[string]string{"invite": word}, func() { fmt.Println(word) })
			if name, _, _ := strings.Cut(request.View, "/"); name != "" {
				if _, err := d.Status(ctx, name); err != nil {
					note("The link shows nothing yet: %v", err)
				}
			}
			if request.URL {
				drawQR(word)
				warnIfLocal(word, restartToShare)
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&request.Role, "role", "host", "what those who join may do: admin, host or guest")
	cmd.Flags().StringVar(&ttl, "ttl", "1d", "for how long it admits peers, as a `duration`")
	cmd.Flags().StringArrayVar(&labels, "label", nil, "a label as `K=V` for those who join (repeats)")
	cmd.Flags().StringArrayVar(&urls, "url", nil, "alone, print a link that makes a browser a guest; with a `URL`, ask that daemon (repeats)")
	cmd.Flags().Lookup("url").NoOptDefVal = link
	cmd.Flags().StringVar(&request.View, "view", "", "print a link that only watches the view of `NAME/OP`, or all the views of NAME")
	cmd.Flags().Float64Var(&request.Priority, "priority", 0, "raise a topology's priority to `N` while one who joins by it watches")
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
