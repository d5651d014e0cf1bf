package harness

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// maxSpan is well within what a Duration holds.
const maxSpan = 100 * 365 * 24 * time.Hour

// usualStart is when a scenario starts that names no time.
var usualStart = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// A timeline is the steps of all inputs, in order of time.
type timeline struct {
	start  time.Time
	events []event
}

// An event is a step at its time. One with neither records nor an end only lets the time pass.
type event struct {
	at      time.Time
	source  string
	records []record.Record
	end     bool

	// Of a script.
	logs    []work.Log
	failure string
}

func (h Harness) newTimeline(ctx context.Context, g *plan.Graph, bundles map[string][]byte, s Scenario) (line timeline, _ error) {
	zone, _ := timestamp.Zone(g.Topology.TZ) // parsing has checked it
	inputs, err := readInputs(g, zone, s.Given)
	if err != nil {
		return line, err
	}
	line.start = startOf(inputs)
	last, given := line.start, make([][]event, len(inputs))
	for n, in := range inputs {
		if given[n], err = in.events(line.start); err != nil {
			return line, err
		}
		last = later(last, given[n][len(given[n])-1].at)
	}
	for n, in := range inputs {
		ticks, err := ticker{h, bundles, zone, line.start, last}.ticks(ctx, in)
		if err != nil {
			return line, err
		}
		line.events = append(append(line.events, ticks...), given[n]...)
	}
	for _, in := range inputs {
		line.events = append(line.events, event{at: last, source: in.stage.Name, end: s.End})
	}
	slices.SortStableFunc(line.events, func(a, b event) int { return a.at.Compare(b.at) })
	return line, nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// startOf returns the earliest time that an input's first times imply.
func startOf(inputs []*input) time.Time {
	var starts []time.Time
	for _, in := range inputs {
		var waited time.Duration
		for _, s := range in.steps {
			if waited = min(waited+s.wait, maxSpan); !s.at.IsZero() {
				starts = append(starts, s.at.Add(-waited))
				break
			}
		}
	}
	if starts == nil {
		return usualStart
	}
	return later(slices.MinFunc(starts, time.Time.Compare), time.UnixMilli(1)) // a record's time of 0 stands for none
}

// events returns at least one event. The last is at the end of the input's last wait.
func (in *input) events(start time.Time) (events []event, _ error) {
	now, name := start, in.stage.Name
	if in.stage.Changes() {
		events = []event{{at: now, source: name}} // the table is whole from the start, if perhaps empty
	}
	for n, s := range in.steps {
		if s.stated && s.at.Before(now) && now.After(start) {
			return nil, &Mistake{name, n + 1, fmt.Sprintf("`time` is when a record arrives, and the steps before have taken until %s; "+
				"for a record that is out of order, put its own time in the field that the topology's `time:` names", now.UTC().Format(time.RFC3339Nano))}
		}
		if now = later(now.Add(s.wait), s.at); now.Sub(start) > maxSpan {
			return nil, &Mistake{name, n + 1, "a test may span 100 years at most"}
		}
		if s.record == nil {
			continue
		}
		if s.record.Time = now.UnixMilli(); !in.stage.Changes() || events[len(events)-1].at.Before(now) {
			events = append(events, event{at: now, source: name})
		}
		events[len(events)-1].records = append(events[len(events)-1].records, *s.record)
	}
	if in.stage.Changes() {
		for n := range events {
			events[n].records = asChange(events[n].records)
		}
	}
	return append(events, event{at: now, source: name, end: in.ends}), nil
}

// asChange returns rows as one change of a table that is read again.
func asChange(rows []record.Record) []record.Record {
	const edition = 1
	for n := range rows {
		rows[n].Meta = record.TableMeta(edition, false)
	}
	return append(rows, record.Whole(edition))
}
