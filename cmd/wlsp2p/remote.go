package main

// How a command finds its daemon: by its folder, or by --url.

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

// withoutDaemon are the commands that ask no daemon, and so would do here what --url seems to send elsewhere.
var withoutDaemon = []string{"init", "run", "test", "check", "testnet", "sim", "join", "token"}

func (o *options) remoteFlags(root *cobra.Command) {
	root.PersistentFlags().StringVar(&o.url, "url", "", "the `URL` of another machine's daemon, with its token in WLSP2P_TOKEN (or set WLSP2P_URL)")
	root.PersistentFlags().BoolVar(&o.plainHTTP, "plain-http", false, "let --url send the token unencrypted to another machine")
}

// chooseDaemon settles o.url, once the flags are parsed. A flag goes before a variable.
func (o *options) chooseDaemon(cmd *cobra.Command) error {
	flags := cmd.Root().PersistentFlags()
	switch byURL, byDir := flags.Changed("url"), flags.Changed("dir"); {
	case byURL && o.url == "": // as from a variable that CI has not set
		return errors.New("--url is empty; leave it out for this machine's daemon")
	case byURL && byDir:
		return errors.New("--url and --dir each name a daemon; keep one")
	case byURL && slices.Contains(withoutDaemon, cmd.Name()):
		return fmt.Errorf("`%s` works on this machine, so --url has no effect on it", cmd.CommandPath())
	case !byDir && !slices.Contains(withoutDaemon, cmd.Name()):
		o.url = cmp.Or(o.url, os.Getenv("WLSP2P_URL"))
	}
	return nil
}

func (o *options) client() (*api.Client, error) {
	if o.url == "" {
		return api.NewClient(o.dir)
	}
	client, err := api.NewRemoteClient(api.Remote{URL: o.url, Token: os.Getenv("WLSP2P_TOKEN"), PlainHTTP: o.plainHTTP})
	if err != nil {
		return nil, invalid{err}
	}
	return client, nil
}
