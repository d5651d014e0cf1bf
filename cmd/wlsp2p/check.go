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
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Validate a topology and bundle its scripts, without running it",
		Args:  takes,
		RunE: func(_ *cobra.Command, args []string) error {
			t, deployment, err := load(args[0], func(*topology.Topology) error { return nil })
			if err != nil {
				return err
			}
			if bundle {
				o.json = true
				return o.print(deployment, nil)
			}
			result := struct {
				Name      string `json:"name"`
				Operators int    `json:"operators"`
			}{t.Name, len(t.Operators)}
			return o.print(result, func() { fmt.Printf("%s is valid.\n", t.Name) })
		},
	}
	cmd.Flags().BoolVar(&bundle, "bundle", false, "print it with its scripts, as JSON that another program can deploy")
	return cmd
}

// load reads a topology file, lets adapt change or refuse it, and bundles it.
func load(path string, adapt func(*topology.Topology) error) (t *topology.Topology, d api.Deployment, err error) {
	if t, err = topology.Load(path); err == nil {
		err = adapt(t)
	}
	if err == nil {
		d, err = node.Bundle(t)
	}
	if err != nil {
		err = invalid{err}
	}
	return t, d, err
}
