package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/wlsp2p/wlsp2p/internal/connector"
	"github.com/wlsp2p/wlsp2p/internal/connector/file"
	"github.com/wlsp2p/wlsp2p/internal/connector/stdio"
	"github.com/wlsp2p/wlsp2p/internal/keeper"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/supervise"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/jsruntime"
)

// maxChunk is the most records that a source is asked for at once.
const maxChunk = 4096

// A runner carries out an instance's tasks, each in a goroutine, and owns the
// script or connector that they use.
type runner struct {
	system *System
	given  supervise.Start
	stage  *plan.Stage
	actor  string

	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.RWMutex // held to read by each task

	// Set by Prepare, which ends before any other task starts.
	pool   atomic.Pointer[jsruntime.Pool]
	step   *query.Program
	source connector.Source
	sink   connector.Sink
	pace   *rate.Limiter
}

func newRunner(s *System, start supervise.Start) *runner {
	r := &runner{
		system: s, given: start, stage: start.Graph.Stage(start.Instance.Stage),
		actor: wire.InstanceActor(start.Graph.Deploy.Incarnation, start.Instance.Id),
	}
	r.ctx, r.stop = context.WithCancel(s.ctx)
	s.background(func() {
		<-r.ctx.Done()
		r.close()
	})
	return r
}

func (r *runner) close() {
	r.tasks.Lock()
	defer r.tasks.Unlock()
	var err error
	switch pool := r.pool.Load(); {
	case pool != nil:
		pool.Close()
	case r.source != nil:
		err = r.source.Close()
	case r.sink != nil:
		err = r.sink.Close()
	}
	if err != nil {
		log.Warnw("cannot close a connector", "operator", r.stage.Name, "err", err)
	}
}

func (r *runner) workers() int {
	if pool := r.pool.Load(); pool != nil {
		return pool.Workers()
	}
	return int(min(r.given.Instance.Workers, 1))
}

func (r *runner) start(task instance.Task) {
	go func() {
		r.tasks.RLock()
		defer r.tasks.RUnlock()
		if r.ctx.Err() != nil {
			return
		}
		outcome, err := r.perform(task)
		if err != nil && r.stage.Connector() != nil {
			err = fmt.Errorf("operator %s: %w", r.stage.Name, err) // a script's errors say so already
		}
		if err != nil {
			outcome = instance.Failed{Reason: err.Error()}
		}
		if r.ctx.Err() == nil {
			r.system.tell(r.actor, outcome)
		}
	}()
}

func (r *runner) perform(task instance.Task) (any, error) {
	switch t := task.(type) {
	case instance.Prepare:
		if step := r.stage.Step(); step != nil {
			var err error
			r.step, err = query.NewProgram(step, cmp.Or(r.stage.Op.Of, r.stage.Name), r.stage.Op.SkipErrors)
			return instance.Prepared{}, err
		}
		if r.stage.Script() != nil {
			return instance.Prepared{}, r.prepareScript(t.Code)
		}
		return instance.Prepared{}, r.prepareConnector()
	case instance.Open:
		var end interface{ Open([]byte) ([]byte, error) } = r.sink
		if r.source != nil {
			end = r.source
		}
		checkpoint, err := end.Open(t.Checkpoint)
		return instance.Opened{Checkpoint: checkpoint}, err
	case instance.Read:
		return r.read()
	case instance.Write:
		checkpoint, logs, err := r.sink.Write(t.Records)
		return instance.Wrote{Checkpoint: checkpoint, Logs: logs}, err
	case instance.Run:
		began := time.Now()
		result, err := r.run(t.Job)
		return instance.Ran{ID: t.ID, Result: result, Took: time.Since(began)}, err
	}
	return nil, fmt.Errorf("unknown task %T", task)
}

func (r *runner) run(job work.Job) (work.Result, error) {
	if r.step != nil {
		return r.step.Run(job), nil
	}
	return r.pool.Load().Run(r.ctx, job)
}

func (r *runner) prepareScript(code []byte) error {
	op := r.stage.Op
	if keeper.Hash(code) != op.Script.Hash {
		return fmt.Errorf("operator %s: the code in the ledger is not the code that was deployed", op.Name)
	}
	config := jsruntime.Config{
		Command: r.system.config.Worker, Operator: op.Name, Peer: r.system.config.Mesh.Self().Name,
		Code: code, Params: op.Params, SkipErrors: op.SkipErrors, Timeout: op.Timeout,
		Workers: int(r.given.Instance.Workers), Fixed: op.Workers > 0, Node: r.system.config.Node,
	}
	if r.stage.Kind == plan.Source {
		source, err := jsruntime.NewSource(r.ctx, config)
		if err == nil {
			r.source = source
		}
		return err
	}
	pool, err := jsruntime.Start(r.ctx, config)
	r.pool.Store(pool)
	return err
}

func (r *runner) prepareConnector() (err error) {
	spec, config := r.stage.Connector(), r.system.config
	if spec == nil {
		return nil
	}
	if spec.Rate > 0 {
		// The bucket holds enough to make up for a hiccup.
		r.pace = rate.NewLimiter(rate.Limit(spec.Rate), int(min(spec.Rate/10, 1e9))+1)
	}
	deployedHere := r.given.Graph.Deploy.Deployer == r.system.self
	var caller io.Writer
	if deployedHere && config.Caller != nil {
		caller = config.Caller(r.given.Graph.Deploy.Name)
	}
	switch {
	case spec.Type == topology.TypeFile:
		return r.prepareFile(spec, deployedHere)
	case spec.Type == topology.TypeStdout && caller != nil:
		r.sink = stdio.NewSink(spec, caller)
	case !deployedHere || config.Stdin == nil:
		return fmt.Errorf("%s works only under `wlsp2p run`", spec.Type)
	case spec.Type == topology.TypeStdin:
		r.source = stdio.NewSource(spec, config.Stdin, r.stage.Op.SkipErrors)
	default:
		r.sink = stdio.NewSink(spec, config.Stdout)
	}
	return nil
}

func (r *runner) prepareFile(spec *topology.Connector, deployedHere bool) error {
	at, err := file.Locate(spec, deployedHere, r.system.config.Mesh.Self().Files)
	if err != nil {
		return err
	}
	if r.stage.Kind == plan.Source {
		r.source, err = file.NewSource(spec, at, r.stage.Op.SkipErrors)
		return err
	}
	for { // NewSink has waited a while each time
		if r.sink, err = file.NewSink(r.ctx, spec, at); !errors.Is(err, file.ErrLocked) || r.ctx.Err() != nil {
			return err
		}
		r.system.tell(r.actor, instance.Waiting{Reason: err.Error()})
	}
}

func (r *runner) read() (any, error) {
	limit := maxChunk
	if r.pace != nil {
		limit = int(min(float64(r.pace.Limit())/200, maxChunk-1)) + 1 // five milliseconds' worth
	}
	chunk, err := r.source.Read(r.ctx, limit)
	if errors.Is(err, io.EOF) {
		return instance.Exhausted{}, nil
	}
	if err == nil && r.pace != nil {
		err = r.pace.WaitN(r.ctx, min(len(chunk.Records), r.pace.Burst()))
		now := time.Now().UnixMilli()
		for i := range chunk.Records {
			chunk.Records[i].Time = now
		}
	}
	return chunk, err
}
