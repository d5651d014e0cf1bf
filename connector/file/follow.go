package file

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/format"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const (
	maxFollowed = 1000 // files that match at once; each is in every checkpoint
	maxOpen     = 64

	// Polling works on every file system, and a restart needs a scan anyway.
	scanEvery = 100 * time.Millisecond
	// patience is the scans after which a rotated or missing file is given up on.
	patience = 50
)

// A follower works in rounds: a scan says where each trail is and how long, and
// then each is read that far. Nothing relies on scans being frequent, so what
// happened while the daemon was down is handled like what happened just now.
type follower struct {
	reading
	spec    *topology.Connector
	pattern pattern
	health  *connector.Health

	state    followCheckpoint
	due      []*trail // what is left of this round
	open     []*trail // the least recently read first
	nextScan time.Time
	problem  error // the first of this round that may pass
	logs     []work.Log
}

// newFollower returns a source that reads the file at a location, or those that
// match it, as they grow, appear and are rotated. It never ends.
func newFollower(spec *topology.Connector, at Location, how reading, health *connector.Health) connector.Source {
	return &follower{spec: spec, pattern: patternOf(spec, at), reading: how, health: health}
}

func (f *follower) Open(checkpoint []byte) ([]byte, error) {
	if len(checkpoint) == 0 {
		f.state = followCheckpoint{Version: checkpointVersion, Format: f.spec.Format, Encoding: f.spec.Encoding}
		if err := f.noteHistory(); err != nil {
			return nil, err
		}
		if err := f.passOld(); err != nil {
			return nil, err
		}
	} else if err := f.resume(checkpoint); err != nil {
		return nil, fmt.Errorf("cannot follow %s: %w", f.pattern, err)
	}
	return json.Marshal(f.state)
}

// resume lets an encoding be named late, since that is the remedy for a line that is not UTF-8.
func (f *follower) resume(checkpoint []byte) error {
	if err := decodeCheckpoint(checkpoint, &f.state); err != nil {
		return err
	}
	if f.state.Encoding == "" && f.spec.Encoding != "" {
		f.state.Encoding = f.spec.Encoding
		for _, t := range f.state.Trails {
			t.Recode = true
		}
	}
	if f.state.Format != f.spec.Format || f.state.Encoding != f.spec.Encoding {
		return errOtherFormat
	}
	return nil
}

func (f *follower) Read(ctx context.Context, limit int) (work.Chunk, error) {
	for {
		if len(f.due) == 0 {
			select {
			case <-ctx.Done():
				return work.Chunk{}, ctx.Err()
			case <-time.After(time.Until(f.nextScan)):
			}
			began := time.Now()
			if err := f.scan(); err != nil {
				return work.Chunk{}, err
			}
			// A large folder is scanned less often.
			f.nextScan = began.Add(min(max(10*time.Since(began), scanEvery), 10*scanEvery))
		}
		if chunk, err := f.next(limit); err != nil || chunk.Checkpoint != nil {
			return chunk, err
		}
	}
}

// next returns the next chunk of this round, or a zero one at its end.
func (f *follower) next(limit int) (chunk work.Chunk, err error) {
	for len(f.due) > 0 && len(chunk.Records) == 0 {
		t := f.due[0]
		if chunk, err = f.read(t, limit); err != nil {
			if chunk, err = f.pause(t, err); err != nil {
				return work.Chunk{}, err
			}
			f.due = f.due[1:]
		}
	}
	f.report()
	if chunk.Logs, f.logs = append(f.logs, chunk.Logs...), nil; len(chunk.Records)+len(chunk.Logs) > 0 {
		chunk.Checkpoint, err = json.Marshal(f.state)
		return chunk, err
	}
	return work.Chunk{}, nil
}

func (f *follower) read(t *trail, limit int) (work.Chunk, error) {
	if err := f.hold(t); err != nil {
		return work.Chunk{}, err
	}
	if t.reader == nil {
		if err := t.begin(f.pattern.specOf(f.spec, t.Path), f.skipErrors); err != nil {
			return work.Chunk{}, err
		}
	}
	t.reader.Name = f.pattern.shown(t.Name)
	t.waiting = false
	chunk, err := t.reader.Read(limit)
	if err != nil {
		return work.Chunk{}, err
	}
	if t.Position.Records == 0 {
		f.checkHeader(t, t.reader.Position().Header())
	}
	t.Position, chunk.Done = t.reader.Position(), 0 // there is no total for it to be a part of
	return chunk, nil
}

// checkHeader looks out for a writer that does not know of rotation, and so
// begins a new file with a row of data.
func (f *follower) checkHeader(t *trail, header []string) {
	for _, before := range slices.Backward(f.state.Trails) {
		if before.Path != t.Path || before.Position.Records == 0 {
			continue
		}
		if !slices.Equal(before.Position.Header(), header) {
			f.warnf("the header of %s is now `%s`; if that is a row of data, have the writer repeat the header, or write none and set `header: false` and `columns:`",
				f.pattern.shown(t.Name), record.Excerpt([]byte(strings.Join(header, ", "))))
		}
		return
	}
}

// hold has t's file open. It closes another to make room, if it can one that
// still has a name to be opened by.
func (f *follower) hold(t *trail) (err error) {
	f.open = slices.DeleteFunc(f.open, func(other *trail) bool { return other == t || other.file == nil })
	if t.file == nil {
		if t.file, err = f.openEntry(t.Name, t.ID); err != nil {
			return err
		}
	}
	if f.open = append(f.open, t); len(f.open) > maxOpen {
		f.open[max(slices.IndexFunc(f.open[:maxOpen], func(t *trail) bool { return t.missed == 0 }), 0)].close()
	}
	return nil
}

// openEntry opens a file that a scan found, or returns errMoved.
func (f *follower) openEntry(name string, id fileID) (*os.File, error) {
	at := f.pattern.locate(name)
	file, err := at.open(os.O_RDONLY)
	if isAbsent(err) || errors.Is(err, errNotRegular) {
		return nil, errMoved
	} else if err != nil {
		return nil, &fs.PathError{Op: "open", Path: at.String(), Err: err}
	}
	if now, err := identifyOpen(file); err != nil || now != id {
		return nil, errors.Join(cmp.Or(err, errMoved), file.Close())
	}
	return file, nil
}

// pause notes why reading t has stopped, and returns the reason if it is final.
// The chunk stands for the rest of t, if that is given up on.
func (f *follower) pause(t *trail, err error) (work.Chunk, error) {
	if errors.Is(err, errIdle) {
		t.Unread = t.waiting
		return work.Chunk{}, nil
	}
	t.close()
	name := f.pattern.locate(t.Name)
	_, system := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, io.EOF):
		t.Unread, t.Ended = false, true
	case errors.Is(err, errMoved): // the next scan will see how
	case system:
		f.problem = cmp.Or(f.problem, fmt.Errorf("cannot read %s: %w", name, cause(err)))
	case errors.Is(err, format.ErrCutShort) && t.quiet < patience: // it may be on its way here
		t.Unread = false
	case errors.Is(err, format.ErrCutShort):
		f.warnf("cannot read all of %s: %v", name, err)
		t.Unread, t.Ended = false, true
	case errors.Is(err, format.ErrDamaged) && f.skipErrors:
		t.Unread, t.Ended = false, true
		return f.lost(t, fmt.Sprintf("what follows line %d of %s: %v", t.Position.Lines, name, err)), nil
	case errors.Is(err, format.ErrDamaged):
		return work.Chunk{}, fmt.Errorf("cannot read %s: %w (`on_error: skip` on the source would pass over the rest of it)", name, err)
	case f.skipErrors: // such as a bad header: the file waits for a remedy, and the others go on
		f.problem = cmp.Or(f.problem, err)
	default:
		return work.Chunk{}, err
	}
	return work.Chunk{}, nil
}

// lost returns the chunk that stands for text of which nothing can be had.
func (f *follower) lost(t *trail, reason string) work.Chunk {
	return work.Chunk{
		Records: []record.Record{{
			Data: record.Skipped(reason, []byte(`""`)), Time: time.Now().UnixMilli(),
			Port: record.ErrorsPort, Meta: connector.Meta("path", f.pattern.shown(t.Path)),
		}},
		Unread: []work.Unread{{Cut: true}},
		Logs:   []work.Log{{Level: "warn", Text: "skipped: " + reason}},
	}
}

func (f *follower) report() {
	switch {
	case f.problem != nil:
		f.health.Trouble(f.problem)
	case !slices.ContainsFunc(f.state.Trails, func(t *trail) bool { return t.missed < patience }):
		f.health.Trouble(fmt.Errorf("waiting for %s to exist", f.pattern))
	case len(f.due) == 0: // or a problem may be still to come
		f.health.OK("")
	}
}

func (f *follower) warnf(format string, args ...any) {
	f.logs = append(f.logs, work.Log{Level: "warn", Text: fmt.Sprintf(format, args...)})
}

func (f *follower) Close() error {
	for _, t := range f.open {
		t.close()
	}
	return nil
}
