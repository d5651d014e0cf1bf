package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

// shownDecisions is how many of the latest are printed. The JSON has all.
const shownDecisions = 20

func (o *options) explain() *cobra.Command {
	return &cobra.Command{
		Use:   "explain NAME",
		Short: "Say why each operator is where it is, and why not elsewhere",
		Args:  takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) error {
			e, err := d.Explain(ctx, args[0])
			if err != nil {
				return err
			}
			defer warn(api.Status{Warnings: e.Warnings})
			return o.print(e, func() { printExplanation(e) })
		}),
	}
}

func printExplanation(e api.Explanation) {
	fmt.Println(printable(headline(api.Status{Name: e.Name, State: e.State, Reason: e.Reason})))
	fmt.Printf("Its controller is %s, with the weights energy %g, cpu %g and cost %g.\n", printable(e.Controller), e.Weights.Energy, e.Weights.CPU, e.Weights.Cost)
	explainUtility(e.UtilityDetail)
	printGraph(e.Operators)
	explainSharing(e.Operators)
	for _, op := range e.Operators {
		fmt.Println("\n" + strings.TrimSpace(op.Name+" "+describeLoad(op)))
		rows := [][]string{{"", "PEER", "RANK", "ENERGY", "CPU", "COST", "UTILITY"}}
		for _, p := range op.Peers {
			mark := ""
			if p.Chosen {
				mark = "*"
			}
			utility := "-"
			if p.Utility != nil {
				utility = fmt.Sprintf("%.3g", *p.Utility)
			}
			figure := func(x float64) string { return fmt.Sprintf("%.2f", x) }
			rows = append(rows, []string{mark, p.Peer, figure(p.Rank), figure(p.Terms.Energy), figure(p.Terms.CPU), figure(p.Terms.Cost), utility, p.Reason})
		}
		table(rows)
	}
	if len(e.Decisions) > 0 {
		fmt.Println("\nRecent decisions")
	}
	for _, d := range e.Decisions[max(len(e.Decisions)-shownDecisions, 0):] {
		fmt.Println(d.Time.Local().Format(time.TimeOnly), printable(fmt.Sprintf("%s %s: %s", d.Operator, d.Action, d.Cause)))
	}
}

// printGraph shows what each operator reads, and what the parts of queries do.
func printGraph(operators []api.ExplainedOperator) {
	rows := [][]string{{"OPERATOR", "READS"}}
	for _, op := range operators {
		if op.Does != "" {
			rows[0] = []string{"OPERATOR", "READS", "DOES"}
		}
		rows = append(rows, []string{op.Name, strings.Join(op.From, ", "), op.Does})
	}
	fmt.Println()
	table(rows)
}
