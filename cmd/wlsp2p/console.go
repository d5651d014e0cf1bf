package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) console() *cobra.Command {
	var remote, readOnly, noOpen bool
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Open the console, which shows and steers the mesh in a browser",
		Long: "Print the link to this daemon's console and, in a terminal, open it in a browser. The link holds\n" +
			"a token: whoever has it may do what you may, or with --read-only see what you see.",
		Args: takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, _ []string) error {
			about, err := d.About(ctx)
			if err != nil {
				return err
			}
			if about.Access != api.Admin {
				return errors.New("a console link is made from the full token, and this one only reads; get one with `wlsp2p console --remote --read-only` on the daemon's machine")
			}
			endpoint := d.(*api.Client).Endpoint()
			origin, token := endpoint.URL, endpoint.Token
			if remote {
				origin = cmp.Or(about.HTTPS, about.URL)
			}
			plain := remote && !strings.HasPrefix(origin, "https:")
			if readOnly || plain {
				token = endpoint.ReadToken
			}
			link := origin + endpoint.ConsolePath() + "#token=" + token
			err = o.print(map[string]string{"url": link}, func() { fmt.Println(link) })
			switch {
			case remote:
				drawQR(link)
				warnIfLocal(link, restartToShare)
				if plain && !readOnly && !local(link) {
					note("This link can only watch, since it is plain http. To steer from another device, start the daemon with --https.")
				}
			case !noOpen && !o.json && term.IsTerminal(int(os.Stdout.Fd())):
				if err := openPrivately(link, o.dir); err != nil {
					note("No browser could be opened here. Open the link in one, or get one for another device with --remote.")
				}
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&remote, "remote", false, "print a link and a QR code for another device")
	cmd.Flags().BoolVar(&readOnly, "read-only", false, "print a link that can watch, and change nothing")
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "only print the link")
	return cmd
}

// openPrivately leads a browser to a link by way of a file in dir, since every
// user of a machine can read a program's arguments.
func openPrivately(link, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil { // which with --url may not be there
		return err
	}
	path := filepath.Join(dir, "console.html")
	page := fmt.Sprintf(`<!doctype html><meta http-equiv="refresh" content="0; url=%s">`, html.EscapeString(link))
	if err := os.WriteFile(path, []byte(page), 0o600); err != nil {
		return err
	}
	browser.Stdout, browser.Stderr = nil, nil
	return browser.OpenFile(path)
}
