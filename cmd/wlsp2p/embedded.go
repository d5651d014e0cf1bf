package main

// The temporary daemon on which run and query work.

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
	"time"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// flushIn is how long a run that is quit waits for its sinks. A write to a pipe
// that nobody empties cannot be cancelled.
const flushIn = 2 * time.Second

// countIn is how long a run that is quit may take to count what it drops, and to save its rejects.
const countIn = 10 * time.Second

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

// A localRun is one topology on a temporary daemon.
type localRun struct {
	*topology.Topology
	node    *node.Node
	meter   *meter
	rejects rejectsFile
	open    bool // more peers may come

	deployed chan struct{} // closed once the node has taken it
}

// runEmbedded does not end with ctx, since the first interrupt only ends a run's input.
func (o *options) runEmbedded(ctx context.Context, t *topology.Topology, deployment api.Deployment, e embedding) (err error) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, interrupts...)
	signal.Ignore(syscall.SIGPIPE) // or `run | head` would leave the folder behind
	if ctx.Err() != nil {
		return fmt.Errorf("%s was interrupted", t.Name)
	}
	dir, err := os.MkdirTemp("", "wlsp2p-run-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	abort := func(err error) { exit(errors.Join(err, os.RemoveAll(dir))) }
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)

	prints := slices.ContainsFunc(t.Operators, func(op *topology.Operator) bool { return op.Sink != nil && op.Sink.Type == topology.TypeStdout })
	tabs := tabsOf(t)
	r := &localRun{Topology: t, meter: newMeter(prints), rejects: rejectsFile{path: t.Name + ".rejects.jsonl"}, open: e.listen != "" || tabs.lend}
	r.meter.silent, r.deployed = r.meter.silent || e.quiet, make(chan struct{})
	go func() {
		if err := r.heed(ctx, signals); err != nil {
			cancel(err)
			time.Sleep(flushIn)
			abort(err)
		}
	}()

	c := node.Config{Scratch: true, Consume: e.consume, Stdin: os.Stdin, Stdout: pipe{cancel}, Fatal: abort}
	c.Dir, c.Listen, c.Cores = dir, cmp.Or(e.listen, "127.0.0.1"), runtime.GOMAXPROCS(0)
	if err := tabs.configure(&c, e.web); err != nil {
		return err
	}
	paceCollector(runHeadroom)
	if r.node, err = startNode(ctx, c, e.engine); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if e.listen != "" {
		err = printInvite(ctx, r.node)
	}
	if err == nil {
		err = tabs.printLinks(ctx, r.node)
	}
	var status api.Status
	if err == nil {
		status, err = r.follow(ctx, deployment)
	}
	err = errors.Join(err, r.node.Close()) // which flushes the sinks
	if r.rejects.saved > 0 {
		defer note("%s set aside, in %s.", records(r.rejects.saved), r.rejects.path)
	}
	switch {
	case errors.Is(context.Cause(ctx), errReaderGone):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return err
	case status.State == api.Pending:
		return fmt.Errorf("%s cannot run: %s", t.Name, status.Reason)
	case status.State == api.Stopped:
		return r.interrupted(status)
	}
	if o.json && !prints { // else standard output is the records'
		err = o.print(status, nil)
	} else if status.State == api.Finished {
		e.conclude(t, status)
	}
	return errors.Join(err, failure(status))
}

// heed waits for an interrupt, ends the live sources, and lets the topology deliver what
// it has. It returns an error if the run must be quit instead, as after another interrupt.
func (r *localRun) heed(ctx context.Context, signals <-chan os.Signal) error {
	select {
	case <-ctx.Done():
		return nil
	case <-signals:
	}
	if !slices.ContainsFunc(r.Operators, func(op *topology.Operator) bool { return len(op.From) == 0 && !op.Source.Finite() }) {
		return r.interrupted(api.Status{}) // files lose nothing by it
	}
	finishing, giveUp := context.WithCancel(ctx)
	go r.finish(finishing)
	select {
	case <-ctx.Done():
	case <-signals:
	}
	if giveUp(); ctx.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, countIn)
	defer cancel()
	var last api.Status
	select {
	case <-r.deployed:
		last, _ = r.node.Stop(ctx, r.Name, true) // it is quit all the same
		<-ctx.Done()                             // follow sees that it has stopped, saves its rejects, and ends it first
	default:
	}
	return r.interrupted(last)
}

// finish ends the live sources. follow sees what comes of that.
func (r *localRun) finish(ctx context.Context) {
	select {
	case <-ctx.Done():
		return
	case <-r.deployed:
	}
	if status, err := r.node.Status(ctx, r.Name); err == nil && status.State == api.Pending { // it may never be able to finish
		_, _ = r.node.Stop(ctx, r.Name, false)
		return
	}
	r.meter.interject("Delivering what is under way; interrupt again to quit at once.")
	_, _ = r.node.Finish(ctx, r.Name)
}

func (r *localRun) interrupted(s api.Status) error {
	if s.Owed > 0 {
		return fmt.Errorf("%s was interrupted, and has dropped %s that a sink had yet to get", r.Name, records(s.Owed))
	}
	return fmt.Errorf("%s was interrupted before the end of its input", r.Name)
}

// follow deploys the topology, and shows its logs and progress until it ends or,
// unless more peers may come, cannot go on.
func (r *localRun) follow(ctx context.Context, deployment api.Deployment) (api.Status, error) {
	status, err := r.node.Deploy(ctx, deployment)
	if err != nil || status.State == api.Pending && !r.open {
		return status, err
	}
	close(r.deployed)
	defer r.meter.clear()
	logged := make(chan error, 1)
	go func() {
		logged <- r.node.Logs(ctx, r.Name, true, func(line api.LogLine) error {
			if !r.open {
				line.Peer = "" // there is only one
			}
			if line.Level != "fatal" { // that one is the command's error
				r.meter.interject(logText(line))
			}
			return nil
		})
	}()
	var told string
	var unsaved error
	err = r.node.Watch(ctx, r.Name, meterEvery, func(s api.Status) bool {
		// No command can reach this daemon, and it has printed its link.
		s.Reason = strings.ReplaceAll(s.Reason, "the link from `wlsp2p invite --url`", "the link above")
		if s.State != api.Pending || s.Reason != told { // else there is no progress to show
			r.meter.show(s)
		}
		status, told, unsaved = s, s.Reason, r.rejects.fill(ctx, r.node, s, r.meter)
		return !s.Ended() && unsaved == nil
	})
	if err = cmp.Or(err, unsaved); err != nil {
		return status, err
	}
	return status, <-logged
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
