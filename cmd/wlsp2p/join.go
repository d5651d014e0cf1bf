package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/node"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/p2p"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

func (o *options) join() *cobra.Command {
	c := node.Config{Fatal: exit}
	var labels []string
	var web webFlags
	var engine, memory string
	var quiet bool
	cmd := &cobra.Command{
		Use:   "join [INVITE]",
		Short: "Run a daemon",
		Long: "Run a daemon. With an invite it joins that mesh. Without one it rejoins the mesh that\n" +
			"--dir belongs to, or founds a new one. On an interrupt it hands its work over and stays a member.",
		Args: takes,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if c.Dir = o.dir; len(args) > 0 {
				c.Invite = args[0]
				if _, err := invite.Parse(c.Invite); err != nil { // an unset $INVITE too, which would found a mesh
					return invalid{err}
				}
			}
			if c.ClusterSize < hierarchy.MinSize || c.ClusterSize > hierarchy.MaxSize {
				return invalid{fmt.Errorf("--cluster-size %d: expected %d to %d", c.ClusterSize, hierarchy.MinSize, hierarchy.MaxSize)}
			}
			if c.Labels, err = pairs("label", labels); err != nil {
				return err
			}
			if c.Memory, err = parseMemory(memory); err != nil {
				return err
			}
			if err := web.apply(&c); err != nil {
				return err
			}
			if err := completeConfig(cmd.Context(), &c, engine); err != nil {
				return err
			}
			paceCollector(daemonHeadroom)
			go shrinkWhenQuiet(cmd.Context())
			n, err := node.Start(cmd.Context(), c)
			if err != nil {
				return err
			}
			unmapProgram()
			return errors.Join(serve(cmd.Context(), n, o.dir, quiet), n.Close())
		},
	}
	f := cmd.Flags()
	f.StringVar(&c.Name, "name", "", "this peer's name (default: its last one, or the host name)")
	f.StringVar(&c.Listen, "listen", "", "the `IP` to listen on for other peers (default: all)")
	f.IntVar(&c.Port, "port", 0, "the TCP port for other peers (default: any free one, remembered)")
	f.StringArrayVar(&c.Announce, "announce", nil, "another `HOST:PORT` at which peers can reach this daemon, such as a forwarded port (repeats)")
	web.register(cmd)
	f.StringArrayVar(&c.Files, "files", nil, "a `folder` that topologies from other machines may read and write (repeats)")
	f.StringArrayVar(&labels, "label", nil, "a label as `K=V`, for place.allow and place.deny (repeats)")
	f.StringArrayVar(&c.Capabilities, "capability", nil, "a `name` for something this machine has, for place.requires (repeats)")
	f.IntVar(&c.Cores, "cores", runtime.GOMAXPROCS(0), "how many cores to offer")
	f.StringVar(&memory, "memory", "", "the `size` that the daemon and its workers keep to, such as 512MB (default: half the machine's, or most of the cgroup's)")
	f.StringVar(&c.Disk, "disk", "", "the `kind` of disk: ssd, or flash to space out syncs (default: flash on an SD card or eMMC)")
	f.StringVar(&c.BatteryFile, "battery-file", "", "a `file` that holds the battery's percentage")
	f.StringVar(&c.LoadFile, "load-file", "", "a `file` that holds the percentage of CPU that other programs use")
	f.IntVar(&c.ClusterSize, "cluster-size", hierarchy.DefaultSize, "the most members of a cluster that this daemon coordinates")
	engineFlag(cmd, &engine)
	f.BoolVar(&quiet, "quiet", false, "print no invite and no link, which a service's log should not hold")
	f.BoolVar(&c.NoFound, "no-found", false, "fail rather than found a new mesh")
	return cmd
}

func parseMemory(text string) (int64, error) {
	if text == "" {
		return 0, nil
	}
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes == 0 || bytes > math.MaxInt64 {
		return 0, invalid{fmt.Errorf("--memory %s: expected a size, such as 512MB or 2GB", text)}
	}
	return int64(bytes), nil
}

// completeConfig checks the flags in c, adds the engine and the version, and holds the heap to the budget.
func completeConfig(ctx context.Context, c *node.Config, engine string) (err error) {
	if _, err := netip.ParseAddr(c.Listen); err != nil && c.Listen != "" {
		return invalid{fmt.Errorf("--listen %s: expected an IP address, such as 127.0.0.1; the port goes in --port", c.Listen)}
	}
	if c.Port < 0 || c.Port > 65535 {
		return invalid{fmt.Errorf("--port %d: expected 0 to 65535", c.Port)}
	}
	if err := p2p.CheckAnnounce(c.Announce); err != nil {
		return invalid{err}
	}
	if c.Cores < 1 || c.Cores > 1024 {
		return invalid{fmt.Errorf("--cores %d: expected 1 to 1024", c.Cores)}
	}
	c.Disk = strings.ToLower(c.Disk)
	if err := c.Check(); err != nil {
		return invalid{err}
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(c.HeapLimit())
	}
	for _, folder := range c.Files {
		if info, err := os.Stat(folder); err != nil || !info.IsDir() {
			return invalid{fmt.Errorf("--files %s: there is no such folder", folder)}
		}
	}
	c.Version = version()
	c.Engine, err = findEngine(ctx, engine)
	return err
}

// serve runs a daemon until it is told to stop, leaves, or is revoked.
func serve(ctx context.Context, n *node.Node, dir string, quiet bool) error {
	note("%s is running, with its data in %s.", n.Name(), dir)
	if !quiet {
		if err := printInvite(ctx, n); err != nil {
			return err
		}
	}
	if n.Admin() && !quiet {
		link, err := n.API().Invite(ctx, api.InviteRequest{URL: true, TTL: defaultTTL.Seconds()})
		if err != nil {
			return err
		}
		offerLink("To lend a phone or a laptop for a day, open this in its browser", link)
		drawQR(link)
		warnIfLocal(link, restartToShare)
	}
	select {
	case <-n.Left():
		note("%s has left the mesh.", n.Name())
	case <-n.Evicted():
		return fmt.Errorf("%s is no longer a member of the mesh: it was revoked, or its invite has ended; join with a new invite", n.Name())
	case <-ctx.Done():
		note("Handing work over; interrupt again to stop at once.")
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), node.HandOverIn)
		defer cancel()
		if err := n.HandOver(ctx); err != nil {
			note("Not all of it has moved (%v). The mesh recovers the rest, and loses nothing.", err)
		}
	}
	return nil
}

func printInvite(ctx context.Context, n *node.Node) error {
	if !n.Admin() {
		note("To add a machine, run `wlsp2p invite` on an admin.")
		return nil
	}
	text, err := n.API().Invite(ctx, api.InviteRequest{Role: "host", TTL: defaultTTL.Seconds()})
	if err == nil {
		note("To add a machine, run this on it within a day:\n\n  wlsp2p join %s\n", text)
	}
	return err
}
