package harness

// The sources that need nothing but a clock make their own records, unless they are given others.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/jsruntime"
)

// maxTicks bounds the records of a timer, and the turns of a script.
const maxTicks = 100_000

// A ticker makes such records, from one time up to and with another.
type ticker struct {
	Harness
	bundles  map[string][]byte
	zone     *time.Location
	from, to time.Time
}

// ticks returns the events of an input, if it makes its own. A script does so only if it is given a wait,
// since many invent their records at random, or as fast as they can.
func (t ticker) ticks(ctx context.Context, in *input) ([]event, error) {
	switch {
	case in.stage.Kind != plan.Source, slices.ContainsFunc(in.steps, func(s step) bool { return s.record != nil }):
	case in.stage.Connector() != nil:
		return t.ofConnector(in.stage)
	case in.stage.Script() != nil && slices.ContainsFunc(in.steps, func(s step) bool { return s.wait > 0 }):
		return t.ofScript(ctx, in.stage)
	}
	return nil, nil
}

func tooMany(stage *plan.Stage) error {
	return fmt.Errorf("%w: %s would tick more than %d times; wait less, or give its records", ErrLimit, stage.Name, maxTicks)
}

func (t ticker) ofConnector(stage *plan.Stage) (events []event, _ error) {
	definition, err := t.Connectors.For(stage.Op)
	if err != nil || definition.Ticks == nil {
		return nil, err
	}
	ticks, err := definition.Ticks(stage.Connector(), t.zone, t.from)
	if err != nil {
		return nil, &Mistake{stage.Name, 0, fmt.Sprintf("%s cannot tick: %v", stage.Name, err)}
	}
	for r := range ticks {
		if r.Time > t.to.UnixMilli() {
			break
		} else if len(events) == maxTicks {
			return nil, tooMany(stage)
		}
		events = append(events, event{at: time.UnixMilli(r.Time), source: stage.Name, records: []record.Record{r}})
	}
	return events, nil
}

// ofScript runs a script ahead of the rest, which it may, since it has no input.
func (t ticker) ofScript(ctx context.Context, stage *plan.Stage) (events []event, _ error) {
	op, now := stage.Op, t.from
	source, err := t.Workers.NewSource(ctx, jsruntime.Config{
		Operator: op.Name, Peer: peer, Code: t.bundles[op.Script.Hash], Params: op.Params,
		SkipErrors: op.SkipErrors, Timeout: op.Timeout, TZ: t.zone.String(), VirtualStart: now.UnixMilli(),
	})
	if err == nil {
		defer source.Close()
		_, err = source.Open(nil)
	}
	for size := 0; err == nil; {
		chunk, failure := source.Read(ctx, 1)
		for _, r := range chunk.Records {
			if now = time.UnixMilli(r.Time); now.After(t.to) {
				return events, nil
			} else if size += r.Size(); len(events) >= 2*maxTicks || size > t.Memory {
				return nil, tooMany(stage)
			}
			if r.Port != jsruntime.WakePort {
				events = append(events, event{at: now, source: op.Name, records: []record.Record{r}})
			}
		}
		events, err = append(events, event{at: now, source: op.Name, logs: chunk.Logs}), failure
	}
	if errors.Is(err, io.EOF) {
		return append(events, event{at: now, source: op.Name, end: true}), nil
	}
	return append(events, event{at: now, source: op.Name, failure: err.Error()}), context.Cause(ctx)
}
