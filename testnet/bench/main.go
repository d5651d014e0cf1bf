// Command bench measures wlsp2p as users run it: a binary built without cgo,
// in processes of its own.
//
//	go run ./testnet/bench light        CPU time a record, beside a bare Node loop
//	go run ./testnet/bench query        the same, for `wlsp2p query`
//	go run ./testnet/bench memory       peak memory behind a slow sink
//	go run ./testnet/bench pause        the longest pause at a sink, when peers fail
//	go run ./testnet/bench tabs         how soon a tab works, what its loss costs, and its speed
//	go run ./testnet/bench controller   how soon work leaves a low battery, and clones come and go
//	go run ./testnet/bench mqtt         messages a second from Mosquitto, beside a bare subscriber
//	go run ./testnet/bench members      how soon 50 daemons agree, and what an idle one costs
//
// Each prints a table, and fails if a result is wrong or a target is missed.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
)

// A benchmark measures binary, and keeps its files in dir.
type benchmark func(ctx context.Context, binary, dir string) error

var benchmarks = map[string]benchmark{
	"light": light, "query": query, "memory": memory, "pause": pause, "tabs": tabs, "controller": controller, "members": members, "mqtt": mqttRate,
}

func main() {
	if len(os.Args) != 2 || benchmarks[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: go run ./testnet/bench light|query|memory|pause|tabs|controller|members|mqtt")
		os.Exit(2)
	}
	if err := buildAndRun(benchmarks[os.Args[1]]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func buildAndRun(run benchmark) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "wlsp2p-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	binary := filepath.Join(dir, "wlsp2p")
	build := exec.CommandContext(ctx, "go", "build", "-o", binary, "github.com/wlsp2p/wlsp2p/cmd/wlsp2p")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("building wlsp2p: %w", err)
	}
	fmt.Printf("%s/%s, %d cores, %s\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	return run(ctx, binary, dir)
}
