package runner

import (
	"errors"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// abandonAtExit has a scratch daemon delete the sink's draft when it ends. A later instance may go
// on with a draft, but no later daemon will.
func (r *Runner) abandonAtExit() {
	if sink, ok := r.sink.(interface{ Abandon() }); ok && r.daemon.Scratch {
		r.daemon.background(func() {
			<-r.daemon.ctx.Done()
			r.tasks.Lock()
			defer r.tasks.Unlock()
			sink.Abandon()
		})
	}
}

// write returns an instance.Wrote, or an instance.Opened if the sink has written
// nothing because it needs a commit first.
func (r *Runner) write(records []record.Record) (any, error) {
	var wrote instance.Wrote
	if r.stage.Op.SkipErrors {
		records, wrote = r.passOverUnfit(records)
	}
	checkpoint, logs, err := r.sink.Write(records)
	if errors.Is(err, connector.ErrCommitFirst) {
		return instance.Opened{Checkpoint: checkpoint}, nil
	}
	wrote.Checkpoint, wrote.Logs = checkpoint, append(wrote.Logs, logs...)
	if roller, ok := r.sink.(connector.Roller); ok {
		wrote.Progress = roller.Progress()
	}
	return wrote, err
}

func (r *Runner) roll(all bool) (instance.Rolled, error) {
	roller, ok := r.sink.(connector.Roller)
	if !ok {
		return instance.Rolled{}, errors.New("it was deployed as a sink that rolls files, and is none; deploy it again")
	}
	err := roller.Roll(all)
	return instance.Rolled(roller.Progress()), err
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
