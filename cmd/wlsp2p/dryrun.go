package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node/api"
)

// updateFlags adds the flags that `deploy` and `rollback` share.
func updateFlags(cmd *cobra.Command, reset *[]string, dryRun *bool) {
	cmd.Flags().StringSliceVar(reset, "reset", nil, "discard the state of the operator `OP` alone (repeats)")
	cmd.Flags().BoolVar(dryRun, "dry-run", false, "say what would change and which state is kept, and change nothing")
}

// printDryRun prints what a deploy would do. One that would be refused is an error.
func (o *options) printDryRun(run api.DryRun, err error) error {
	if err != nil {
		return err
	}
	err = o.print(run, func() {
		if run.Refusal == "" {
			verb := map[string]string{api.ActionCreate: "be created", api.ActionUpdate: "be updated", api.ActionStartOver: "start over", api.ActionNone: "stay as it is"}
			fmt.Printf("%s would %s.\n", printable(run.Name), verb[run.Action])
		}
		if len(run.Settings) > 0 {
			fmt.Println("Changed settings:", printable(strings.Join(run.Settings, ", ")))
		}
		rows := [][]string{{"OPERATOR", "CHANGE", "STATE"}}
		for _, op := range run.Operators {
			if len(op.Keys) > 0 {
				op.Change += ": " + strings.Join(op.Keys, ", ")
			}
			rows = append(rows, []string{op.Name, op.Change, op.State})
		}
		table(rows)
	})
	if err == nil && run.Refusal != "" {
		err = fmt.Errorf("%s would refuse this: %s", run.Name, run.Refusal)
	}
	return err
}
