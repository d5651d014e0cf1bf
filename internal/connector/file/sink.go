package file

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/connector"
	"github.com/wlsp2p/wlsp2p/internal/connector/format"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// ErrLocked says that another sink is writing the file.
var ErrLocked = errors.New("another sink is writing it")

const (
	lockWait  = 3 * time.Second // enough for an instance that is closing
	lockRetry = 20 * time.Millisecond
)

// storage is an *os.File, or in tests one that fills up and crashes.
type storage interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Stat() (fs.FileInfo, error)
	Truncate(size int64) error
	Sync() error
}

type sink struct {
	spec  *topology.Connector
	at    Location
	file  storage
	state sinkCheckpoint
	text  []byte // reused between writes

	packer format.Packer
	ending []byte // what follows state.Length, to make the file whole
}

// NewSink creates the file at a location, and its folders, and locks it. What
// the file holds is left alone until Open.
func NewSink(ctx context.Context, spec *topology.Connector, at Location) (connector.Sink, error) {
	if spec.Discards() {
		return discard{}, nil
	}
	f, err := at.open(os.O_RDWR | os.O_CREATE)
	switch {
	case errors.Is(err, errNotRegular):
		return nil, fmt.Errorf("cannot write %s: %w; name a file, or write a stream with `type: stdout`", at, err)
	case err != nil:
		return nil, fmt.Errorf("cannot write %s: %w; check `path:` and the folder's permissions", at, err)
	}
	if err := lock(ctx, f); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot write %s: %w", at, err), f.Close())
	}
	return &sink{spec: spec, at: at, file: f}, nil
}

func lock(ctx context.Context, f *os.File) error {
	for giveUp := time.After(lockWait); ; {
		if locked, err := tryLock(f); locked || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ErrLocked, ctx.Err())
		case <-giveUp:
			return fmt.Errorf("%w; stop that topology, or write to another file", ErrLocked)
		case <-time.After(lockRetry):
		}
	}
}

func (s *sink) Open(checkpoint []byte) ([]byte, error) {
	if err := s.load(checkpoint); err != nil {
		return nil, s.failure(err)
	}
	s.ending = []byte(format.Ending(s.spec))
	if s.state.Gzip { // even an empty one, since an empty file is not gzip
		s.ending = bytes.Clone(s.packer.Pack(s.ending))
	}
	// The ending is written before the rest is cut, so that a crash here
	// cannot leave an array that is being appended to without one.
	saved, _, err := s.write(nil)
	if err != nil {
		return nil, err
	}
	if err := s.cut(); err != nil {
		return nil, s.failure(err)
	}
	return saved, nil
}

// load sets s.state to what is to be kept of the file.
func (s *sink) load(checkpoint []byte) error {
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	s.state = sinkCheckpoint{Version: checkpointVersion, Format: s.spec.Format}
	if len(checkpoint) == 0 {
		if !s.spec.Append {
			s.state.Gzip = s.spec.Gzipped()
			return nil
		}
		if s.state.Output, s.state.Length, err = format.Continue(s.spec, io.NewSectionReader(s.file, 0, info.Size())); err != nil {
			return fmt.Errorf("%w; correct that, write to another file, or remove `append: true`", err)
		}
		return nil
	}

	switch err := decodeCheckpoint(checkpoint, &s.state); {
	case err != nil:
		return err
	case s.state.Format != s.spec.Format:
		return fmt.Errorf("it was begun as %s, and cannot go on as %s; %s", s.state.Format, s.spec.Format, startOver)
	case s.state.Length < 0 || info.Size() < s.state.Length:
		return fmt.Errorf("it has %d bytes, fewer than the %d already written, so records are missing; restore it, or %s", info.Size(), s.state.Length, startOver)
	}
	tail, err := checksum(s.file, s.state.Length)
	if err == nil && tail != s.state.Tail {
		return errors.New("it is not as this sink left it; restore it, or " + startOver)
	}
	return err
}

// size is what the file's should be between writes.
func (s *sink) size() int64 { return s.state.Length + int64(len(s.ending)) }

// cut drops all that follows the ending.
func (s *sink) cut() error {
	if err := s.file.Truncate(s.size()); err != nil {
		return err
	}
	return s.file.Sync()
}

func (s *sink) Write(records []record.Record) ([]byte, []work.Log, error) {
	// The lock binds only other sinks.
	switch info, err := s.file.Stat(); {
	case err != nil:
		return nil, nil, s.failure(err)
	case info.Size() != s.size():
		return nil, nil, s.failure(errors.New("another program has changed it; give the sink a file of its own, and " + startOver))
	}
	return s.write(records)
}

func (s *sink) write(records []record.Record) ([]byte, []work.Log, error) {
	next := s.state
	text, output, logs, err := next.Output.Append(s.text[:0], s.spec, records)
	if err != nil {
		return nil, nil, s.failure(err)
	}
	if next.Gzip && len(text) > 0 {
		text = append(text[:0], s.packer.Pack(text)...)
	}
	next.Output, next.Length = output, next.Length+int64(len(text))
	text = append(text, s.ending...)
	s.text = text

	if err := s.store(text); err != nil {
		// Leave no half record behind, if the disk allows. If it does not,
		// the next Open mends the file.
		if s.store(s.ending) == nil {
			_ = s.cut()
		}
		return nil, nil, s.failure(err)
	}
	if next.Tail, err = checksum(s.file, next.Length); err != nil {
		return nil, nil, s.failure(err)
	}
	s.state = next
	checkpoint, err := json.Marshal(s.state)
	return checkpoint, logs, err
}

// store puts text on the disk, over the ending.
func (s *sink) store(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	if _, err := s.file.WriteAt(text, s.state.Length); err != nil {
		return err
	}
	return s.file.Sync()
}

func (s *sink) failure(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("cannot write %s: the disk is full (%w); free some space, and deploy again", s.at, cause(err))
	}
	return fmt.Errorf("cannot write %s: %w", s.at, cause(err))
}

func (s *sink) Close() error { return s.file.Close() }

// discard is the sink for the null device, which cannot be locked, cut or synced.
type discard struct{}

func (discard) Open([]byte) ([]byte, error)                       { return nil, nil }
func (discard) Write([]record.Record) ([]byte, []work.Log, error) { return nil, nil, nil }
func (discard) Close() error                                      { return nil }
