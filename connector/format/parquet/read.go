package parquet

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

const (
	rowsAtOnce = 128
	maxChunk   = 512 << 10 // of records
	readAhead  = 16 << 20  // shared by a file's columns
)

// A Reader reads the rows of a file as records.
type Reader struct {
	// Rows counts those that have been returned, or were passed over at the start.
	Rows int64

	file  *parquet.File
	meta  string
	build assembler

	groups []parquet.RowGroup // that are not yet begun
	skip   int64              // rows at their start
	rows   parquet.Rows       // of the present group, or nil
	buffer []parquet.Row
	ready  []parquet.Row
}

// NewReader returns a Reader that starts at a row, and gives its records a Meta. It must be closed.
func NewReader(raw io.ReaderAt, size, from int64, meta string) (r *Reader, err error) {
	defer damaged(&err)
	var ends [8]byte
	if size >= int64(len(ends)) {
		_, headErr := raw.ReadAt(ends[:4], 0)
		if _, err := raw.ReadAt(ends[4:], size-4); headErr != nil || err != nil {
			return nil, errors.Join(headErr, err)
		}
	}
	switch {
	case string(ends[:3]) != "PAR":
		return nil, errors.New("it is not a Parquet file; set `format:` to what it holds")
	case string(ends[4:7]) != "PAR":
		return nil, errors.New("the Parquet file is cut short; wait until it is complete, or fetch it again")
	}
	buffer := &bufferSize{}
	file, err := parquet.OpenFile(raw, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), buffer)
	if err != nil {
		return nil, err
	}
	r = &Reader{Rows: from, file: file, meta: meta, groups: file.RowGroups(), skip: from, buffer: make([]parquet.Row, rowsAtOnce)}
	if err := r.build.describe(file.Metadata().Schema); err != nil {
		return nil, err
	}
	buffer.config.ReadBufferSize = min(max(readAhead/len(r.build.columns), 4<<10), 1<<20)
	return r, nil
}

// bufferSize is an option that keeps the file's configuration, since the size to choose depends on its columns.
type bufferSize struct{ config *parquet.FileConfig }

func (b *bufferSize) ConfigureFile(config *parquet.FileConfig) { b.config = config }

// damaged turns a panic into an error. The library panics on some files that contradict themselves.
func damaged(err *error) {
	if reason := recover(); reason != nil {
		*err = fmt.Errorf("the Parquet file is damaged: %v", reason)
	}
}

// Read returns up to limit records, or io.EOF. It sets all of the chunk but Checkpoint and Total.
func (r *Reader) Read(limit int) (chunk work.Chunk, err error) {
	defer damaged(&err)
	var text []byte
	var ends []int
	for len(ends) < max(limit, 1) && len(text) < maxChunk {
		if err := r.fill(); errors.Is(err, io.EOF) && len(ends) > 0 {
			break
		} else if err != nil {
			return chunk, err
		}
		start := len(text)
		if text = r.build.row(text, r.ready[0]); len(text)-start > record.MaxSize {
			return chunk, fmt.Errorf("row %d: %w", r.Rows+int64(len(ends))+1, record.ErrTooLarge)
		}
		r.ready, ends = r.ready[1:], append(ends, len(text))
	}
	now, start := time.Now().UnixMilli(), 0
	chunk.Records = make([]record.Record, len(ends))
	for i, end := range ends {
		chunk.Records[i], start = record.Record{Data: slices.Clip(text[start:end]), Time: now, Meta: r.meta}, end
	}
	r.Rows += int64(len(ends))
	chunk.Done = int64(float64(r.file.Size()) * min(float64(r.Rows)/float64(r.file.NumRows()), 1))
	chunk.Logs, r.build.logs = r.build.logs, nil
	return chunk, nil
}

// fill makes a row ready.
func (r *Reader) fill() error {
	for len(r.ready) == 0 {
		if r.rows == nil {
			if err := r.nextGroup(); err != nil {
				return err
			}
		}
		n, err := r.rows.ReadRows(r.buffer)
		if r.ready = r.buffer[:n]; err != nil && !errors.Is(err, io.EOF) {
			return err
		} else if n == 0 {
			if err := r.Close(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Reader) nextGroup() error {
	for len(r.groups) > 0 && r.skip >= r.groups[0].NumRows() {
		r.skip, r.groups = r.skip-r.groups[0].NumRows(), r.groups[1:]
	}
	if len(r.groups) == 0 {
		return io.EOF
	}
	skip := r.skip
	if r.rows, r.groups, r.skip = parquet.NewRowGroupRowReader(r.groups[0]), r.groups[1:], 0; skip == 0 {
		return nil
	}
	return r.rows.SeekToRow(skip)
}

// Close releases the buffers.
func (r *Reader) Close() error {
	rows := r.rows
	if r.rows = nil; rows == nil {
		return nil
	}
	return rows.Close()
}
