package main

// The temporary daemon on which run and query work.

import (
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

	"github.com/wlsp2p/wlsp2p/internal/api"
	"github.com/wlsp2p/wlsp2p/internal/node"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// flushIn is how long an interrupted run waits for its sinks. A write to a pipe
// that nobody empties cannot be cancelled.
const flushIn = 2 * time.Second

var errReaderGone = errors.New("nothing reads the output any more")

// An embedding says how the temporary daemon of a run behaves.
type embedding struct {
	listen string
	engine string
	web    webFlags

	quiet    bool             // it shows no progress
	conclude func(api.Status) // of a topology that has finished
}

func (o *options) runEmbedded(ctx context.Context, t *topology.Topology, deployment api.Deployment, e embedding) (err error) {
	dir, err := os.MkdirTemp("", "wlsp2p-run-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	abort := func(err error) { exit(errors.Join(err, os.RemoveAll(dir))) }
	interrupted := fmt.Errorf("%s was interrupted", t.Name)
	defer context.AfterFunc(ctx, func() {
		time.Sleep(flushIn)
		abort(interrupted)
	})()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	signal.Ignore(syscall.SIGPIPE) // or `run | head` would leave the folder behind

	c := node.Config{Scratch: true, Stdin: os.Stdin, Stdout: pipe{cancel}, Fatal: abort}
	c.Dir, c.Listen, c.Cores = dir, e.listen, runtime.GOMAXPROCS(0)
	if e.listen == "" {
		c.Listen = "127.0.0.1"
	}
	tabs := tabsOf(t)
	if err := tabs.configure(&c, e.web); err != nil {
		return err
	}
	paceCollector(runHeadroom)
	n, err := startNode(ctx, c, e.engine)
	if err != nil {
		return err
	}
	if e.listen != "" {
		err = printInvite(ctx, n)
	}
	if err == nil {
		err = tabs.printLinks(ctx, n)
	}
	prints := slices.ContainsFunc(t.Operators, func(op *topology.Operator) bool { return op.Sink != nil && op.Sink.Type == topology.TypeStdout })
	var status api.Status
	if err == nil {
		meter := newMeter(prints)
		meter.silent = meter.silent || e.quiet
		status, err = runOn(ctx, n, t.Name, deployment, meter, e.listen != "" || tabs.lend)
	}
	err = errors.Join(err, n.Close()) // which flushes the sinks
	switch {
	case errors.Is(context.Cause(ctx), errReaderGone):
		return nil
	case ctx.Err() != nil:
		return interrupted
	case err != nil:
		return err
	case status.State == api.Pending:
		return fmt.Errorf("%s cannot run: %s", t.Name, status.Reason)
	}
	if o.json && !prints { // else standard output is the records'
		err = o.print(status, nil)
	} else if status.State == api.Finished {
		e.conclude(status)
	}
	return errors.Join(err, failure(status))
}

// runOn deploys a topology, and shows its logs and progress until it ends or,
// unless more peers may come, cannot go on.
func runOn(ctx context.Context, n *node.Node, name string, deployment api.Deployment, meter *meter, open bool) (api.Status, error) {
	status, err := n.Deploy(ctx, deployment)
	if err != nil || status.State == api.Pending && !open {
		return status, err
	}
	defer meter.clear()
	logged := make(chan error, 1)
	go func() {
		logged <- n.Logs(ctx, name, true, func(line api.LogLine) error {
			if !open {
				line.Peer = "" // there is only one
			}
			if line.Level != "fatal" { // that one is the command's error
				meter.interject(logText(line))
			}
			return nil
		})
	}()
	var told string
	err = n.Watch(ctx, name, meterEvery, func(s api.Status) bool {
		// No command can reach this daemon, and it has printed its link.
		s.Reason = strings.ReplaceAll(s.Reason, "the link from `wlsp2p invite --url`", "the link above")
		if s.State != api.Pending || s.Reason != told { // else there is no progress to show
			meter.show(s)
		}
		status, told = s, s.Reason
		return !s.Ended()
	})
	if err != nil {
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
