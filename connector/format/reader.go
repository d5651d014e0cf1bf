// Package format turns text into records and back: JSON lines, a JSON array,
// CSV and plain lines.
//
// What a Reader returns is a pure function of its text, but for the fields that it is allowed
// to leave out. It does not depend on how the text arrives, on the limits passed to Read, or on
// where reading was resumed. Memory is bounded by a few times record.MaxSize, whatever the text.
package format

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const (
	chunkSize = 256 << 10     // of text that is read at once
	maxChunk  = 2 * chunkSize // of records, as Record.Size counts them

	// maxSkipped bounds the text in the record of a skipped line, so that it
	// stays under record.MaxSize however it is escaped.
	maxSkipped = 1 << 20
	headSize   = 1 << 10 // bounds it for a line that is too long to be a record
)

// A Position is all that a Reader needs to resume after a record. The zero
// value is the start. Its JSON encoding is stored in ledgers.
type Position struct {
	place
	Records int64  `json:"records"` // skipped ones included
	Table   *table `json:"table,omitempty"`
}

// Header returns the titles of the CSV columns, once a record has been read.
func (p Position) Header() (titles []string) {
	if p.Table != nil {
		for _, column := range p.Table.Columns {
			titles = append(titles, column.Title)
		}
	}
	return titles
}

// A decoder reads one format from an input.
type decoder interface {
	// next returns a record and the place after it, or a *badRecord and the
	// place after that. After errStarved it is called again with more input.
	// Any other error is final.
	next() ([]byte, place, error)
}

// A badRecord is text that is not a record, but that reading can go on after.
type badRecord struct {
	error
	unit
}

// A Reader reads records from UTF-8 text.
type Reader struct {
	// MoreSoon, if set, is asked before waiting for more of the rows that CSV
	// types are inferred from. If it says no, those at hand must do, and
	// the records then depend on timing.
	MoreSoon func() bool
	// MoreBy, if set, is asked before waiting for the end of a quoted CSV cell
	// that has run past its line, or for another line of a multiline record. It says no once the
	// deadline has passed with no more text at hand. The quote then counts as never closed, and the record as whole.
	MoreBy func(deadline time.Time) bool
	// Name is what messages call the text. It starts as the connector's path.
	Name string

	spec       *topology.Connector
	skipErrors bool
	meta       string
	in         input
	decoder    decoder
	narrowing  Narrowing
	at         Position
	last       int    // the records in the last chunk, which the next is likely to match
	arena      []byte // holds the records that are not slices of the input
	logs       []work.Log
	unread     []work.Unread
	err        error // final, and returned once the records before it have been
}

// NewReader returns a Reader of text, which must stand at from.Offset. An error
// from text other than io.EOF is passed on by Read, which may be called again.
func NewReader(spec *topology.Connector, text io.Reader, from Position, skipErrors bool) *Reader {
	r := &Reader{Name: cmp.Or(spec.Written, spec.Type), spec: spec, skipErrors: skipErrors, at: from}
	r.in = input{src: text, place: from.place, skipLong: skipErrors}
	if spec.Written != "" {
		r.meta = `{"path":` + string(record.AppendQuoted(nil, []byte(spec.Written))) + `}`
	}
	switch spec.Format {
	case topology.FormatJSONL:
		r.decoder = &jsonlDecoder{Reader: r}
	case topology.FormatJSON:
		r.decoder = newArrayDecoder(r)
	case topology.FormatCSV:
		r.decoder = &csvDecoder{Reader: r}
	case topology.FormatLines:
		if r.decoder = (&linesDecoder{Reader: r}); spec.Multiline != "" {
			r.decoder, r.err = newMultilineDecoder(r)
		}
	default:
		r.err = fmt.Errorf("unknown format %q", spec.Format)
	}
	return r
}

// Position returns where r stands. It is valid until the next Read.
func (r *Reader) Position() Position { return r.at }

// Read waits for one record, and returns it with those already in memory behind
// it, up to limit. It sets all of the chunk but Checkpoint and Total. After the
// last record it returns io.EOF.
func (r *Reader) Read(limit int) (work.Chunk, error) {
	done, limit := r.at.Offset, max(limit, 1)
	batch := make([]record.Record, 0, min(r.last+r.last/16, limit))
	var now int64
	for size := 0; r.err == nil && len(batch) < limit && size < maxChunk; {
		data, end, err := r.decoder.next()
		port := ""
		if err != nil {
			// Narrow records are from a file, which keeps nobody waiting, and its buffer is done with.
			if errors.Is(err, errStarved) && (len(batch) == 0 || r.narrowing != nil && r.in.spare != nil) {
				if failure := r.await(); failure == nil {
					continue
				} else if len(batch) == 0 { // or else the next Read meets it again
					return work.Chunk{}, failure
				}
			}
			if errors.Is(err, errStarved) {
				done = r.in.Offset // past any blank lines or closing bracket
				break
			}
			if data, r.err = r.skip(err); r.err != nil {
				break
			}
			unread := r.unread[len(r.unread)-1]
			port, size = record.ErrorsPort, size+len(unread.Payload)+len(unread.Context)
		}
		if len(batch) == 0 {
			now = time.Now().UnixMilli()
		}
		batch = append(batch, record.Record{})
		rec := &batch[len(batch)-1] // filled in place, which is faster than a copy
		rec.Data, rec.Time, rec.Port, rec.Meta = data, now, port, r.meta
		r.at.place, r.at.Records = end, r.at.Records+1
		size, done = size+rec.Size(), end.Offset
	}
	if len(batch) == 0 {
		return work.Chunk{}, r.err
	}

	chunk := work.Chunk{Records: batch, Done: done, Logs: r.logs, Unread: r.unread}
	r.last, r.logs, r.unread = len(batch), nil, nil
	return chunk, nil
}

// await lets a decoder that is starved go on.
func (r *Reader) await() error {
	if d, ok := r.decoder.(interface{ giveUp() bool }); ok && d.giveUp() {
		return nil
	}
	return r.in.fill()
}

// skip returns the record that stands for an error, if it may be skipped.
func (r *Reader) skip(err error) ([]byte, error) {
	bad, ok := errors.AsType[*badRecord](err)
	switch {
	case !ok:
		return nil, err
	case !r.skipErrors:
		return nil, fmt.Errorf("%w (`on_error: skip` on the source would pass over it)", err)
	}
	r.logs = append(r.logs, work.Log{Level: "warn", Text: "skipped: " + bad.Error()})
	r.unread = append(r.unread, r.unreadOf(bad.unit))
	shown := maxSkipped
	if bad.tooLong {
		shown = headSize
	}
	data := record.AppendQuoted([]byte(`{"error":`), []byte(bad.Error()))
	data = record.AppendQuoted(append(data, `,"record":`...), bad.text[:min(len(bad.text), shown)])
	return append(data, '}'), nil
}

// keep returns a lasting copy of data. Many copies share one allocation.
func (r *Reader) keep(data []byte) []byte {
	if len(data) > cap(r.arena)-len(r.arena) {
		r.arena = make([]byte, 0, max(len(data), chunkSize))
	}
	start := len(r.arena)
	r.arena = append(r.arena, data...)
	return slices.Clip(r.arena[start:])
}

func (r *Reader) errorf(line int, format string, args ...any) error {
	if r.Name == "" {
		return fmt.Errorf(format, args...)
	}
	return fmt.Errorf("%s:%d: %s", r.Name, line, fmt.Sprintf(format, args...))
}

func (r *Reader) warnf(line int, format string, args ...any) {
	r.logs = append(r.logs, work.Log{Level: "warn", Text: r.errorf(line, format, args...).Error()})
}

// refuse is what a decoder returns for a unit that is not a record.
func (r *Reader) refuse(u unit, format string, args ...any) ([]byte, place, error) {
	r.in.lend()
	return nil, u.end, &badRecord{r.errorf(u.line, format, args...), u}
}
