package runner

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/wlsp2p/wlsp2p/actors/internal/warm"
	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/lookup"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/jsruntime"
)

// A Runner carries out an instance's tasks, each in a goroutine, and owns the
// script or connector that they use.
type Runner struct {
	// VirtualStart, if it is set before the first task, is jsruntime.Config's.
	VirtualStart int64

	daemon *Daemon
	given  instance.Start
	stage  *plan.Stage
	report func(outcome any)

	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.RWMutex // held to read by each task

	// Prepare fills in the part for the stage's kind, and ends before any other task starts.
	outside
	processing
	reading
	writing
}

// outside is what a connector or a lookup needs to reach the world outside the mesh.
type outside struct {
	definition *connector.Definition // nil for a lookup
	health     *connector.Health
	remote     topology.Remote // with its secrets
	secrets    connector.Secrets
	lacks      []string // the variables that this daemon has no value for
}

// processing is the code of a stage that turns records into records. At most one field is set.
type processing struct {
	script atomic.Pointer[jsruntime.Script]
	step   *query.Program
	lookup *lookup.Lookup
}

// reading is the state of a source, which has either a source or a receiver.
type reading struct {
	pace *rate.Limiter // nil without `rate:`

	source     connector.Source // a file, standard input or a script
	needsYears bool             // of a finite file: its records say when it was modified

	receiver   connector.Receiver
	connection *connection // the receiver's, set by Open
	restarts   atomic.Bool // the next instance may want the connection
}

// writing is the state of a sink. At most one field is set.
type writing struct {
	sink    connector.Sink     // a file or standard output
	batcher *connector.Batcher // a network sink
}

// A Panic is the outcome of a task that has panicked. The runner is then not to be trusted.
type Panic string

// NewRunner returns the runner of an instance. It calls report with the outcome of each task, and
// with news of its connector, from any goroutine. The caller must Stop it.
func (d *Daemon) NewRunner(start instance.Start, report func(outcome any)) *Runner {
	r := &Runner{daemon: d, given: start, stage: start.Graph.Stage(start.Instance.Stage), report: report}
	r.needsYears = r.stage.Kind == plan.Source && needsYears(start.Graph)
	r.ctx, r.stop = context.WithCancel(d.ctx)
	r.health = connector.NewHealth(r.reportHealth, func(text string) { r.tell(instance.Notice{Text: r.secrets.Redact(text)}) })
	r.resolve()
	d.background(func() {
		<-r.ctx.Done()
		r.close()
	})
	return r
}

// Stop cancels the tasks, and closes the script or connector once they have ended. If the
// stage restarts on this daemon, a source's connection waits for the next instance.
func (r *Runner) Stop(restarts bool) {
	r.restarts.Store(restarts)
	r.stop()
}

func (r *Runner) close() {
	r.tasks.Lock()
	defer r.tasks.Unlock()
	var err error
	switch script := r.script.Load(); {
	case script != nil:
		script.Close()
	case r.connection != nil:
		r.releaseConnection()
	case r.source != nil:
		err = r.source.Close()
	case r.sink != nil:
		err = r.sink.Close()
	case r.batcher != nil:
		err = r.batcher.Close()
	}
	if err != nil {
		log.Warnw("cannot close a connector", "operator", r.stage.Name, "err", r.secrets.Redact(err.Error()))
	}
}

// Workers returns how many workers its script has just now.
func (r *Runner) Workers() int {
	if script := r.script.Load(); script != nil {
		return script.Workers()
	}
	return int(min(r.given.Instance.Workers, 1))
}

// Start begins a task.
func (r *Runner) Start(task instance.Task) {
	if r.ctx.Err() != nil || !r.tasks.TryRLock() { // it is closing
		return
	}
	warm.Go(func() {
		defer r.tasks.RUnlock()
		defer func() {
			if reason := recover(); reason != nil {
				r.tell(Panic(r.secrets.Redact(fmt.Sprintf("%v\n%s", reason, debug.Stack()))))
			}
		}()
		if _, owed := task.(instance.Acknowledge); r.ctx.Err() != nil && !owed {
			return
		}
		outcome, err := r.perform(task)
		switch {
		case err != nil && (r.stage.Connector() != nil || r.stage.Remote() != nil):
			outcome = instance.Failed{Reason: r.blame(err.Error())}
		case err != nil: // a script's errors name its operator already
			outcome = instance.Failed{Reason: err.Error()}
		}
		r.tell(outcome)
	})
}

func (r *Runner) tell(outcome any) {
	if r.ctx.Err() == nil {
		r.report(outcome)
	}
}

// blame returns a connector's failure as users may see it.
func (r *Runner) blame(failure string) string {
	return fmt.Sprintf("operator %s: %s", r.stage.Name, r.secrets.Redact(failure))
}

func (r *Runner) perform(task instance.Task) (any, error) {
	switch t := task.(type) {
	case instance.Prepare:
		if len(r.lacks) > 0 {
			return instance.Lacks{Variables: r.lacks}, nil
		}
		return instance.Prepared{}, r.prepare(t.Code)
	case instance.Open:
		checkpoint, err := r.open(t)
		opened := instance.Opened{Checkpoint: checkpoint}
		if err == nil && r.stage.Scans() {
			opened.Forecast = r.forecast(checkpoint, t.Clock)
		}
		return opened, err
	case instance.Read:
		narrow(r.source, t.Fields)
		return r.read()
	case instance.Acknowledge:
		r.acknowledge(t.Chunks)
		return instance.Acknowledged{}, nil
	case instance.Write:
		if r.batcher != nil {
			return r.send(t), nil
		}
		return r.write(t.Records)
	case instance.Roll:
		return r.roll(t.All)
	case instance.Finish:
		return instance.Finished{}, r.finish(t.Checkpoint)
	case instance.Run:
		began := time.Now()
		result, err := r.run(t.Job)
		return instance.Ran{ID: t.ID, Result: result, Took: time.Since(began)}, err
	}
	return nil, fmt.Errorf("unknown task %T", task)
}

func (r *Runner) prepare(code []byte) (err error) {
	switch op := r.stage.Op; {
	case r.stage.Helper():
	case op.Step != nil:
		r.step, err = query.NewProgram(op.Step, cmp.Or(op.Of, op.Name), op.SkipErrors)
	case op.Script != nil:
		err = r.prepareScript(code)
	case op.Lookup != nil:
		r.lookup, err = lookup.New(r.ctx, op, r.remote, r.secrets, r.health)
	case r.stage.Connector() != nil:
		err = r.prepareConnector(r.stage.Connector())
	}
	return err
}

func (r *Runner) run(job work.Job) (work.Result, error) {
	if r.lookup != nil { // which only waits
		return r.lookup.Run(job), nil
	}
	defer r.daemon.take(r.ctx, r.given.Graph.Deploy.Name)()
	if r.step != nil {
		return r.step.Run(job), nil
	}
	return r.script.Load().Run(r.ctx, job)
}

func (r *Runner) prepareScript(code []byte) error {
	op := r.stage.Op
	if wire.BundleHash(code) != op.Script.Hash {
		return fmt.Errorf("operator %s: the code in the ledger is not the code that was deployed", op.Name)
	}
	config := jsruntime.Config{
		Operator: op.Name, Peer: r.daemon.Mesh.Self().Name,
		Code: code, Params: op.Params, SkipErrors: op.SkipErrors, Timeout: op.Timeout, TZ: r.given.Graph.Topology.TZ,
		Workers: int(r.given.Instance.Workers), Fixed: op.Workers > 0, VirtualStart: r.VirtualStart,
	}
	if r.stage.Kind == plan.Source {
		source, err := r.daemon.Workers.NewSource(r.ctx, config)
		if err == nil {
			r.source = source
		}
		return err
	}
	script, err := r.daemon.Workers.Start(r.ctx, config)
	r.script.Store(script)
	return err
}
