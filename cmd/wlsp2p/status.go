package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/internal/api"
)

func (o *options) status() *cobra.Command {
	return &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show the topologies, or one of them in full",
		Args:  takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) error {
			peers, err := d.Peers(ctx)
			if err != nil {
				return err
			}
			defer warnOfSingleAdmin(peers)
			if len(args) == 1 {
				status, err := d.Status(ctx, args[0])
				if err != nil {
					return err
				}
				return o.printStatus(status)
			}
			statuses, err := d.Topologies(ctx)
			if err != nil {
				return err
			}
			defer warn(statuses...)
			return o.print(statuses, func() { listStatuses(statuses) })
		}),
	}
}

func listStatuses(statuses []api.Status) {
	if len(statuses) == 0 {
		note("There are no topologies yet. Start one with `wlsp2p deploy FILE`.")
		return
	}
	rows := [][]string{{"NAME", "STATE", "SUPERVISOR", "PROGRESS", "REASON"}}
	for _, s := range statuses {
		reason, _, _ := strings.Cut(s.Reason, "\n")
		rows = append(rows, []string{s.Name, s.State, s.Supervisor, progress(s), reason})
	}
	table(rows)
}

func (o *options) printStatus(s api.Status) error {
	defer warn(s)
	return o.print(s, func() {
		fmt.Println(printable(headline(s)))
		if s.Supervisor == "" {
			return
		}
		fmt.Println(printable(fmt.Sprintf("Supervised by %s, and kept by %s.\n", s.Supervisor, strings.Join(s.Keepers, ", "))))
		rows := [][]string{{"OPERATOR", "IN", "OUT", "ERRORS", "PEERS"}}
		for _, name := range s.Order {
			op := s.Operators[name]
			rows = append(rows, []string{name, number(op.In), number(op.Out), number(op.Errors), whereabouts(op)})
		}
		table(rows)
		printHealth(s)
		printBuffers(s)
		printSharing(s.Order, s.Operators)
		printUtility(s.UtilityDetail)
		if s.Bottleneck != "" {
			fmt.Printf("\nThe bottleneck is %s.\n", printable(s.Bottleneck))
		}
	})
}

func headline(s api.Status) string {
	text := s.Name + " is " + s.State
	if s.State == api.Failed || s.State == api.Finished {
		text = s.Name + " has " + s.State
	}
	if detail := cmp.Or(s.Reason, progress(s)); detail != "" {
		text += ": " + detail
	}
	return text
}

func whereabouts(op api.Operator) string {
	var peers []string
	for _, in := range op.Instances {
		if in.Workers > 1 {
			in.Peer += fmt.Sprintf(" (%d workers)", in.Workers)
		}
		peers = append(peers, in.Peer)
	}
	slices.Sort(peers)
	if op.Manual != nil {
		return strings.Join(peers, ", ") + " [manual]"
	}
	return strings.Join(peers, ", ")
}

func warn(statuses ...api.Status) {
	for _, s := range statuses {
		for _, warning := range s.Warnings {
			note("warning: %s", warning)
		}
	}
}
