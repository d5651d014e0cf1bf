package main

// What run and query show while node.Run works.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node"
	"github.com/wlsp2p/wlsp2p/node/api"
)

var errReaderGone = errors.New("nothing reads the output any more")

// An embedding says how the temporary daemon of a run behaves.
type embedding struct {
	listen  string
	engine  string
	consume bool
	web     webFlags

	quiet    bool                                 // it shows no progress
	conclude func(*topology.Topology, api.Status) // once it has finished
}

// runEmbedded runs a topology, and shows its progress and its outcome. It does not end
// with ctx, since the first interrupt only ends a run's input.
func (o *options) runEmbedded(ctx context.Context, t *topology.Topology, deployment api.Deployment, e embedding) error {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, interrupts...)
	signal.Ignore(syscall.SIGPIPE) // or `run | head` would leave the folder behind
	if ctx.Err() != nil {
		return fmt.Errorf("%s was interrupted", t.Name)
	}
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)

	prints := slices.ContainsFunc(t.Operators, func(op *topology.Operator) bool { return op.Sink.UsesStream() })
	tabs, meter := tabsOf(t), newMeter(prints)
	meter.silent = meter.silent || e.quiet
	run := node.RunOptions{
		Daemon: node.Config{Listen: cmp.Or(e.listen, "127.0.0.1"), Cores: runtime.GOMAXPROCS(0), Fatal: func(err error) { meter.clear(); exit(err) }},
		Stdout: pipe{cancel}, Consume: e.consume, AwaitPeers: e.listen != "" || tabs.lend, Interrupts: signals,
		OnStart: func(ctx context.Context, n *node.Node) error {
			unmapProgram()
			if e.listen != "" {
				if err := printInvite(ctx, n); err != nil {
					return err
				}
			}
			return tabs.printLinks(ctx, n)
		},
	}
	showOn(meter, &run)
	if err := tabs.configure(&run.Daemon, e.web); err != nil {
		return err
	}
	if err := completeConfig(ctx, &run.Daemon, e.engine); err != nil {
		return err
	}
	paceCollector(runHeadroom)
	go shrinkWhenQuiet(ctx)

	result, err := node.Run(ctx, deployment, run)
	meter.clear()
	if result.Rejects > 0 {
		defer note("%s set aside, in %s.", records(result.Rejects), result.RejectsFile)
	}
	switch {
	case errors.Is(err, errReaderGone):
		return nil
	case result.Status.State == "":
	case o.json && !prints: // else standard output is the records'
		err = errors.Join(o.print(result.Status, nil), err)
	case err == nil:
		e.conclude(t, result.Status)
	}
	return err
}

// showOn sends a run's logs, notices and progress to a meter.
func showOn(meter *meter, run *node.RunOptions) {
	run.OnNotice = meter.interject
	run.OnLog = func(line api.LogLine) {
		if !run.AwaitPeers {
			line.Peer = "" // there is only one
		}
		meter.interject(logText(line))
	}
	var told string
	run.OnStatus = func(s api.Status) {
		// No command can reach this daemon, and it has printed its link.
		s.Reason = strings.ReplaceAll(s.Reason, "the link from `wlsp2p invite --url`", "the link above")
		if s.State != api.Pending || s.Reason != told { // else there is no progress to show
			meter.show(s)
		}
		told = s.Reason
	}
}

// A pipe is standard output, and ends the run when its reader goes away.
type pipe struct{ cancel context.CancelCauseFunc }

func (p pipe) Write(data []byte) (int, error) {
	n, err := os.Stdout.Write(data)
	if errors.Is(err, syscall.EPIPE) {
		p.cancel(errReaderGone)
	}
	return n, err
}
