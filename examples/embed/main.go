// Command embed runs a topology inside a Go program, with a sink of its own, and prints what each operator did.
//
//	go run ./examples/embed examples/embed/topology.yaml
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/node"
)

// announce is a sink, which a topology names as {type: announce, prefix: TEXT}.
var announce = connector.Definition{
	Type: "announce", Doc: "Prints each record after a prefix.",
	Keys: []connector.Key{{Name: "prefix", Required: true, Doc: "What starts each line"}},
	NewSender: func(env connector.Env) (connector.Sender, error) {
		return connector.SenderFunc(func(_ context.Context, item connector.Item) error {
			_, err := fmt.Printf("%s %s\n", env.Option("prefix"), item.Data)
			return err
		}), nil
	},
}

func main() {
	node.ServeWorker() // scripts run in copies of this program
	if len(os.Args) != 2 {
		log.Fatal("usage: embed TOPOLOGY")
	}
	if err := run(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, path string) error {
	connectors := node.Connectors() // the built-in ones
	if err := connectors.Register(announce); err != nil {
		return err
	}
	job, err := node.Load(path, node.LoadOptions{For: node.ForRun, Connectors: connectors})
	if err != nil {
		return err
	}

	// Run starts a temporary daemon, deploys the job on it, and waits for its end.
	result, err := node.Run(ctx, job, node.RunOptions{Daemon: node.Config{Connectors: connectors}})
	if err != nil {
		return err
	}

	status := result.Status
	fmt.Println(status.Name, status.State)
	for _, name := range status.Order {
		op := status.Operators[name]
		fmt.Printf("%s: %d in, %d out\n", name, op.In, op.Out)
	}
	return nil
}
