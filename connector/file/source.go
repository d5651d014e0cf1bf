package file

import (
	"cmp"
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
	"github.com/wlsp2p/wlsp2p/connector/format/parquet"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// reading is how a source reads each of its files.
type reading struct {
	skipErrors bool  // a line that cannot be read becomes a record on record.ErrorsPort, and not an error
	start      int64 // see startOf

	fields format.Narrowing
}

// A readable is a file on a disk, or an object in a bucket.
type readable interface {
	io.ReaderAt
	io.Closer
	fingerprint() (fingerprint, error)
	changed(since fingerprint) (bool, error)
}

// A source reads one file.
type source struct {
	reading
	spec *topology.Connector
	name string
	file readable

	// Set by Open: rows for Parquet, and the rest for text.
	state    sourceCheckpoint
	rows     *parquet.Reader
	raw      *io.SectionReader
	text     io.Reader
	verbatim bool // offsets in text are offsets in raw
	reader   *format.Reader
}

// newSource returns a source of the file at a location, or of those that match it.
func newSource(spec *topology.Connector, at Location, how reading) (connector.Source, error) {
	s, err := openSource(spec, at)
	switch {
	case err == nil:
		s.reading = how
		return s, nil
	case spec.HasWildcards() && !at.exists():
		return &series{spec: spec, files: patternOf(spec, at), reading: how}, nil
	}
	return nil, err
}

func openSource(spec *topology.Connector, at Location) (*source, error) {
	f, err := at.open(os.O_RDONLY)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("cannot read %s: %w; check `path:`, which is relative to the topology file", at, err)
	case errors.Is(err, errNotRegular):
		return nil, fmt.Errorf("cannot read %s: %w; name a file, or read a stream with `type: stdin`", at, err)
	case err != nil:
		return nil, fmt.Errorf("cannot read %s: %w; check its permissions", at, err)
	}
	return &source{spec: spec, name: at.String(), file: diskFile{f}}, nil
}

type diskFile struct{ *os.File }

func (f diskFile) fingerprint() (fingerprint, error) {
	info, err := f.Stat()
	if err != nil {
		return fingerprint{}, cause(err)
	}
	head, headErr := checksum(f, min(info.Size(), checksumWindow))
	tail, tailErr := checksum(f, info.Size())
	return fingerprint{info.Size(), info.ModTime().UnixNano(), head, tail}, errors.Join(headErr, tailErr)
}

func (f diskFile) changed(since fingerprint) (bool, error) {
	info, err := f.Stat()
	return err == nil && (info.Size() != since.Size || info.ModTime().UnixNano() != since.Modified), err
}

func (s *source) Open(checkpoint []byte) ([]byte, error) {
	if err := s.open(checkpoint); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", s.name, err)
	}
	return json.Marshal(s.state)
}

func (s *source) open(checkpoint []byte) error {
	found, err := s.file.fingerprint()
	if err != nil {
		return err
	}
	s.state = sourceCheckpoint{Version: checkpointVersion, Format: s.spec.Format, Encoding: s.spec.Encoding, File: found}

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
	if isBefore(found.Modified, s.start) {
		return nil
	} else if s.spec.Format == topology.FormatParquet {
		s.rows, err = parquet.NewReader(s.file, found.Size, s.state.Position.Records, connector.Meta("path", s.spec.Written))
		return err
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
		return n, fmt.Errorf("cannot read %s: %w", s.name, cause(err))
	}
	if err := s.checkUnchanged(); err != nil {
		return 0, err
	}
	return n, err
}

func (s *source) checkUnchanged() error {
	changed, err := s.file.changed(s.state.File)
	if changed {
		return fmt.Errorf("%s changed while it was being read; wait until it is complete, or read a copy", s.name)
	}
	return err
}

func (s *source) Narrow(fields []string) { s.fields = fields }

func (s *source) Read(ctx context.Context, limit int) (work.Chunk, error) {
	if err := ctx.Err(); err != nil {
		return work.Chunk{}, err
	}
	read := s.readText
	if isBefore(s.state.File.Modified, s.start) {
		return work.Chunk{}, io.EOF
	} else if s.rows != nil {
		read = s.readRows
	}
	chunk, err := read(limit)
	if err != nil {
		return work.Chunk{}, err
	}
	chunk.Narrow = s.fields != nil
	chunk.Total, chunk.Modified = s.state.File.Size, time.Unix(0, s.state.File.Modified).UnixMilli()
	if chunk.Checkpoint, err = json.Marshal(s.state); err != nil {
		return work.Chunk{}, err
	}
	return chunk, nil
}

func (s *source) readText(limit int) (work.Chunk, error) {
	s.reader.Narrow(s.fields)
	chunk, err := s.reader.Read(limit)
	if err != nil {
		return chunk, s.explain(err)
	}
	if s.state.Position = s.reader.Position(); !s.verbatim {
		chunk.Done, _ = s.raw.Seek(0, io.SeekCurrent) // cannot fail
	}
	return chunk, nil
}

func (s *source) readRows(limit int) (work.Chunk, error) {
	chunk, err := s.rows.Read(limit, s.fields)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("cannot read %s after row %d: %w", s.name, s.rows.Rows, cause(err))
	}
	s.state.Position.Records = s.rows.Rows
	return chunk, cmp.Or(s.checkUnchanged(), err)
}

// explain looks behind a bad line for its cause. Gzip's checksum comes last, so
// damage may show as garbled text long before it shows as damage.
func (s *source) explain(err error) error {
	const farthest = 256 << 20
	if s.verbatim || errors.Is(err, io.EOF) {
		return err
	}
	if _, damage := io.CopyN(io.Discard, s.text, farthest); errors.Is(damage, format.ErrDamaged) {
		return fmt.Errorf("cannot read %s: %w", s.name, damage)
	}
	return err
}

func (s *source) Close() error {
	if s.rows != nil {
		return errors.Join(s.rows.Close(), s.file.Close())
	}
	return s.file.Close()
}
