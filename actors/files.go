package actors

import (
	"errors"

	"github.com/wlsp2p/wlsp2p/internal/connector"
	"github.com/wlsp2p/wlsp2p/internal/connector/file"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func (r *runner) prepareFile(spec *topology.Connector, deployedHere bool) error {
	at, err := file.Locate(spec, deployedHere, r.system.config.Mesh.Self().Files)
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
	for { // NewSink has waited a while each time
		if r.sink, err = file.NewSink(r.ctx, spec, at); !errors.Is(err, file.ErrLocked) || r.ctx.Err() != nil {
			return err
		}
		r.system.tell(r.actor, instance.Waiting{Reason: err.Error()})
	}
}

func (r *runner) write(records []record.Record) (instance.Wrote, error) {
	checkpoint, logs, err := r.sink.Write(records)
	return instance.Wrote{Checkpoint: checkpoint, Logs: logs}, err
}

func (r *runner) finish(checkpoint []byte) error {
	if sink, ok := r.sink.(connector.Finisher); ok {
		return sink.Finish(checkpoint)
	}
	return nil
}
