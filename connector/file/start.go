package file

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/format"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/eventtime"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// What a source leaves out because of `start:`.

const (
	startBeginning = "beginning"
	startEnd       = "end"
)

// startOf returns the time that a source starts at, in Unix milliseconds. The end is the greatest, and the beginning 0.
func startOf(spec *topology.Connector, zone *time.Location) (int64, error) {
	switch spec.Start {
	case "":
		return 0, nil
	case startEnd:
		return math.MaxInt64, nil
	}
	return timestamp.Default(zone).Parse(record.AppendQuoted(nil, []byte(spec.Start)), 0, timestamp.Unknown)
}

// isBefore reports whether a file was last modified, in Unix nanoseconds, before a start.
func isBefore(modified, start int64) bool { return start != 0 && modified/1e6 < start }

// passOld puts the trails of the files that are older than the start at their last whole line.
func (f *follower) passOld() error {
	if f.start == 0 {
		return nil
	}
	if err := f.scan(); err != nil {
		return err
	}
	for _, t := range f.state.Trails {
		if !isBefore(t.Modified, f.start) {
			continue
		}
		err := f.pass(t)
		if t.close(); err != nil && !errors.Is(err, errIdle) && !errors.Is(err, errMoved) && !errors.Is(err, format.ErrCutShort) {
			return fmt.Errorf("cannot find the end of %s: %w", f.pattern.locate(t.Name), cause(err))
		}
	}
	return nil
}

func (f *follower) pass(t *trail) error {
	if err := f.hold(t); err != nil {
		return err
	}
	if err := t.begin(f.pattern.specOf(f.spec, t.Path), true); err != nil {
		return err
	}
	if f.spec.Format == topology.FormatCSV { // its first row settles the columns
		if _, err := t.reader.Read(1); err != nil {
			return err
		}
		t.Position = t.reader.Position()
	}
	text, _, err := textAt(whole(t), f.spec.Encoding, t.Position.Offset)
	if err == nil {
		t.Position, err = t.Position.Pass(text)
	}
	return err
}

// A laterSource leaves out the records whose event time is before a start. Those whose time cannot
// be read stay, for `on_error` to deal with.
type laterSource struct {
	connector.Source
	rule  *eventtime.Rule
	start int64
}

func (s laterSource) Read(ctx context.Context, limit int) (work.Chunk, error) {
	for {
		chunk, err := s.Source.Read(ctx, limit)
		written := chunk.Modified
		if written == 0 {
			written = time.Now().UnixMilli()
		}
		chunk.Records = slices.DeleteFunc(chunk.Records, func(r record.Record) bool {
			t, unread := s.rule.Read(&wire.Clock{}, &r, written)
			return r.Port == "" && unread == nil && t < s.start
		})
		if err != nil || len(chunk.Records) > 0 {
			return chunk, err
		}
	}
}
