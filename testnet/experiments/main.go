// Command experiments repeats the experiments of the two papers, with real
// daemons and Chromium tabs. docs/experiments.md describes them.
//
//	testnet/run.sh experiment migration   low batteries and lost peers
//	testnet/run.sh experiment ranking     the ranking controller beside its baselines
//	testnet/run.sh experiment workload    a load that switches between two rates
//	testnet/run.sh experiment airports    congestion and load, on 13 daemons at four sites
//
// Each writes NAME.json and NAME.svg and prints a table. It fails if any output
// is not exact, or a target is missed.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/wlsp2p/wlsp2p/testnet/internal/plot"
)

type experiment struct {
	randoms int // by default
	perform func(path string, o options) error
}

var experiments = map[string]experiment{
	"migration": {0, inTabs(runMigration, drawMigration, sumUpMigration).perform},
	"ranking":   {5, inTabs(runRanking, drawRanking, sumUpRanking).perform},
	"workload":  {2, inTabs(runWorkload, drawWorkload, sumUpWorkload).perform},
	"airports":  {0, method[caseStudy]{runAirports, drawAirports, sumUpAirports}.perform},
}

// A method runs some trials, and draws and sums up their data.
type method[D interface{ trials() int }] struct {
	run     func(context.Context, options) (D, error)
	figure  func(D) plot.Figure
	summary func(D) error
}

type options struct {
	binary, out string
	scale       float64
	randoms     int
	redraw      bool
}

const usage = "usage: testnet/run.sh experiment migration|ranking|workload|airports [--out DIR] [--scale X] [--random N] [--redraw]"

func main() {
	if len(os.Args) < 2 || experiments[os.Args[1]].perform == nil {
		fmt.Fprintln(os.Stderr, usage)
		os.Exit(2)
	}
	name, o := os.Args[1], options{}
	flags := flag.NewFlagSet(name, flag.ExitOnError)
	flags.StringVar(&o.binary, "binary", "bin/wlsp2p", "the wlsp2p `executable`")
	flags.StringVar(&o.out, "out", "docs/experiments", "the `folder` for the data and the plot")
	flags.Float64Var(&o.scale, "scale", 1, "how many `times` as long each trial is, from 0.1 to 100")
	flags.IntVar(&o.randoms, "random", experiments[name].randoms, "how many `runs` the random controller has, from 1 to 20")
	flags.BoolVar(&o.redraw, "redraw", false, "run nothing, and make the plot and the table from the data")
	_ = flags.Parse(os.Args[2:]) // exits on an error
	if flags.NArg() > 0 || !(0.1 <= o.scale && o.scale <= 100) || o.randoms < min(experiments[name].randoms, 1) || o.randoms > 20 {
		fmt.Fprintln(os.Stderr, usage)
		flags.PrintDefaults()
		os.Exit(2)
	}
	if err := experiments[name].perform(filepath.Join(o.out, name), o); err != nil {
		fmt.Fprintln(os.Stderr, "experiment:", err)
		os.Exit(1)
	}
}

func (m method[D]) perform(path string, o options) error {
	if !o.redraw {
		if err := m.record(o, path+".json"); err != nil {
			return err
		}
	}
	text, err := os.ReadFile(path + ".json")
	if err != nil {
		return err
	}
	var d D
	if err := json.Unmarshal(text, &d); err != nil || d.trials() == 0 {
		return errors.Join(fmt.Errorf("%s.json has no trials: run the experiment without --redraw", path), err)
	}
	if err := os.WriteFile(path+".svg", m.figure(d).SVG(), 0o644); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "The data is in %s.json, and the plot in %[1]s.svg. Every trial's output was exact.\n\n", path)
	return m.summary(d)
}

// record runs the trials, and saves their data.
func (m method[D]) record(o options, path string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := os.MkdirAll(o.out, 0o755); err != nil {
		return err
	}
	d, err := m.run(ctx, o)
	if err != nil {
		return err
	}
	text, err := json.Marshal(d)
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}

func machine() string {
	return fmt.Sprintf("%s/%s, %d cores, %s", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
}
