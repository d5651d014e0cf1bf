package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) peers() *cobra.Command {
	return &cobra.Command{
		Use:   "peers",
		Short: "List the members of the mesh",
		Args:  takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, _ []string) error {
			peers, err := d.Peers(ctx)
			if err != nil {
				return err
			}
			defer warnOfPeers(peers)
			return o.print(peers, func() { printPeers(peers) })
		}),
	}
}

// printPeers leaves out closed tabs, which stay members until their link expires.
func printPeers(peers []api.Peer) {
	rows, gone := [][]string{{"NAME", "ROLE", "STATE", "CORES", "SPEED", "CPU", "FREE", "BATTERY", "RANK", "CLUSTER", "HAS"}}, 0
	for _, p := range peers {
		if p.Kind == "browser" && !p.Alive {
			gone++
		} else {
			rows = append(rows, peerRow(p))
		}
	}
	table(rows)
	if gone == 1 {
		note("1 tab is gone; --json lists it.")
	} else if gone > 1 {
		note("%d tabs are gone; --json lists them.", gone)
	}
}

func peerRow(p api.Peer) []string {
	has := slices.Clone(p.Capabilities)
	for _, key := range slices.Sorted(maps.Keys(p.Labels)) {
		has = append(has, key+"="+p.Labels[key])
	}
	role, cores, speed := p.Role, fmt.Sprint(p.Cores), fmt.Sprintf("%.2f", p.Speed)
	state, cpu, free, battery, rank := "away", "-", "-", "-", "-"
	if p.Alive {
		state, cpu, free, rank = "alive", fmt.Sprintf("%.0f%%", 100*p.CPU), humanize.Bytes(p.MemoryFree), fmt.Sprintf("%.2f", p.Rank)
	}
	if p.Kind == "browser" { // which is always a guest, and cannot tell its memory
		role, free = "browser", "-"
	}
	switch {
	case p.DiskFull && p.Alive:
		state = "disk full"
	case p.Self:
		state = "this one"
	case p.View != "":
		state, cores, speed, cpu, rank = "watching "+p.View, "-", "-", "-", "-"
	case p.Paused:
		state, rank = "paused", "-"
	}
	if p.Battery != nil {
		battery = fmt.Sprintf("%.0f%%", *p.Battery)
	}
	return []string{p.Name, role, state, cores, speed, cpu, free, battery, rank, cmp.Or(p.Cluster, "-"), strings.Join(has, " ")}
}

// skew says how far a clock is ahead or behind, in the largest unit of which that makes two.
func skew(seconds float64) string {
	way := "ahead of"
	if seconds < 0 {
		way, seconds = "behind", -seconds
	}
	const minute, hour, day, year = 60, 60 * 60, 24 * 60 * 60, 365.25 * 24 * 60 * 60
	for _, unit := range []struct {
		name    string
		seconds float64
	}{{"years", year}, {"days", day}, {"hours", hour}, {"minutes", minute}} {
		if seconds >= 2*unit.seconds {
			return fmt.Sprintf("%.0f %s %s", seconds/unit.seconds, unit.name, way)
		}
	}
	return fmt.Sprintf("%.0f seconds %s", seconds, way)
}

func warnOfPeers(peers []api.Peer) {
	for _, p := range peers {
		if p.ClockSkew != 0 {
			note("warning: the clock of %s is %s the mesh's; set it, as NTP does", p.Name, skew(p.ClockSkew))
		}
	}
	if admins := slices.DeleteFunc(slices.Clone(peers), func(p api.Peer) bool { return p.Role != "admin" }); len(admins) == 1 {
		note("warning: the mesh has a single admin, %s, without which nobody can deploy or invite; add one with `wlsp2p invite --role admin`", admins[0].Name)
	}
}
