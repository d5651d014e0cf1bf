package main

import (
	"context"
	"fmt"
	"net/netip"
	"os"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/jsruntime"
	"github.com/wlsp2p/wlsp2p/node"
)

// workerCommand is the hidden subcommand that a daemon runs its scripts in.
const workerCommand = "worker"

func serveWorker() {
	if err := jsruntime.Serve(os.Stdin, os.Stdout); err != nil {
		exit(err)
	}
	os.Exit(0)
}

func engineFlag(cmd *cobra.Command, engine *string) {
	cmd.Flags().StringVar(engine, "engine", "goja", "what runs scripts: goja, or this machine's node, which is faster and a weaker sandbox")
}

// useEngine sets what a daemon's scripts run on, and how fast that is.
func useEngine(ctx context.Context, c *node.Config, engine string) (err error) {
	switch engine {
	case "node":
		c.Engine, err = jsruntime.FindNode(ctx)
	case "goja", "":
		var self string
		self, err = os.Executable()
		c.Engine = jsruntime.Goja(self, workerCommand)
	default:
		err = invalid{fmt.Errorf("--engine %s: expected goja or node", engine)}
	}
	c.Speed = 1
	if compared := c.HTTP != "" || !netip.MustParseAddr(c.Listen).IsLoopback(); compared && err == nil { // with other peers
		c.Speed, err = c.Engine.Speed()
	}
	return err
}
