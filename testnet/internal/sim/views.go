package sim

// Under Options.Views each sink has a view that keeps every record, and so must end up with what the sink has.

import (
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// watch reads the rows of a view that has just made its last commit, and files them under its stage.
func (o *operator) watch(i *instance.Instance, now time.Time) {
	if o.stage.Kind != plan.View || o.commit == nil || !o.commit.Changes[0].Unit.Ended || o.watched == o.commit {
		return
	}
	o.watched = o.commit
	for _, m := range i.Step(now, o.self, &wire.Tap{Restarts: uint32(o.commit.Number)}).Mail {
		if sample, ok := m.Body.(*wire.Sample); ok {
			rows, _ := sample.Records.Unpack()
			f := &file{}
			for _, row := range rows {
				f.lines = append(f.lines, row.Data)
			}
			o.files[o.stage.Name] = f
		}
	}
}
