package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) token() *cobra.Command {
	var readOnly bool
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Print the URL and the token by which another machine commands this daemon",
		Long: "Print WLSP2P_URL and WLSP2P_TOKEN, for a laptop or for CI that is no member of the mesh. Whoever has\n" +
			"the token may do what this daemon may, or with --read-only see what it sees.",
		Args: takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, _ []string) error {
			about, err := d.About(ctx)
			if err != nil {
				return err
			}
			endpoint := d.(*api.Client).Endpoint()
			token := endpoint.Token
			if readOnly {
				token = endpoint.ReadToken
			}
			switch plain := strings.HasPrefix(about.CommandURL, "http:"); {
			case plain && !readOnly:
				about.CommandURL = endpoint.URL
				defer note("This daemon has no --https, so another machine needs an SSH tunnel to that port.")
			case local(about.CommandURL):
				defer note("This URL works only on this machine, or through an SSH tunnel.")
			case plain:
				defer note("This daemon has no --https, so commands on another machine need --plain-http, and can be read on the way.")
			}
			return o.print(map[string]string{"url": about.CommandURL, "token": token}, func() {
				fmt.Printf("WLSP2P_URL=%s\nWLSP2P_TOKEN=%s\n", about.CommandURL, token)
			})
		}),
	}
	cmd.Flags().BoolVar(&readOnly, "read-only", false, "print a token that can watch, and change nothing")
	return cmd
}
