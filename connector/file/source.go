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
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/format"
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

// NewSource returns a source of the file at a location, or of those that match
// it. With skipErrors, a line that cannot be read becomes a record on
// record.ErrorsPort, and not an error.
func NewSource(spec *topology.Connector, at Location, skipErrors bool) (connector.Source, error) {
	s, err := newSource(spec, at, skipErrors)
	switch {
	case err == nil:
		return s, nil
	case spec.HasWildcards() && !at.exists():
		return &series{spec: spec, pattern: patternOf(spec, at), skipErrors: skipErrors}, nil
	}
	return nil, err
}

func newSource(spec *topology.Connector, at Location, skipErrors bool) (*source, error) {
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
			return errOtherFormat
		default:
			s.state.Position = saved.Position
		}
	}
	s.raw = whole(s.file)
	if s.text, s.verbatim, err = textAt(s.raw, s.spec.Encoding, s.state.Position.Offset); err != nil {
		return cause(err)
	}
	s.reader = format.NewReader(s.spec, readerFunc(s.fill), s.state.Position, s.skipErrors)
	return nil
}

// textAt returns the text of raw from an offset on. Text that must be unpacked or
// decoded is read again from the start, since a decoder's state cannot be saved.
func textAt(raw *io.SectionReader, encoding string, offset int64) (text io.Reader, verbatim bool, err error) {
	switch text, verbatim, err = format.Text(raw, encoding); {
	case err != nil:
	case verbatim:
		text = raw
		_, err = raw.Seek(offset, io.SeekStart)
	default:
		_, err = io.CopyN(io.Discard, text, offset)
	}
	return text, verbatim, err
}

func whole(r io.ReaderAt) *io.SectionReader { return io.NewSectionReader(r, 0, math.MaxInt64) }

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
		return work.Chunk{}, s.explain(err)
	}
	if !s.verbatim {
		chunk.Done, _ = s.raw.Seek(0, io.SeekCurrent) // cannot fail
	}
	chunk.Total, chunk.Modified = s.state.File.Size, time.Unix(0, s.state.File.Modified).UnixMilli()
	s.state.Position = s.reader.Position()
	if chunk.Checkpoint, err = json.Marshal(s.state); err != nil {
		return work.Chunk{}, err
	}
	return chunk, nil
}

// explain looks behind a bad line for its cause. Gzip's checksum comes last, so
// damage may show as garbled text long before it shows as damage.
func (s *source) explain(err error) error {
	const farthest = 256 << 20
	if s.verbatim || errors.Is(err, io.EOF) {
		return err
	}
	if _, damage := io.CopyN(io.Discard, s.text, farthest); errors.Is(damage, format.ErrDamaged) {
		return fmt.Errorf("cannot read %s: %w", s.at, damage)
	}
	return err
}

func (s *source) Close() error { return s.file.Close() }
