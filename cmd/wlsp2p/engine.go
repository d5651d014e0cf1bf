package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/jsruntime"
)

func engineFlag(cmd *cobra.Command, engine *string) {
	cmd.Flags().StringVar(engine, "engine", "goja", "what runs scripts: goja, or this machine's node, which is faster and a weaker sandbox")
}

// findEngine returns the engine that --engine names, or nil for the default.
func findEngine(ctx context.Context, engine string) (jsruntime.Engine, error) {
	switch engine {
	case "node":
		return jsruntime.FindNode(ctx)
	case "goja", "":
		return nil, nil
	}
	return nil, invalid{fmt.Errorf("--engine %s: expected goja or node", engine)}
}
