package runner

import (
	"cmp"
	"errors"
	"slices"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/file"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func (r *Runner) prepareFile(spec *topology.Connector, deployedHere bool) error {
	at, err := file.Locate(spec, deployedHere, r.daemon.Mesh.Self().Files)
	if err != nil {
		return err
	}
	if spec.Follow {
		r.source = file.NewFollower(spec, at, r.stage.Op.SkipErrors, r.health)
		return nil
	}
	if r.stage.Kind == plan.Source {
		r.source, err = file.NewSource(spec, at, r.stage.Op.SkipErrors)
		return err
	}
	return r.prepareFileSink(file.SinkConfig{
		Spec: spec, At: at, Health: r.health, Others: r.otherFiles(deployedHere),
		// With a live source anywhere in the topology, no end may come at which to replace the file.
		SetAside: spec.SetAside || slices.ContainsFunc(r.given.Graph.Stages, (*plan.Stage).Live),
	})
}

func (r *Runner) prepareFileSink(config file.SinkConfig) (err error) {
	for { // NewSink has waited a while each time
		if r.sink, err = file.NewSink(r.ctx, config); !errors.Is(err, file.ErrLocked) || r.ctx.Err() != nil {
			break
		}
		r.tell(instance.Waiting{Reason: err.Error()})
	}
	// A later instance may go on with a draft, but no later daemon will.
	if sink, ok := r.sink.(interface{ Abandon() }); ok && r.daemon.Scratch {
		r.daemon.background(func() {
			<-r.daemon.ctx.Done()
			r.tasks.Lock()
			defer r.tasks.Unlock()
			sink.Abandon()
		})
	}
	return err
}

// otherFiles returns the file connectors of the other operators, with their paths on this machine.
func (r *Runner) otherFiles(deployedHere bool) (others []*topology.Connector) {
	for _, op := range r.given.Graph.Topology.Operators {
		spec := cmp.Or(op.Source, op.Sink)
		if op.Name == r.stage.Op.Name || spec == nil || spec.Type != topology.TypeFile {
			continue
		}
		if at, err := file.Locate(spec, deployedHere, r.daemon.Mesh.Self().Files); err == nil {
			other := *spec
			other.Path = at.String()
			others = append(others, &other)
		}
	}
	return others
}

// write returns an instance.Wrote, or an instance.Opened if the sink has written
// nothing because it needs a commit first.
func (r *Runner) write(records []record.Record) (any, error) {
	var wrote instance.Wrote
	if r.stage.Op.SkipErrors {
		records, wrote = r.passOverUnfit(records)
	}
	checkpoint, logs, err := r.sink.Write(records)
	if errors.Is(err, file.ErrCommitFirst) {
		return instance.Opened{Checkpoint: checkpoint}, nil
	}
	wrote.Checkpoint, wrote.Logs = checkpoint, append(wrote.Logs, logs...)
	return wrote, err
}

// passOverUnfit returns the records that the sink's format can hold, and says which it cannot.
func (r *Runner) passOverUnfit(records []record.Record) (fit []record.Record, wrote instance.Wrote) {
	if sink, ok := r.sink.(interface {
		Refusals([]record.Record) []work.Refusal
	}); ok {
		wrote.Refused = sink.Refusals(records)
	}
	if len(wrote.Refused) == 0 {
		return records, wrote
	}
	next := 0
	for _, refusal := range wrote.Refused {
		fit, next = append(fit, records[next:refusal.Record]...), refusal.Record+1
		wrote.Logs = append(wrote.Logs, work.Log{Level: "warn", Text: "skipped: " + refusal.Cause})
	}
	return append(fit, records[next:]...), wrote
}

func (r *Runner) finish(checkpoint []byte) error {
	if sink, ok := r.sink.(connector.Finisher); ok {
		return sink.Finish(checkpoint)
	}
	return nil
}
