package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/daemon"
)

// progressEvery is how often a run reads its status, unless the state changes sooner.
const progressEvery = 250 * time.Millisecond

// RunOptions say how [Run] behaves. All are optional.
type RunOptions struct {
	// Daemon describes the temporary daemon. Its Dir is ignored, and Listen defaults to loopback.
	Daemon Config

	Stdin   io.Reader // of a stdin source; default: os.Stdin
	Stdout  io.Writer // of a stdout sink; default: os.Stdout
	Consume bool      // as in LoadOptions

	// AwaitPeers makes a topology that cannot be placed wait for peers to join, and not fail.
	AwaitPeers bool

	// Interrupts ends a run early. The first signal ends the live sources, and lets the topology
	// deliver what it has. The second quits. If a sink then still blocks, Daemon.Fatal is called.
	Interrupts <-chan os.Signal

	// These report what happens. They may be called concurrently.
	OnStart  func(context.Context, *Node) error // before the deploy, as to make invites; an error ends the run
	OnStatus func(api.Status)                   // a few times a second
	OnLog    func(api.LogLine)                  // for each line that a script logs
	OnNotice func(string)                       // for what the run itself has to tell its user
}

// A Result is the outcome of a run.
type Result struct {
	// Status is the last status, if the topology has finished or failed.
	Status api.Status

	// Rejects counts the records that operators have refused. They were appended to
	// RejectsFile, which is NAME.rejects.jsonl in the working folder.
	Rejects     uint64
	RejectsFile string
}

// Run runs a topology that was loaded [ForRun] to its end, on a temporary daemon that keeps
// nothing. It returns an error unless the topology finished. If ctx ends, it quits at once.
func Run(ctx context.Context, d api.Deployment, o RunOptions) (Result, error) {
	t, err := topology.Decode(d.Description)
	if err != nil {
		return Result{}, err
	}
	c, err := o.resolve()
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(c.Mesh.Dir)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	r := &localRun{topology: t, options: o, rejects: rejectsFile{path: t.Name + ".rejects.jsonl"}, deployed: make(chan struct{})}
	returned := make(chan struct{})
	defer close(returned)
	go func() {
		if err := r.awaitInterrupts(ctx); err != nil {
			cancel(err)
			select {
			case <-returned:
			case <-time.After(flushIn):
				c.Fatal(err)
			}
		}
	}()

	status, err := r.run(ctx, c, d)
	result := Result{Rejects: r.rejects.saved, RejectsFile: r.rejects.path}
	switch {
	case ctx.Err() != nil:
		return result, context.Cause(ctx)
	case err != nil:
		return result, err
	case status.State == api.Pending:
		return result, fmt.Errorf("%s cannot run: %s", t.Name, status.Reason)
	case status.State == api.Stopped:
		return result, r.interrupted(status)
	}
	if result.Status = status; status.State != api.Finished {
		err = fmt.Errorf("%s %s: %s", t.Name, status.State, status.Reason)
	}
	return result, err
}

// resolve describes the temporary daemon, and makes its folder, which the caller must remove.
func (o RunOptions) resolve() (daemon.Config, error) {
	dir, err := os.MkdirTemp("", "wlsp2p-run-")
	if err != nil {
		return daemon.Config{}, err
	}
	o.Daemon.Dir, o.Daemon.Listen = dir, cmp.Or(o.Daemon.Listen, "127.0.0.1")
	c, err := o.Daemon.resolve()
	if err != nil {
		return c, errors.Join(err, os.RemoveAll(dir))
	}
	fatal := c.Fatal
	c.Fatal = func(err error) { fatal(errors.Join(err, os.RemoveAll(dir))) }
	c.Runners.Scratch, c.Runners.Consume, c.Runners.Stdin, c.Runners.Stdout = true, o.Consume, o.Stdin, o.Stdout
	if o.Stdin == nil {
		c.Runners.Stdin = os.Stdin
	}
	if o.Stdout == nil {
		c.Runners.Stdout = os.Stdout
	}
	return c, nil
}

// A localRun is one topology on a temporary daemon.
type localRun struct {
	topology *topology.Topology
	options  RunOptions
	rejects  rejectsFile

	daemon   *daemon.Daemon
	deployed chan struct{} // closed once the daemon has started and has taken the topology
}

// run starts the daemon, follows the topology on it, and closes it.
func (r *localRun) run(ctx context.Context, c daemon.Config, d api.Deployment) (status api.Status, err error) {
	if r.daemon, err = daemon.Start(ctx, c); err != nil {
		return status, err
	}
	if r.options.OnStart != nil {
		err = r.options.OnStart(ctx, &Node{r.daemon})
	}
	if err == nil {
		status, err = r.follow(ctx, d)
	}
	return status, errors.Join(err, r.daemon.Close()) // which flushes the sinks
}

// follow deploys the topology, and reports its logs and status until it ends or,
// unless more peers may come, cannot go on.
func (r *localRun) follow(ctx context.Context, d api.Deployment) (api.Status, error) {
	status, err := r.daemon.API.Deploy(ctx, d)
	if err != nil || status.State == api.Pending && !r.options.AwaitPeers {
		return status, err
	}
	close(r.deployed)
	logged := make(chan error, 1)
	go func() {
		logged <- r.daemon.API.Logs(ctx, r.topology.Name, true, func(line api.LogLine) error {
			if line.Level != "fatal" { // that one is the run's error
				report(r.options.OnLog, line)
			}
			return nil
		})
	}()
	var unsaved error
	err = r.daemon.API.Watch(ctx, r.topology.Name, progressEvery, func(s api.Status) bool {
		report(r.options.OnStatus, s)
		status, unsaved = s, r.rejects.fill(ctx, r.daemon.API.Queue, s, r.options.OnNotice)
		return !s.Ended() && unsaved == nil
	})
	if err = cmp.Or(err, unsaved); err != nil {
		return status, err
	}
	return status, <-logged
}

// report calls a callback of RunOptions, if it is set.
func report[T any](callback func(T), value T) {
	if callback != nil {
		callback(value)
	}
}
