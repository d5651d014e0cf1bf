// Command embed runs a topology inside a Go program, and prints what each operator did.
//
//	go run ./examples/embed examples/embed/topology.yaml
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/wlsp2p/wlsp2p/node"
)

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
	job, err := node.Load(path, node.LoadOptions{For: node.ForRun})
	if err != nil {
		return err
	}

	// Run starts a temporary daemon, deploys the job on it, and waits for its end.
	result, err := node.Run(ctx, job, node.RunOptions{Stdout: os.Stdout})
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
