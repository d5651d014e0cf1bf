// Package stdio reads records from standard input and writes them to standard
// output. A record is passed on as soon as it is whole. Neither stream can be
// rewound, so neither connector resumes.
package stdio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/format"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const (
	pieceSize  = 64 << 10
	readAhead  = 8 // pieces
	sampleWait = 250 * time.Millisecond

	// begun is the checkpoint after any record.
	begun = "begun"
)

// A source reads on a goroutine of its own, because a read from a pipe or a
// terminal cannot be interrupted.
type source struct {
	raw      io.Reader
	encoding string
	reader   *format.Reader

	start, stop sync.Once
	closed      chan struct{}
	pieces      chan []byte // closed after err is set
	err         error

	ctx       context.Context // of the Read that is under way
	piece     []byte          // what is left of the last one received
	sampleEnd time.Time
}

// NewSource returns a source that reads r. It does not close r, and one read
// from r may still be waiting after Close. With skipErrors, a line that cannot
// be read becomes a record on record.ErrorsPort, and not an error.
func NewSource(spec *topology.Connector, r io.Reader, skipErrors bool) connector.Source {
	s := &source{raw: r, encoding: spec.Encoding, closed: make(chan struct{}), pieces: make(chan []byte, readAhead)}
	s.reader = format.NewReader(spec, (*received)(s), format.Position{}, skipErrors)
	s.reader.MoreSoon, s.reader.MoreBy = s.moreSoon, s.moreBy
	return s
}

func (s *source) Open(checkpoint []byte) ([]byte, error) {
	if len(checkpoint) > 0 {
		return nil, errors.New("standard input was partly read, and cannot be read again; run the topology anew")
	}
	return nil, nil
}

func (s *source) Read(ctx context.Context, limit int) (work.Chunk, error) {
	if err := ctx.Err(); err != nil {
		return work.Chunk{}, err
	}
	s.start.Do(func() {
		go func() {
			s.err = s.pump()
			close(s.pieces)
		}()
	})
	s.ctx = ctx
	chunk, err := s.reader.Read(limit)
	if err == nil {
		chunk.Checkpoint = []byte(begun)
	}
	return chunk, err
}

func (s *source) Close() error {
	s.stop.Do(func() { close(s.closed) })
	return nil
}

func (s *source) pump() error {
	text, _, err := format.Text(s.raw, s.encoding)
	for buf := make([]byte, pieceSize); err == nil; {
		var n int
		if n, err = text.Read(buf); n == 0 {
			continue
		}
		select {
		case s.pieces <- bytes.Clone(buf[:n]):
		case <-s.closed:
			return io.ErrClosedPipe
		}
	}
	if errors.Is(err, io.EOF) {
		return io.EOF
	}
	return fmt.Errorf("cannot read standard input: %w", err)
}

// moreSoon gives the rows that CSV types are inferred from sampleWait in all to
// arrive: enough for a file piped in to be read as the file would be.
func (s *source) moreSoon() bool {
	if s.sampleEnd.IsZero() && !s.ready() {
		s.sampleEnd = time.Now().Add(sampleWait)
	}
	return s.moreBy(s.sampleEnd)
}

func (s *source) ready() bool { return len(s.piece) > 0 || len(s.pieces) > 0 }

func (s *source) moreBy(deadline time.Time) bool {
	if s.ready() {
		return true
	}
	select {
	case s.piece = <-s.pieces:
		return true
	case <-s.ctx.Done():
		return true // the read that follows reports it
	case <-time.After(time.Until(deadline)):
		return false
	}
}

// received is the io.Reader of what a source's pump has sent.
type received source

// Read waits for one piece, and adds those that are ready behind it.
func (r *received) Read(p []byte) (n int, err error) {
	for n < len(p) && (n == 0 || len(r.piece) > 0 || len(r.pieces) > 0) {
		if len(r.piece) == 0 {
			var open bool
			select {
			case r.piece, open = <-r.pieces:
				if !open {
					return n, r.err
				}
			case <-r.ctx.Done():
				return n, r.ctx.Err()
			}
		}
		copied := copy(p[n:], r.piece)
		n, r.piece = n+copied, r.piece[copied:]
	}
	return n, nil
}
