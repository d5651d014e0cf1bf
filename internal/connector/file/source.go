package file

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"

	"github.com/wlsp2p/wlsp2p/internal/connector"
	"github.com/wlsp2p/wlsp2p/internal/connector/format"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

type source struct {
	spec       *topology.Connector
	at         Location
	skipErrors bool
	file       *os.File

	// Set by Open.
	state    sourceCheckpoint
	raw      *io.SectionReader
	text     io.Reader
	verbatim bool // offsets in text are offsets in raw
	reader   *format.Reader
}

// NewSource opens the file at a location. With skipErrors, a line that cannot
// be read becomes a record on record.ErrorsPort, and not an error.
func NewSource(spec *topology.Connector, at Location, skipErrors bool) (connector.Source, error) {
	f, err := at.open(os.O_RDONLY)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("cannot read %s: %w; check `path:`, which is relative to the topology file", at, err)
	case errors.Is(err, errNotRegular):
		return nil, fmt.Errorf("cannot read %s: %w; name a file, or read a stream with `type: stdin`", at, err)
	case err != nil:
		return nil, fmt.Errorf("cannot read %s: %w; check its permissions", at, err)
	}
	return &source{spec: spec, at: at, skipErrors: skipErrors, file: f}, nil
}

func (s *source) Open(checkpoint []byte) ([]byte, error) {
	if err := s.open(checkpoint); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", s.at, err)
	}
	return json.Marshal(s.state)
}

func (s *source) open(checkpoint []byte) error {
	info, err := s.file.Stat()
	if err != nil {
		return cause(err)
	}
	head, headErr := checksum(s.file, min(info.Size(), checksumWindow))
	tail, tailErr := checksum(s.file, info.Size())
	if err := errors.Join(headErr, tailErr); err != nil {
		return err
	}
	s.state = sourceCheckpoint{
		Version: checkpointVersion, Format: s.spec.Format, Encoding: s.spec.Encoding,
		File: fingerprint{info.Size(), info.ModTime().UnixNano(), head, tail},
	}

	if len(checkpoint) > 0 {
		var saved sourceCheckpoint
		switch err := decodeCheckpoint(checkpoint, &saved); {
		case err != nil:
			return err
		case saved.Position.Records == 0: // nothing depends on the file yet
		case saved.File != s.state.File:
			return errors.New("it has changed since part of it was read; " + startOver)
		case saved.Format != s.state.Format || saved.Encoding != s.state.Encoding:
			return errors.New("part of it was read with another format or encoding; " + startOver)
		default:
			s.state.Position = saved.Position
		}
	}
	if err := s.seek(s.state.Position.Offset); err != nil {
		return cause(err)
	}
	s.reader = format.NewReader(s.spec, readerFunc(s.fill), s.state.Position, s.skipErrors)
	return nil
}

// seek sets s.text at an offset. Text that must be decoded is decoded again from
// the start, since a decoder's state cannot be saved.
func (s *source) seek(offset int64) (err error) {
	s.raw = io.NewSectionReader(s.file, 0, math.MaxInt64)
	if s.text, s.verbatim, err = format.Text(s.raw, s.spec.Encoding); err != nil {
		return err
	}
	if s.verbatim {
		s.text = s.raw
		_, err = s.raw.Seek(offset, io.SeekStart)
	} else {
		_, err = io.CopyN(io.Discard, s.text, offset)
	}
	return err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// fill reads text, and withholds it if the file has changed meanwhile.
func (s *source) fill(p []byte) (int, error) {
	n, err := io.ReadFull(s.text, p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return n, fmt.Errorf("cannot read %s: %w", s.at, cause(err))
	}
	info, statErr := s.file.Stat()
	switch {
	case statErr != nil:
		return 0, statErr
	case info.Size() != s.state.File.Size || info.ModTime().UnixNano() != s.state.File.Modified:
		return 0, fmt.Errorf("%s changed while it was being read; wait until it is complete, or read a copy", s.at)
	}
	return n, err
}

func (s *source) Read(ctx context.Context, limit int) (work.Chunk, error) {
	if err := ctx.Err(); err != nil {
		return work.Chunk{}, err
	}
	chunk, err := s.reader.Read(limit)
	if err != nil {
		return work.Chunk{}, err
	}
	if !s.verbatim {
		chunk.Done, _ = s.raw.Seek(0, io.SeekCurrent) // cannot fail
	}
	chunk.Total = s.state.File.Size
	s.state.Position = s.reader.Position()
	if chunk.Checkpoint, err = json.Marshal(s.state); err != nil {
		return work.Chunk{}, err
	}
	return chunk, nil
}

func (s *source) Close() error { return s.file.Close() }
