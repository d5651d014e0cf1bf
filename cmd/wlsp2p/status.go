package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) status() *cobra.Command {
	var check bool
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show the topologies, or one of them in full",
		Args:  takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) error {
			peers, err := d.Peers(ctx)
			if err != nil {
				return err
			}
			defer warnOfPeers(peers)
			statuses, err := o.showStatuses(ctx, d, args)
			if err != nil || !check {
				return err
			}
			if found := ailments(statuses); len(found) > 0 {
				return errors.New(strings.Join(found, "; "))
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&check, "check", false, "exit with 1 if anything has failed, is pending or retrying, or has rejects")
	return cmd
}

// showStatuses prints the topology that args names, or all.
func (o *options) showStatuses(ctx context.Context, d api.Daemon, args []string) ([]api.Status, error) {
	if len(args) == 1 {
		status, err := d.Status(ctx, args[0])
		if err != nil {
			return nil, err
		}
		return []api.Status{status}, o.printStatus(status)
	}
	statuses, err := d.Topologies(ctx)
	if err != nil {
		return nil, err
	}
	defer warn(statuses...)
	return statuses, o.print(statuses, func() { listStatuses(statuses) })
}

// ailments lists what a monitor should hear of.
func ailments(statuses []api.Status) (found []string) {
	for _, s := range statuses {
		if s.State == api.Failed || s.State == api.Pending {
			found = append(found, condition(s))
		}
		for _, name := range s.Order {
			if state := s.Operators[name].State; !s.Ended() && (state == api.HealthRetrying || state == api.HealthFailed) {
				found = append(found, fmt.Sprintf("%s/%s is %s", s.Name, name, state))
			}
		}
		if s.Rejects > 0 {
			found = append(found, s.Name+" has "+plural(s.Rejects, "reject"))
		}
	}
	return found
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
		tellDiscarded(s.Discarded)
		fmt.Println(printable(headline(s)))
		if s.Owed > 0 && s.Ended() {
			fmt.Printf("It keeps %s that a sink has yet to get.\n", records(s.Owed))
		}
		if s.Supervisor == "" {
			return
		}
		fmt.Println(printable(fmt.Sprintf("Supervised by %s, and kept by %s.\n", s.Supervisor, strings.Join(s.Keepers, ", "))))
		rows := [][]string{{"OPERATOR", "IN", "OUT", "ERRORS", "REJECTS", "PEERS"}}
		for _, name := range s.Order {
			op := s.Operators[name]
			rows = append(rows, []string{name, number(op.In), number(op.Out), number(op.Errors), number(op.Rejects), whereabouts(op)})
		}
		for i := range rows {
			if s.Rejects == 0 {
				rows[i] = slices.Delete(rows[i], 4, 5)
			}
		}
		table(rows)
		printHealth(s)
		printBuffers(s)
		printSharing(s.Order, s.Operators)
		if l := s.Latency; l != nil {
			fmt.Printf("\nIn the last minute, half of the sampled records got through in %.1f ms, and 99%% in %.1f ms.\n", l.MedianMs, l.P99Ms)
		}
		printUtility(s.UtilityDetail)
		if s.Bottleneck != "" {
			fmt.Printf("\nThe bottleneck is %s.\n", printable(s.Bottleneck))
		}
	})
}

func condition(s api.Status) string {
	if s.State == api.Failed || s.State == api.Finished {
		return s.Name + " has " + s.State
	}
	return s.Name + " is " + s.State
}

func headline(s api.Status) string {
	text := condition(s)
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
