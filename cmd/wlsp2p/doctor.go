package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) doctor() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say how each member is reached, and what to change",
		Args:  takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, _ []string) error {
			checkups, err := d.Examine(ctx)
			if err != nil {
				return err
			}
			return o.print(checkups, func() { printCheckups(checkups) })
		}),
	}
}

func printCheckups(checkups []api.Checkup) {
	rows := [][]string{{"NAME", "REACHED", "AT", "DELAY", "CLOCK"}}
	for _, c := range checkups {
		how, delay, clock := c.Reached, "-", "-"
		switch {
		case c.Reached == "self":
			how = "this one"
		case c.Reached == "punched":
			how = "direct, through NAT"
		case c.Via != "":
			how += " by " + c.Via
		}
		if c.DelayMs != nil {
			delay = fmt.Sprintf("%.1f ms", *c.DelayMs)
		}
		if c.ClockSkew != nil {
			clock = strings.Replace(fmt.Sprintf("%+.2f s", *c.ClockSkew), "-0.00", "+0.00", 1)
		}
		rows = append(rows, []string{c.Name, how, cmp.Or(strings.Join(c.Addresses, " "), "-"), delay, clock})
	}
	table(rows)
	well := true
	for _, c := range checkups {
		if len(c.Findings)+len(c.Advice) > 0 {
			fmt.Printf("\n%s: %s.\n", c.Name, cmp.Or(strings.Join(c.Findings, "; "), "it cannot be dialled"))
		}
		for _, advice := range c.Advice {
			fmt.Println("  " + advice)
		}
		well = well && len(c.Advice) == 0 && c.Reached != "no"
	}
	if well {
		fmt.Println("\nThere is nothing to change.")
	}
}
