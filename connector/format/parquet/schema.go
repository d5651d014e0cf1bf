package parquet

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// Declared is the types that a topology states for some fields.
type Declared struct {
	Types map[string]string
	Zone  *time.Location // of timestamps that name none
}

// Check returns why a record cannot be a row, if it cannot.
func (d Declared) Check(data []byte) error {
	for name, kind := range d.Types {
		if value := record.Field(data, []string{name}); value != nil && value[0] != 'n' {
			if _, ok := d.convert(Kind(kind), value); !ok {
				return fmt.Errorf("the field %s is `%s`, and `types:` says %s; convert it first, or change `types:`", name, record.Excerpt(value), kind)
			}
		}
	}
	return nil
}

// convert returns a JSON value that is not null as a value of a column, which may share its memory.
func (d Declared) convert(kind Kind, value []byte) (_ parquet.Value, ok bool) {
	switch kind {
	case Boolean:
		return parquet.BooleanValue(value[0] == 't'), value[0] == 't' || value[0] == 'f'
	case Integer:
		if n, ok := parseInteger(value); ok {
			return parquet.Int64Value(n), true
		}
		n, err := strconv.ParseFloat(string(value), 64) // such as 1.0 or 1e3
		return parquet.Int64Value(int64(n)), err == nil && -maxExact <= n && n <= maxExact && n == float64(int64(n))
	case Number:
		n, err := strconv.ParseFloat(string(value), 64)
		return parquet.DoubleValue(n), err == nil
	case Timestamp:
		if t, err := time.Parse(`"`+time.RFC3339+`"`, string(value)); err == nil { // which keeps microseconds
			return parquet.Int64Value(t.UnixMicro()), true
		}
		ms, err := timestamp.Default(d.Zone).Parse(value, time.Now().UnixMilli(), timestamp.Unknown)
		return parquet.Int64Value(ms * 1000), err == nil
	case String:
		if value[0] == '"' && slices.Contains(value, '\\') {
			value = record.AppendUnquoted(nil, value)
		} else if value[0] == '"' {
			value = value[1 : len(value)-1]
		}
	}
	return parquet.ByteArrayValue(value), true
}

// A History is the kind that each column had in the last file with it, by its path. It keeps the
// files of one sink alike where their records leave a choice.
type History map[string]Kind

const maxHistory = 4 * maxColumns

// settle fixes the kinds at and below s, and returns what has changed since the last file.
func (h History) settle(s *shape, path string) (changes []string) {
	was := h[path]
	switch {
	case s.kind == object && s.fields == nil: // Parquet has no empty struct
		s.flatten()
	case s.kind == null && was != object && was != array, s.kind == Integer && was == Number && !s.wide:
		s.kind = was
	}
	if s.kind != null && s.kind != was && (was != null || len(h) < maxHistory) {
		if h[path] = s.kind; was != null {
			changes = append(changes, fmt.Sprintf("%s from %s to %s", path, was, s.kind))
		}
	}
	for _, field := range s.fields {
		if s.kind == array {
			changes = append(changes, h.settle(field, path+"[]")...)
		} else {
			changes = append(changes, h.settle(field, path+"."+field.name)...)
		}
	}
	return changes
}

// node returns the schema of s, and numbers its columns from first on.
func (s *shape) node(first int) parquet.Node {
	s.first, s.last = first, first
	switch s.kind {
	case object:
		g := group{Group: parquet.Group{}, indexes: s.indexes}
		for _, field := range s.fields {
			g.Group[field.name] = parquet.Optional(field.node(first))
			s.last, first = field.last, field.last+1
		}
		s.members = make([][]byte, len(s.fields))
		return g
	case array:
		element := s.fields[0].node(first)
		s.last = s.fields[0].last
		return parquet.List(parquet.Optional(element))
	case Boolean:
		return parquet.Leaf(parquet.BooleanType)
	case Integer:
		return parquet.Int(64)
	case Number:
		return parquet.Leaf(parquet.DoubleType)
	case Timestamp:
		return parquet.Timestamp(parquet.Microsecond)
	case String:
		return parquet.String()
	case JSON:
		return parquet.JSON()
	}
	return parquet.Leaf(onlyNulls{parquet.Int32Type})
}

// onlyNulls is the type of a column that has no value, which readers unite with any other. DuckDB
// cannot read what the library writes for its own NullType.
type onlyNulls struct{ parquet.Type }

func (onlyNulls) LogicalType() *format.LogicalType { return parquet.NullType.LogicalType() }

func (onlyNulls) ConvertedType() *deprecated.ConvertedType { return nil }

// A group keeps its fields in the order of the records, where the library's sorts them by name.
type group struct {
	parquet.Group
	indexes map[string]int
}

func (g group) Fields() []parquet.Field {
	fields := make([]parquet.Field, len(g.Group))
	for _, field := range g.Group.Fields() {
		fields[g.indexes[field.Name()]] = field
	}
	return fields
}
