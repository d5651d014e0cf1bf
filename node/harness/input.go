package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/query/eventtime"
	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

const maxSteps = 100_000 // of one input

// An input is an operator whose output the harness makes.
type input struct {
	stage *plan.Stage
	steps []step
	ends  bool
}

// A step is an api.TestStep that has been checked.
type step struct {
	record *record.Record
	at     time.Time // zero if it follows the step before
	stated bool      // at is the step's `time`, and not the record's own
	wait   time.Duration
}

// readInputs returns the tables that are read again, which joins do not wait for once they have been whole; then the other
// operators that are given; and then the sources that are not.
func readInputs(g *plan.Graph, zone *time.Location, given []Given) ([]*input, error) {
	var names []string
	given = slices.Clone(given)
	for _, op := range g.Topology.Operators {
		if op.Of == "" && op.Sink == nil {
			names = append(names, op.Name)
		}
		if len(op.From) == 0 && !slices.ContainsFunc(given, func(g Given) bool { return g.Operator == op.Name }) {
			given = append(given, Given{Operator: op.Name})
		}
	}
	var tables, streams []*input
	for _, one := range given {
		if op := g.Topology.Operator(one.Operator); op != nil && op.Sink != nil {
			return nil, &Mistake{op.Name, 0, fmt.Sprintf("%q is a sink, and emits nothing; give the records of an operator before it", op.Name)}
		} else if !slices.Contains(names, one.Operator) {
			return nil, &Mistake{one.Operator, 0, fmt.Sprintf("there is no operator %q; %s", one.Operator, suggest.Remedy(one.Operator, names))}
		}
		in, err := readInput(g, zone, one)
		if err != nil {
			return nil, err
		}
		if in.stage.Changes() {
			tables = append(tables, in)
		} else {
			streams = append(streams, in)
		}
	}
	return append(tables, streams...), nil
}

func readInput(g *plan.Graph, zone *time.Location, given Given) (*input, error) {
	stage := g.Stage(given.Operator)
	if len(given.Steps) > maxSteps {
		return nil, &Mistake{given.Operator, 0, fmt.Sprintf("%s has %d steps, and the limit is %d", given.Operator, len(given.Steps), maxSteps)}
	}
	in, timeOf := &input{stage: stage, ends: ends(g, stage)}, eventTimes(g, stage)
	for n, written := range given.Steps {
		s, err := readStep(written, stage, zone)
		if written.End && n < len(given.Steps)-1 {
			err = errors.New("nothing can follow the end of an input; move `end` to the last step")
		}
		if err != nil {
			return nil, &Mistake{given.Operator, n + 1, err.Error()}
		}
		if s.record != nil && !s.stated {
			s.at = timeOf(s.record)
		}
		in.steps, in.ends = append(in.steps, s), in.ends || written.End
	}
	return in, nil
}

func readStep(written api.TestStep, stage *plan.Stage, zone *time.Location) (s step, err error) {
	kinds := slices.DeleteFunc([]bool{written.Record != nil, written.Wait != "", written.End}, func(is bool) bool { return !is })
	switch {
	case len(kinds) != 1:
		return s, errors.New("a step has one of `record`, `wait` and `end`")
	case written.Record == nil && (written.Topic != "" || written.Meta != nil || written.Time != ""):
		return s, errors.New("`topic`, `meta` and `time` go with a `record`")
	case written.End:
		return s, nil
	case written.Wait != "":
		ms, ok := timestamp.ParseSpan(written.Wait)
		if s.wait = time.Duration(min(ms, maxSpan.Milliseconds()+1)) * time.Millisecond; !ok {
			return s, fmt.Errorf("cannot wait for %q; write a time with its unit, such as 500ms, 10m or 1d", written.Wait)
		}
		return s, nil
	case written.Time != "":
		ms, err := timestamp.Default(zone).Text(written.Time, timestamp.Unknown, timestamp.Unknown)
		if s.at, s.stated = time.UnixMilli(ms), true; err != nil || ms < 0 {
			return s, fmt.Errorf("%q is no time since 1970; write one such as \"2026-01-01T10:00:00Z\"", written.Time)
		}
	}
	var data bytes.Buffer
	if err := cmp.Or(record.Validate(written.Record), json.Compact(&data, written.Record)); err != nil {
		return s, fmt.Errorf("the record: %w", err)
	}
	s.record = &record.Record{Data: data.Bytes()}
	s.record.Meta, err = metaOf(written, stage)
	return s, err
}

// metaOf returns a step's meta, over what its source always knows.
func metaOf(written api.TestStep, stage *plan.Stage) (string, error) {
	meta, stated := map[string]any{}, map[string]json.RawMessage{}
	if source := stage.Op.Source; source.UsesFiles() {
		meta["path"] = source.Written
	}
	if stage.Each() {
		meta["host"] = peer
	}
	if written.Topic != "" {
		meta["topic"] = written.Topic
	}
	if written.Meta != nil && json.Unmarshal(written.Meta, &stated) != nil {
		return "", errors.New("`meta` must be a mapping, such as {host: web-1}")
	}
	for name, value := range stated {
		meta[name] = value
	}
	if len(meta) == 0 {
		return "", nil
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(meta)
	return strings.TrimSpace(text.String()), err
}

// eventTimes returns what finds the event time in a stage's records, by its own `time:` or by one further on. It
// gives zero for a record that has none. A live source does not believe times that are ahead of its clock, so the
// clock must keep up with them.
func eventTimes(g *plan.Graph, stage *plan.Stage) func(*record.Record) time.Time {
	var rules []*eventtime.Rule
	for _, op := range g.Topology.Operators {
		if op.Time != nil && slices.Contains(g.Topology.Upstream(op), stage.Op) {
			if rule, err := eventtime.NewRule(g.TimeSetting(g.Stage(op.Name))); err == nil {
				rules = append(rules, rule)
			}
		}
	}
	clock := &wire.Clock{}
	return func(r *record.Record) time.Time {
		for _, rule := range rules {
			if ms, err := rule.Read(clock, r, usualStart.UnixMilli()); err == nil && stage.Live() {
				return time.UnixMilli(ms)
			}
		}
		return time.Time{}
	}
}
