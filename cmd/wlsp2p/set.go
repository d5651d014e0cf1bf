package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// setFlag adds --set. pflag's own map would split a value at its commas.
func setFlag(cmd *cobra.Command, set *map[string]string) {
	*set = map[string]string{}
	cmd.Flags().Func("set", "give a var of the topology a value, as `NAME=VALUE` (repeats)", func(pair string) error {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || !topology.IsVariable(name) {
			return errors.New("expected a name of letters, digits and _, then = and a value")
		}
		(*set)[name] = value
		return nil
	})
}
