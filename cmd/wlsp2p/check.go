package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node"
	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) check() *cobra.Command {
	var bundle bool
	var set map[string]string
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Validate a topology and bundle its scripts, without running it",
		Args:  takes,
		RunE: func(_ *cobra.Command, args []string) error {
			t, deployment, err := load(args[0], node.LoadOptions{For: node.ForCheck, Set: set})
			if err != nil {
				return err
			}
			if bundle {
				o.json = true
				return o.print(deployment, nil)
			}
			result := struct {
				Name      string   `json:"name"`
				Operators int      `json:"operators"`
				Notes     []string `json:"notes,omitempty"`
			}{t.Name, len(t.Operators), t.Growth()}
			return o.print(result, func() {
				fmt.Printf("%s is valid.\n", t.Name)
				for _, growth := range result.Notes {
					note("note: %s", growth)
				}
			})
		},
	}
	cmd.Flags().BoolVar(&bundle, "bundle", false, "print it with its scripts, as JSON that another program can deploy")
	setFlag(cmd, &set)
	return cmd
}

// load is node.Load for a command that describes the topology in its output.
func load(path string, o node.LoadOptions) (*topology.Topology, api.Deployment, error) {
	d, err := node.Load(path, o)
	if err != nil {
		return nil, d, invalid{err}
	}
	t, err := topology.Decode(d.Description)
	return t, d, err
}
