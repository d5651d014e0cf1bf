package archive

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/wlsp2p/wlsp2p/connector/format"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// MaxOpen bounds the files that take records. Between writes none holds a descriptor.
const MaxOpen = 1024

var blank = record.Record{Data: []byte("{}")}

// A router finds the paths of one write's records.
type router struct {
	*Sink
	admitted map[string]error
}

// route returns the path of a record, or why it has none.
func (r router) route(rec record.Record) (string, error) {
	if err := r.fits(rec.Data); err != nil {
		return "", err
	}
	path, err := r.layout.pathOf(rec)
	if err == nil && r.open[path] == nil {
		var known bool
		if err, known = r.admitted[path]; !known {
			err = r.store.Admit(path)
			r.admitted[path] = err
		}
	}
	if err != nil {
		return "", fmt.Errorf("the record `%s` has no path: %w", record.Excerpt(rec.Data), err)
	}
	return path, nil
}

// fits returns why the format cannot hold a record, if it cannot.
func (s *Sink) fits(data []byte) error {
	switch spec := s.env.Spec; {
	case spec.Format != topology.FormatCSV && s.parquet == nil:
	case !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")):
		return fmt.Errorf("the record `%s` is not an object, so it cannot be a row; emit objects, or set `format: jsonl`", record.Excerpt(data))
	case s.parquet != nil:
		return s.parquet.Check(data)
	case spec.Columns == nil && bytes.IndexByte(data, '"') < 0:
		return errors.New("the record has no fields, so it cannot be a row; list some under `columns:`")
	}
	return nil
}

// Refusals returns the records that Write would fail on.
func (s *Sink) Refusals(records []record.Record) (refused []work.Refusal) {
	r := router{s, map[string]error{}}
	for i := range records {
		if _, err := r.route(records[i]); err != nil {
			refused = append(refused, work.Refusal{Record: i, Cause: err.Error()})
		}
	}
	return refused
}

// Write appends each record to the journal for its path.
func (s *Sink) Write(records []record.Record) (checkpoint []byte, logs []work.Log, err error) {
	paths, groups, err := s.group(records)
	for i := 0; err == nil && i < len(paths); i++ {
		var more []work.Log
		more, err = s.write(paths[i], groups[paths[i]])
		logs = append(logs, more...)
	}
	if err != nil {
		return nil, nil, s.failure(err)
	}
	checkpoint, err = json.Marshal(s.state)
	return checkpoint, logs, err
}

// group divides records by path. The paths of open files come first, so that none is closed to make room before its turn.
func (s *Sink) group(records []record.Record) (paths []string, groups map[string][]record.Record, err error) {
	r, of, counts := router{s, map[string]error{}}, make([]string, len(records)), map[string]int{}
	var fresh []string
	for i := range records {
		if of[i], err = r.route(records[i]); err != nil {
			return nil, nil, err
		}
		if counts[of[i]]++; counts[of[i]] == 1 && s.open[of[i]] != nil {
			paths = append(paths, of[i])
		} else if counts[of[i]] == 1 {
			fresh = append(fresh, of[i])
		}
	}
	if paths = append(paths, fresh...); len(paths) == 1 {
		return paths, map[string][]record.Record{paths[0]: records}, nil
	}
	groups = make(map[string][]record.Record, len(paths))
	for path, n := range counts {
		groups[path] = make([]record.Record, 0, n)
	}
	for i, path := range of {
		groups[path] = append(groups[path], records[i])
	}
	return paths, groups, nil
}

// write gives records to the open file at a path, and to as many after it as they fill.
func (s *Sink) write(path string, records []record.Record) (logs []work.Log, err error) {
	var output format.Output // that the next file starts from
	if f := s.open[path]; f != nil {
		output = f.Output.Anew()
		if err := s.store.Check(f, s.edition(f)); errors.Is(err, ErrGone) {
			s.forget(f)
		} else if err != nil {
			return nil, err
		}
	}
	// A header cannot grow, so new fields begin a new file.
	output, wider := output.Widen(s.env.Spec, records)
	if f := s.open[path]; f != nil && wider && s.Single {
		return nil, errors.New("a record has a field that the CSV header lacks; list every field that you want under `columns:`")
	} else if f != nil && (wider || s.full(f.Length)) {
		s.close(f)
	}
	for len(records) > 0 {
		f := s.open[path]
		if f == nil {
			f = s.begin(path)
			f.Output = output
		}
		before := f.Records
		more, err := s.extend(f, records)
		if err != nil {
			return nil, err
		}
		if logs, records = append(logs, more...), records[f.Records-before:]; s.full(f.Length) {
			output = f.Output.Anew()
			s.close(f)
		}
	}
	return logs, nil
}

func (s *Sink) full(length int64) bool { return s.Size > 0 && length >= s.Size }

func (s *Sink) begin(path string) *File {
	if len(s.open) >= MaxOpen {
		s.makeRoom()
	}
	s.state.Last = max(s.now().UnixMilli(), s.state.Last+1)
	s.open[path] = &File{ID: s.state.Last, Path: path}
	return s.open[path]
}

// makeRoom closes the file that has been idle for longest.
func (s *Sink) makeRoom() {
	idlest := slices.MinFunc(slices.Collect(maps.Values(s.open)), func(a, b *File) int {
		return cmp.Or(cmp.Compare(a.Written, b.Written), cmp.Compare(a.ID, b.ID))
	})
	const inUse = 60_000 // milliseconds
	if s.close(idlest); !s.crowded && s.now().UnixMilli()-idlest.Written < inUse {
		s.crowded = true
		s.env.Health.Notice("records come for more than %d paths at once, so files are closed early, and may be small; put fewer values in `path:`", MaxOpen)
	}
}

// extend appends the first of records to f: all, or as many as fill it.
func (s *Sink) extend(f *File, records []record.Record) (logs []work.Log, err error) {
	spec, text := s.env.Spec, s.text[:0]
	if s.parquet != nil {
		spec = &topology.Connector{Format: topology.FormatJSONL}
	}
	for first := true; first || len(records) > 0 && !s.full(f.Length+int64(len(text))); first = false {
		n := len(records)
		if s.Size > 0 {
			n = fitting(records, s.Size-f.Length-int64(len(text)))
		}
		start := len(text)
		var more []work.Log
		if text, f.Output, more, err = f.Output.Append(text, spec, records[:n]); err != nil {
			return nil, err
		}
		if s.gzipped() {
			text = append(text[:start], s.packer.Extend(&f.Gzip, text[start:])...)
		}
		logs, records, f.Records = append(logs, more...), records[n:], f.Records+uint64(n)
	}
	if err := s.store.Append(f, text, s.ending(f)); err != nil {
		return nil, err
	}
	s.text, f.Length, f.Written = text, f.Length+int64(len(text)), s.now().UnixMilli()
	s.changes.Save(f)
	return logs, nil
}

// fitting returns how many records it takes to fill some room, going by their JSON.
func fitting(records []record.Record, room int64) (n int) {
	for ; n < len(records) && room > 0; n++ {
		room -= int64(len(records[n].Data)) + 1
	}
	return n
}

func (s *Sink) gzipped() bool { return s.parquet == nil && format.Gzipped(s.env.Spec) }

// ending returns what makes the text of f whole.
func (s *Sink) ending(f *File) []byte {
	if s.gzipped() {
		return f.Gzip.End(format.Ending(s.env.Spec))
	}
	return []byte(format.Ending(s.env.Spec))
}
