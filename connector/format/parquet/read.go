package parquet

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/wlsp2p/wlsp2p/connector/format"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

const (
	maxChunk  = 512 << 10 // of records
	readAhead = 16 << 20  // shared by a file's columns
)

// A Reader reads the rows of a file as records.
type Reader struct {
	// Rows counts those that have been returned, or were passed over at the start.
	Rows int64

	file  *parquet.File
	meta  string
	build assembler

	narrowing format.Narrowing
	fields    []*field // of the root: those that are read
	left      int64    // rows of the group whose columns are open

	ends     []int // of the records in the last chunk's text
	lastText int   // its size, which the next is likely to match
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
	r = &Reader{Rows: from, file: file, meta: meta}
	if err := r.build.describe(file.Metadata().Schema); err != nil {
		return nil, err
	}
	r.fields = r.build.root.children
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
// Narrowed records name their place as $row, and the other columns are not read from the file.
func (r *Reader) Read(limit int, narrowing format.Narrowing) (chunk work.Chunk, err error) {
	defer damaged(&err)
	if err := r.narrow(narrowing); err != nil {
		return chunk, err
	}
	text, ends := make([]byte, 0, r.lastText+r.lastText/16), r.ends[:0]
	for len(ends) < max(limit, 1) && len(text) < maxChunk {
		row, start := r.Rows+int64(len(ends)), len(text)
		if err := r.seek(row); errors.Is(err, io.EOF) && len(ends) > 0 {
			break
		} else if err != nil {
			return chunk, err
		}
		if len(r.fields) < len(r.build.root.children) {
			text = strconv.AppendInt(append(text, `,"$row":`...), row+1, 10)
		}
		if text, err = r.build.row(text, r.fields); err != nil {
			return chunk, err
		}
		text = append(text, '}')
		if len(text)-start > record.MaxSize {
			return chunk, fmt.Errorf("row %d: %w", row+1, record.ErrTooLarge)
		}
		text[start] = '{' // in place of the first comma
		r.left, ends = r.left-1, append(ends, len(text))
	}
	now, start := time.Now().UnixMilli(), 0
	chunk.Records = make([]record.Record, len(ends))
	for i, end := range ends {
		rec := &chunk.Records[i] // filled in place, which is faster than a copy
		rec.Data, rec.Time, rec.Meta, start = slices.Clip(text[start:end]), now, r.meta, end
	}
	r.Rows, r.ends, r.lastText = r.Rows+int64(len(ends)), ends, min(len(text), maxChunk)
	chunk.Done = int64(float64(r.file.Size()) * min(float64(r.Rows)/float64(r.file.NumRows()), 1))
	chunk.Logs, r.build.logs = r.build.logs, nil
	return chunk, nil
}

func (r *Reader) narrow(narrowing format.Narrowing) error {
	if narrowing.Equal(r.narrowing) {
		return nil
	}
	r.narrowing, r.fields = narrowing, r.build.root.children
	var names []string
	for _, f := range r.fields {
		names = append(names, f.Name)
	}
	if narrowing.Fits(names) {
		r.fields = slices.DeleteFunc(slices.Clone(r.fields), func(f *field) bool { return !slices.Contains(narrowing, f.Name) })
	}
	return r.Close()
}

// seek opens the columns at a row, unless they are open.
func (r *Reader) seek(row int64) error {
	if r.left > 0 {
		return nil
	} else if err := r.Close(); err != nil {
		return err
	}
	groups := r.file.RowGroups()
	for len(groups) > 0 && row >= groups[0].NumRows() {
		row, groups = row-max(groups[0].NumRows(), 0), groups[1:]
	}
	if len(groups) == 0 {
		return io.EOF
	}
	for _, f := range r.fields {
		for c := f.first; c <= f.last; c++ {
			if err := r.build.columns[c].open(groups[0].ColumnChunks()[c], row); err != nil {
				return err
			}
		}
	}
	r.left = groups[0].NumRows() - row
	return nil
}

// Close releases the buffers.
func (r *Reader) Close() (err error) {
	r.left = 0
	for c := range r.build.columns {
		err = errors.Join(err, r.build.columns[c].close())
	}
	return err
}
