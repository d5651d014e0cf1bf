package parquet

import (
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
)

const valuesAtOnce = 256

var errFewValues = errors.New("the Parquet file is damaged: a column has fewer rows than its group")

// A column is the values of one leaf in a group of rows.
type column struct {
	repeats bool // a row may have several
	reader  parquet.ColumnChunkValueReader
	ended   bool
	buffer  []parquet.Value
	values  []parquet.Value // that are read, and not yet assembled
	partial int             // how many of the last of those may be only the start of a row
}

func (c *column) open(chunk parquet.ColumnChunk, skip int64) error {
	if c.reader, c.ended, c.values, c.partial = parquet.NewColumnChunkValueReader(chunk), false, nil, 0; skip == 0 {
		return nil
	}
	return c.reader.SeekToRow(skip)
}

// fill reads on until c has all the values of its next row.
func (c *column) fill() error {
	for len(c.values) <= c.partial {
		if c.ended {
			return errFewValues
		}
		// Texts point into a page, which the next read may release. Those of earlier reads have been copied.
		for i := len(c.values) - 1; i >= max(len(c.values)-valuesAtOnce, 0); i-- {
			c.values[i] = c.values[i].Clone()
		}
		kept := len(c.values)
		if cap(c.values) < cap(c.buffer) {
			c.buffer = append(c.buffer[:0], c.values...)
		}
		c.buffer = slices.Grow(c.buffer[:kept], valuesAtOnce)
		n, err := c.reader.ReadValues(c.buffer[kept : kept+valuesAtOnce])
		c.values = c.buffer[:kept+n]
		switch {
		case errors.Is(err, io.EOF):
			c.ended, c.partial = true, 0
		case err != nil:
			return err
		case c.repeats:
			for _, v := range c.values[kept:] {
				if c.partial++; v.RepetitionLevel() == 0 {
					c.partial = 1
				}
			}
		}
	}
	return nil
}

func (c *column) close() error {
	reader := c.reader
	if c.reader, c.values = nil, nil; reader == nil {
		return nil
	}
	return reader.Close()
}
