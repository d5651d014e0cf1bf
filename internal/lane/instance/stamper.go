package instance

import (
	"fmt"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/eventtime"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A stamper gives records the event time that their operator's `time:` names.
type stamper struct {
	*holder
	rule *eventtime.Rule
}

func newStamper(h *holder) stamper {
	if h.stage.Op.Time == nil {
		return stamper{holder: h}
	}
	rule, err := eventtime.NewRule(h.place.TimeSetting(h.stage))
	if err != nil {
		h.fail(fmt.Sprintf("operator %s: %v", h.stage.Op.Name, err))
	}
	return stamper{h, rule}
}

// stamp gives r its time, which is late if it is behind a watermark. A side output has a
// shape of its own, and keeps its time. It reports whether r has been given one.
func (s stamper) stamp(c *wire.Clock, r *record.Record, arrival, watermark int64, counts *wire.Counts) (bool, error) {
	if r.Port != "" {
		if r.Time < watermark {
			r.FallBehind(watermark)
		}
		return false, nil
	}
	t, err := s.rule.Read(c, r, arrival)
	if err == nil && eventtime.Stamp(r, t, watermark) {
		counts.Late++
	}
	return err == nil, err
}

// refuse follows `on_error` for the nth record of the operator, whose time cannot be read. It
// returns its reject if those are kept, and false if the instance has failed.
func (s stamper) refuse(r *record.Record, n uint64, err error) (refused *wire.Reject, ok bool) {
	op := s.stage.Op
	what := fmt.Sprintf("operator %s: record %d: %v (on record %s)", op.Name, n, err, record.Excerpt(r.Data))
	if op.KeepErrors {
		refused = s.reject(work.Call{Record: *r, Input: op.Name}, err.Error())
	} else if !op.SkipErrors {
		s.failOn(r.Data, what+"; `on_error: skip` would pass over it")
		return nil, false
	}
	s.log([]work.Log{{Level: "warn", Text: "skipped: " + what}})
	r.Data, r.Port = record.Skipped(what, r.Data), record.ErrorsPort
	return refused, true
}
