// Command bench measures wlsp2p as users run it: a binary built without cgo,
// in processes of its own.
//
//	testnet/run.sh bench NAME... [--records N] [--rounds N]
//
// Without a name it lists the benchmarks. Each prints a table, and fails if a
// result is wrong or a target is missed, but never before the others have run.
// docs/performance.md describes the methods.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

// A session is one run of the command.
type session struct {
	binary  string // wlsp2p
	dir     string // holds the workloads, and their inputs and outputs
	records int    // in an input of the full size
	rounds  int
	wearFor time.Duration
	daemons []int // the sizes of the meshes of members
	loseFor time.Duration
	tabs    int // of members-tabs

	verdicts []verdict
}

// A benchmark is a name on the command line.
type benchmark struct {
	name, about string
	run         func(*session, context.Context) error
}

// all has the benchmarks of `bench all`. Those that wait for the disk come before those that fill it.
var all = []benchmark{
	{"start", "`run` on ten records", (*session).start},
	{"delay", "a record's delay through three daemons", (*session).delay},
	{"mail", "the cost of sending and receiving one message", (*session).mail},
	{"idle", "an idle daemon in a mesh of ten", (*session).idle},
	{"many", "200 small topologies on three daemons", (*session).many},
	{"hops", "the CPU time of a hop between daemons", (*session).hops},
	{"cores", "two cores against one", (*session).cores},
	{"growth", "ten times the records, and ten times the keys", (*session).growth},
	{"peers", "every workload, on wlsp2p and on its peers", racing(jobs, asQuery, onGoja, onNode, duckDB, nodeRED, flink, warmFlink, benthos)},
	{"formats", "the keyed query on CSV and Parquet, beside DuckDB", racing(otherFormats, asQuery, duckDB)},
	{"deployed", "the same jobs on daemons that sync, beside `run`", (*session).deployed},
}

// memoryParts has the benchmarks of `bench memory`.
var memoryParts = []benchmark{
	{"memory-query", "the light query", (*session).queryMemory},
	{"memory-mqtt", "a trickling MQTT job with a script", (*session).mqttMemory},
	{"memory-scripts", "98 one-line scripts in a row", (*session).scriptsMemory},
	{"memory-many", "200 trickling topologies on one daemon", (*session).topologiesMemory},
	{"memory-sink", "peak memory behind a slow sink", plain(memory)},
	{"memory-state", "20 million keys within 512 MB, through a crash and a move", (*session).stateMemory},
}

// wearParts has the benchmarks of `bench wear`.
var wearParts = []benchmark{
	{"wear-rates", "gigabytes written a day, by the rate of records", (*session).wear},
	{"wear-idle", "200 idle topologies with windows", (*session).idleWear},
	{"wear-array", "a script that keeps every record under one key", (*session).arrayWear},
}

var others = []benchmark{
	{"query", "of peers: queries, and DuckDB", racing(plainJobs, asQuery, duckDB)},
	{"light", "of peers: light and keyed scripts on goja", racing(plainJobs, onGoja)},
	{"node", "of peers: the same on Node", racing(plainJobs, onNode)},
	{"des", "of peers: triple DES on Node", racing([]job{des}, onNode)},
	{"node-red", "of peers: Node-RED", racing(plainJobs, nodeRED)},
	{"flink", "of peers: Flink SQL, from a cold start", racing(plainJobs, flink)},
	{"nexmark", "the Nexmark queries, beside warm Flink", (*session).nexmark},
	{"benthos", "of peers: Benthos", racing(plainJobs, benthos)},
	{"profile", "writes the profile that guides the compiler", (*session).profile},
	{"pause", "the longest pause at a sink, when peers fail", plain(pause)},
	{"tabs", "how soon a tab works, what its loss costs, and its speed", plain(tabs)},
	{"controller", "how soon work leaves a low battery, and clones come and go", plain(controller)},
	{"mqtt", "messages a second from Mosquitto, beside a bare subscriber", plain(mqttRate)},
	{"kafka", "messages a second to Kafka and from it, beside the bare library", (*session).kafka},
	{"parquet", "records into a Parquet file, beside the bare library", (*session).parquetRate},
	{"hosts", "a keyed job on 1, 2, 4 and 8 hosts with limited links", (*session).hosts},
	{"members", "what an idle daemon of a large mesh costs, and how soon a death is known", (*session).members},
	{"members-loss", "false deaths in a large mesh that loses packets", (*session).membersUnderLoss},
	{"members-starved", "60 daemons that start while the CPU is taken", (*session).membersStarved},
	{"members-tabs", "what many idle tabs cost their daemons, and how soon their loss is known", (*session).membersInTabs},
}

// plain adapts a benchmark that has sizes and targets of its own.
func plain(run func(ctx context.Context, binary, dir string) error) func(*session, context.Context) error {
	return func(s *session, ctx context.Context) error { return run(ctx, s.binary, s.dir) }
}

func main() {
	if len(os.Args) == 4 && os.Args[1] == receiverCommand {
		exit(receiveMail(os.Args[2], os.Args[3]))
	}
	if len(os.Args) == 5 && os.Args[1] == bareKafkaCommand {
		exit(bareKafka(os.Args[2], os.Args[3], os.Args[4]))
	}
	s := &session{}
	pflag.IntVar(&s.records, "records", 1_000_000, "records in the input, at least 1000; other sizes follow from it")
	pflag.IntVar(&s.rounds, "rounds", 3, "runs to take the median of")
	pflag.StringVar(&s.binary, "binary", "", "the wlsp2p to measure, by its absolute path; default: a new build")
	pflag.DurationVar(&s.wearFor, "wear-for", 10*time.Minute, "how long wear-rates measures; less leaves out the store's upkeep")
	pflag.IntSliceVar(&s.daemons, "daemons", []int{25, 100}, "the sizes of the meshes of members, from 3; members-loss takes the largest")
	pflag.DurationVar(&s.loseFor, "lose-for", 10*time.Minute, "how long members-loss measures")
	pflag.IntVar(&s.tabs, "tabs", 100, "how many tabs members-tabs opens")
	pflag.Usage = usage
	pflag.Parse()
	chosen := choose(pflag.Args())
	if len(chosen) == 0 || s.records < 1000 || s.rounds < 1 || s.tabs < 1 || slices.Min(s.daemons) < 3 {
		usage()
		os.Exit(2)
	}
	exit(s.run(chosen))
}

func exit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func usage() {
	fmt.Fprint(os.Stderr, "usage: testnet/run.sh bench NAME... [FLAGS]\n\n")
	groups := []benchmark{{name: "all", about: "from start to deployed"}, {name: "memory", about: "all that begin with memory-"}, {name: "wear", about: "all that begin with wear-"}}
	for _, b := range slices.Concat(groups, all, memoryParts, wearParts, others) {
		fmt.Fprintf(os.Stderr, "  %-15s %s\n", b.name, b.about)
	}
	fmt.Fprint(os.Stderr, "\n", pflag.CommandLine.FlagUsages())
}

// choose returns the benchmarks of those names, or none if a name is unknown.
func choose(names []string) (chosen []benchmark) {
	known := slices.Concat(all, memoryParts, wearParts, others)
	for _, name := range names {
		switch i := slices.IndexFunc(known, func(b benchmark) bool { return b.name == name }); {
		case name == "all":
			chosen = append(chosen, all...)
		case name == "memory":
			chosen = append(chosen, memoryParts...)
		case name == "wear":
			chosen = append(chosen, wearParts...)
		case i >= 0:
			chosen = append(chosen, known[i])
		default:
			return nil
		}
	}
	return chosen
}

func (s *session) run(chosen []benchmark) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if s.dir, err = os.MkdirTemp("", "wlsp2p-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(s.dir)

	if s.binary == "" {
		if err := s.build(ctx, "wlsp2p"); err != nil {
			return err
		}
	}
	if err := errors.Join(copyWorkloads(s.dir), printMachine(ctx)); err != nil {
		return err
	}
	for _, b := range chosen {
		fmt.Printf("\n## %s: %s\n\n", b.name, b.about)
		began := time.Now()
		if failure := b.run(s, ctx); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", b.name, failure))
		}
		progress("%s took %.0f s", b.name, time.Since(began).Seconds())
	}
	return errors.Join(err, s.printVerdicts())
}

// build makes the session's binary, under a name.
func (s *session) build(ctx context.Context, name string, flags ...string) error {
	s.binary = s.path(name)
	build := exec.CommandContext(ctx, "go", slices.Concat([]string{"build", "-o", s.binary}, flags, []string{"github.com/wlsp2p/wlsp2p/cmd/wlsp2p"})...)
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("building wlsp2p: %w", err)
	}
	return nil
}
