package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/wlsp2p/wlsp2p/examples"
	"github.com/wlsp2p/wlsp2p/node"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet"
)

// exampleRate makes the example's 20,000 flights take five seconds.
const exampleRate = "4000"

func (o *options) testnet() *cobra.Command {
	var daemons, browsers int
	var once bool
	cmd := &cobra.Command{
		Use:   "testnet",
		Short: "Start a mesh on this machine, and run an example on it",
		Long: "Start a mesh of daemons on loopback, and run an example on it. The mesh stays until you\n" +
			"interrupt it, and then leaves nothing behind. Without a terminal, it ends with the example.",
		Args: takes,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if daemons < 1 || daemons > testnet.MaxDaemons {
				return invalid{fmt.Errorf("--daemons %d: expected 1 to %d", daemons, testnet.MaxDaemons)}
			}
			if browsers < 0 || browsers > testnet.MaxBrowsers {
				return invalid{fmt.Errorf("--browsers %d: expected 0 to %d", browsers, testnet.MaxBrowsers)}
			}
			ctx, stop := untilHangup(cmd.Context())
			defer stop()
			stay := !once && term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
			return o.runTestnet(ctx, daemons, browsers, stay)
		},
	}
	cmd.Flags().IntVar(&daemons, "daemons", 3, "how many daemons to start")
	cmd.Flags().IntVar(&browsers, "browsers", 0, "how many headless tabs to add, from the chromium on PATH or in $CHROMIUM")
	cmd.Flags().BoolVar(&once, "once", false, "exit when the example has finished")
	cmd.AddCommand(o.chaos())
	return cmd
}

// untilHangup lets a command clean up when its terminal or its reader goes away.
func untilHangup(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Ignore(syscall.SIGPIPE)
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}

func (o *options) runTestnet(ctx context.Context, daemons, browsers int, stay bool) (err error) {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	defer func() {
		if ctx.Err() != nil { // an interrupt is how it usually ends
			err = nil
			note("\nThe mesh is gone.")
		}
	}()
	note("Starting a mesh of %d on loopback.", daemons)
	mesh, err := testnet.Start(ctx, binary, daemons)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, mesh.Close()) }()
	if browsers > 0 {
		note("Opening tabs in a headless Chromium.")
		if err := mesh.AddBrowsers(ctx, browsers); err != nil {
			return err
		}
	}

	dir, example := filepath.Join(mesh.Dir(), "d1"), filepath.Join(mesh.Dir(), "late-flights")
	file := filepath.Join(example, "topology.yaml")
	flights, err := fs.Sub(examples.Files, "late-flights")
	if err := cmp.Or(err, os.CopyFS(example, flights), adapt(file, browsers > 0)); err != nil {
		return err
	}
	if err := o.showExample(ctx, dir, file, browsers); err != nil {
		return err
	}
	if !o.json {
		if err := showTotals(filepath.Join(example, "totals.jsonl")); err != nil {
			return err
		}
	}
	if !stay {
		note("\nOn a terminal and without --once, the mesh stays for you to try other commands on.")
		return nil
	}
	note(`
The mesh runs until you press Ctrl-C. Try this in another terminal:

  export WLSP2P_DIR=%s
  alias wlsp2p=%s
  wlsp2p peers
  wlsp2p deploy %s    # runs it again; while it does:
  wlsp2p migrate late-flights/totals d1
  wlsp2p tail late-flights/late
  wlsp2p events`, dir, binary, file)
	<-ctx.Done()
	return nil
}

// adapt gives the example's source a rate, so that there is progress to see, and
// gives its filter to tabs if there are any.
func adapt(file string, tabs bool) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	const source, filter = "path: flights.csv", "script: late.js"
	text = bytes.Replace(text, []byte(source), []byte(source+", rate: "+exampleRate), 1)
	if tabs {
		text = bytes.Replace(text, []byte(filter), []byte(filter+"\n    browser: only"), 1)
	}
	return os.WriteFile(file, text, 0o600)
}

// showExample deploys a topology on the daemon in dir, and follows it to its end.
func (o *options) showExample(ctx context.Context, dir, file string, tabs int) error {
	_, deployment, err := load(file, node.LoadOptions{For: node.ForCheck})
	if err != nil {
		return err
	}
	daemon, err := api.NewClient(dir)
	if err != nil {
		return err
	}
	status, err := daemon.Deploy(ctx, deployment)
	if err == nil && tabs > 1 { // one could keep up, and the others would have nothing to show
		status, err = daemon.Place(ctx, status.Name, "late", api.Placement{Peers: tabs})
	}
	if err != nil {
		return err
	}
	note("Deployed %s, at %s flights a second:", status.Name, exampleRate)
	for _, name := range status.Order {
		note("  %-8s runs on %s", name, whereabouts(status.Operators[name]))
	}
	note("")
	if status, err = awaitEnd(ctx, daemon, status); err != nil {
		return err
	}
	return errors.Join(o.printStatus(status), failure(status))
}

// showTotals sums up the example's output.
func showTotals(file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	type total struct {
		Origin  string
		Flights uint64
	}
	var totals []total
	var flights uint64
	for line := range bytes.Lines(text) {
		var t total
		if err := json.Unmarshal(line, &t); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		totals, flights = append(totals, t), flights+t.Flights
	}
	slices.SortFunc(totals, func(a, b total) int { return cmp.Compare(b.Flights, a.Flights) })
	fmt.Printf("\n%s flights were late, from %d origins. The most:\n", number(flights), len(totals))
	for _, t := range totals[:min(3, len(totals))] {
		fmt.Printf("  %s %d\n", t.Origin, t.Flights)
	}
	return nil
}
