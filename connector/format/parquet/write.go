package parquet

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

const (
	blockSize    = 128 << 10 // of JSON that is divided into columns at once, which stays in the CPU's cache
	rowGroupSize = 32 << 20  // of JSON; a row group is held in memory, compressed, until it is whole

	// wholeRecord is the only column of a file whose records have no fields, or too many.
	wholeRecord = "record"
)

// Options returns the settings with which files are written.
func Options() []parquet.WriterOption {
	// Plain values in pages of version 1 are what every reader knows.
	return []parquet.WriterOption{parquet.Compression(&parquet.Zstd), parquet.DefaultEncoding(&parquet.Plain), parquet.DataPageVersion(1)}
}

// A Writer writes the files of one sink.
type Writer struct {
	Declared
	History History
}

// Write writes one file, with a label in its footer. lines returns its records, which are objects,
// as JSON lines. It is called twice: to find the columns, and to fill them. The changes describe
// the columns whose kind differs from that in an earlier file.
func (w *Writer) Write(to io.Writer, lines func() io.Reader, label string) (changes []string, err error) {
	root, err := w.infer(lines())
	if err != nil {
		return nil, err
	}
	row := root
	if root.fields == nil {
		row = &shape{kind: JSON, name: wholeRecord}
		root = &shape{kind: object, fields: []*shape{row}, indexes: map[string]int{wholeRecord: 0}}
	}
	for _, field := range root.fields {
		changes = append(changes, w.History.settle(field, field.name)...)
	}
	file := parquet.NewWriter(to, append(Options(), parquet.NewSchema("records", root.node(0)), parquet.KeyValueMetadata("wlsp2p", label))...)
	s := shredder{Declared: w.Declared, columns: make([][]parquet.Value, root.last+1)}
	buffered := 0
	err = eachBlock(lines(), func(block []byte) error {
		for line := range bytes.Lines(block) {
			if line = bytes.TrimSpace(line); row == root {
				s.fields(root, line, levels{})
			} else {
				s.value(row, line, levels{})
			}
		}
		for i, column := range file.ColumnWriters() {
			if _, err := column.WriteRowValues(s.columns[i]); err != nil {
				return err
			}
			s.columns[i] = s.columns[i][:0]
		}
		if buffered += len(block); buffered < rowGroupSize {
			return nil
		}
		buffered = 0
		return file.Flush()
	})
	if err != nil {
		return nil, err
	}
	return changes, file.Close()
}

// infer returns the shape of the records. A declared type holds unless some record came before it was declared.
func (w *Writer) infer(lines io.Reader) (*shape, error) {
	root, fits := &shape{}, true
	err := eachBlock(lines, func(block []byte) error {
		for line := range bytes.Lines(block) {
			if line = bytes.TrimSpace(line); len(line) == 0 || line[0] != '{' {
				return errors.New("its journal is damaged")
			}
			root.add(line, 0)
			fits = fits && (len(w.Types) == 0 || w.Check(line) == nil)
		}
		return nil
	})
	if root.narrow(); root.kind == JSON || !fits {
		return root, err
	}
	for _, name := range slices.Sorted(maps.Keys(w.Types)) {
		i := root.index(record.AppendQuoted(nil, []byte(name)), len(root.fields))
		field := root.fields[i]
		field.flatten()
		root.kind, field.kind, field.wide = object, Kind(w.Types[name]), true // so that no history widens it
	}
	return root, err
}

// eachBlock calls do with runs of whole lines.
func eachBlock(lines io.Reader, do func([]byte) error) error {
	blocks := bufio.NewScanner(lines)
	blocks.Buffer(make([]byte, blockSize), 2*record.MaxSize)
	blocks.Split(func(data []byte, _ bool) (int, []byte, error) {
		if n := bytes.LastIndexByte(data, '\n') + 1; n > 0 {
			return n, data[:n], nil
		}
		return 0, nil, nil
	})
	for blocks.Scan() {
		if err := do(blocks.Bytes()); err != nil {
			return err
		}
	}
	return blocks.Err()
}

// levels say where a value stands in its row, as Parquet encodes nesting.
type levels struct {
	repetition int // the list in which it begins a new element; 0 begins the row
	definition int // how many of the optional fields and lists above it are there
	lists      int // above it
}

// A shredder divides records into the values of their columns.
type shredder struct {
	Declared
	columns [][]parquet.Value
}

func (s *shredder) value(of *shape, value []byte, at levels) {
	if value == nil || value[0] == 'n' {
		s.absent(of, at)
		return
	}
	switch at.definition++; of.kind {
	case object:
		s.fields(of, value, at)
	case array:
		inside, empty := levels{at.repetition, at.definition + 1, at.lists + 1}, true
		for element := range record.Elements(value) {
			s.value(of.fields[0], element, inside)
			inside.repetition, empty = inside.lists, false
		}
		if empty {
			s.absent(of, at)
		}
	default:
		v, _ := s.convert(of.kind, value) // which infer has seen to fit
		s.columns[of.first] = append(s.columns[of.first], v.Level(at.repetition, at.definition, of.first))
	}
}

// fields gathers the members first, since of two with one name the last counts.
func (s *shredder) fields(of *shape, value []byte, at levels) {
	clear(of.members)
	i := -1
	for quoted, member := range record.Members(value) {
		i = of.index(quoted, i+1)
		of.members[i] = member
	}
	for i, field := range of.fields {
		s.value(field, of.members[i], at)
	}
}

func (s *shredder) absent(of *shape, at levels) {
	for c := of.first; c <= of.last; c++ {
		s.columns[c] = append(s.columns[c], parquet.NullValue().Level(at.repetition, at.definition, c))
	}
}
