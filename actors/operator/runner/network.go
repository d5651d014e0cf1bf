package runner

import (
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
)

func (r *Runner) reportHealth(detail string, err error) {
	health := instance.Health{Detail: r.secrets.Redact(detail)}
	if err != nil {
		health.Problem = r.secrets.Redact(err.Error())
	}
	r.tell(health)
}

func (r *Runner) send(t instance.Write) instance.Wrote {
	w := r.batcher.Write(r.ctx, t.Records, t.Places)
	if w.Failure != "" {
		w.Failure = r.blame(w.Failure)
	}
	for i := range w.Refused {
		w.Refused[i].Cause = r.secrets.Redact(w.Refused[i].Cause)
	}
	r.redact(w.Logs)
	return instance.Wrote(w)
}

func (r *Runner) redact(logs []work.Log) {
	for i := range logs {
		logs[i].Text = r.secrets.Redact(logs[i].Text)
	}
}
