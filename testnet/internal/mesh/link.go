package mesh

// A daemon's links for browsers, and what it knows of its peers.

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wlsp2p/wlsp2p/node/api"
)

// Link returns a browser link to the daemon, over plain http. The flags are
// those of `wlsp2p invite`.
func (d *Daemon) Link(ctx context.Context, flags ...string) (string, error) {
	out, err := d.Run(ctx, append([]string{"invite", "--url"}, flags...)...)
	return strings.TrimSpace(out), err
}

// SecureLink is Link at the HTTPS address of a daemon that was given --https.
func (d *Daemon) SecureLink(ctx context.Context, flags ...string) (string, error) {
	var ports struct{ HTTPS int }
	text, err := os.ReadFile(filepath.Join(d.Dir, "ports.json"))
	if err != nil || json.Unmarshal(text, &ports) != nil || ports.HTTPS == 0 {
		return "", fmt.Errorf("%s has no HTTPS port: set HTTPS in the Config of its mesh", d.Name)
	}
	link, err := d.Link(ctx, flags...)
	if err != nil {
		return "", err
	}
	u, err := url.Parse(link)
	if err != nil {
		return "", err
	}
	u.Scheme, u.Host = "https", net.JoinHostPort(d.ip, strconv.Itoa(ports.HTTPS))
	return u.String(), nil
}

// Peers is `wlsp2p peers` without the cost of a process, for polling.
func (d *Daemon) Peers(ctx context.Context) ([]api.Peer, error) {
	return get[[]api.Peer](ctx, d, "/peers")
}

// AwaitLenders waits until the daemon sees some tabs alive, with cores to lend.
func (d *Daemon) AwaitLenders(ctx context.Context, names ...string) error {
	return Await(ctx, func() error {
		peers, err := d.Peers(ctx)
		if err != nil {
			return err
		}
		for _, name := range names {
			if !slices.ContainsFunc(peers, func(p api.Peer) bool { return p.Name == name && p.Alive && p.Cores > 0 }) {
				return fmt.Errorf("%s sees no %s with cores to lend", d.Name, name)
			}
		}
		return nil
	})
}
