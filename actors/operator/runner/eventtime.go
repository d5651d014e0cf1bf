package runner

// What a source does for the event time of its records.

import (
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/query/eventtime"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// needsYears reports whether some operator reads times that have no year.
func needsYears(g *plan.Graph) bool {
	return slices.ContainsFunc(g.Stages, func(s *plan.Stage) bool {
		if s.Op.Time == nil {
			return false
		}
		rule, err := eventtime.NewRule(g.TimeSetting(s))
		return err == nil && rule.Yearless()
	})
}

// addModified says in each record's meta when its file was modified, if its year depends on that.
func (r *Runner) addModified(chunk work.Chunk) {
	if r.needsYears && chunk.Modified != 0 {
		addToMeta(chunk.Records, `{"`+eventtime.ModifiedField+`":`+strconv.FormatInt(chunk.Modified, 10)+"}")
	}
}

// forecast reads the times of a finite file from a checkpoint on. If the source is going to
// fail there is none, since a fix may bring to light times that the scan could not read.
func (r *Runner) forecast(checkpoint []byte, clock *wire.Clock) *eventtime.Forecast {
	op := r.stage.Op
	rule, err := eventtime.NewRule(r.given.Graph.TimeSetting(r.stage))
	if err != nil {
		return nil
	}
	source, err := r.definition.NewSource(r.env())
	if err != nil {
		return nil
	}
	defer source.Close()
	narrow(source, r.stage.TimeFields())
	f := eventtime.NewForecast()
	for _, err = source.Open(checkpoint); err == nil && r.ctx.Err() == nil; {
		var chunk work.Chunk
		chunk, err = source.Read(r.ctx, maxChunk)
		r.addModified(chunk)
		for i := range chunk.Records {
			next := &chunk.Records[i]
			if next.Port != "" {
				f.Skip()
			} else if t, unread := rule.Read(clock, next, next.Time); unread == nil {
				f.Add(t)
			} else if f.Skip(); !op.SkipErrors {
				return nil
			}
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil
	}
	f.Seal()
	return f
}
