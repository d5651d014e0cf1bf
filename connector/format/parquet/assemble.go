package parquet

import (
	"errors"
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A field is a node of a file's schema.
type field struct {
	format.SchemaElement
	label       []byte // its name as JSON, with the colon
	levels             // that its values have when it is there
	first, last int    // its columns
	children    []*field

	spell  speller // of a column
	warned bool
}

func (f *field) is(repetition format.FieldRepetitionType) bool {
	return f.RepetitionType.Valid && f.RepetitionType.V == repetition
}

func (f *field) converted(to deprecated.ConvertedType) bool {
	return f.ConvertedType.Valid && f.ConvertedType.V == to
}

func logical[T any](f *field) (T, bool) {
	t, ok := f.LogicalType.Value.(T)
	return t, ok
}

// annotated reports whether f has a logical type, or the converted type that older writers give in its place.
func annotated[T any](f *field, old deprecated.ConvertedType) bool {
	_, ok := logical[T](f)
	return ok || f.converted(old)
}

// An assembler makes records of the values in rows.
type assembler struct {
	root    *field
	columns []column
	logs    []work.Log
}

// describe takes a schema, which lists its fields depth first.
func (a *assembler) describe(schema []format.SchemaElement) (err error) {
	var next func(above levels, depth int) *field
	next = func(above levels, depth int) *field {
		f := &field{SchemaElement: schema[0], levels: above, first: len(a.columns)}
		f.label, schema = append(record.AppendQuoted(nil, []byte(f.Name)), ':'), schema[1:]
		if depth > 0 && f.is(format.Repeated) {
			f.definition, f.repetition = f.definition+1, f.repetition+1
		} else if depth > 0 && f.is(format.Optional) {
			f.definition++
		}
		for range f.NumChildren.V {
			f.children = append(f.children, next(f.levels, depth+1))
		}
		if _, variant := logical[*format.VariantType](f); variant {
			err = fmt.Errorf("the column %s is a VARIANT, which cannot be read; write the file with it cast to JSON", f.Name)
		} else if depth > record.MaxDepth/2 {
			err = errors.New("its columns are nested too deeply")
		}
		if f.children == nil {
			f.spell, a.columns = spellerOf(f), append(a.columns, column{repeats: f.repetition > 0})
		}
		f.last = len(a.columns) - 1
		return f
	}
	a.root = next(levels{}, 0)
	return err
}

// row appends the members for the next row's values of some fields of the root, each after a comma.
func (a *assembler) row(dst []byte, fields []*field) ([]byte, error) {
	for _, f := range fields {
		for c := f.first; c <= f.last; c++ {
			if column := &a.columns[c]; len(column.values) <= column.partial {
				if err := column.fill(); err != nil {
					return dst, err
				}
			}
		}
		dst = a.field(append(append(dst, ','), f.label...), f)
	}
	return dst, nil
}

// absent reports whether the next value of f is missing, and passes over it if so.
func (a *assembler) absent(f *field) bool {
	if a.columns[f.first].values[0].DefinitionLevel() >= f.definition {
		return false
	}
	for c := f.first; c <= f.last; c++ {
		a.columns[c].values = a.columns[c].values[1:]
	}
	return true
}

func (a *assembler) field(dst []byte, f *field) []byte {
	switch {
	case f.is(format.Repeated):
		return a.repeat(dst, f, "[]", a.value)
	case a.absent(f):
		return append(dst, "null"...)
	}
	return a.value(dst, f)
}

// repeat appends each occurrence of a repeated field, between brackets.
func (a *assembler) repeat(dst []byte, f *field, brackets string, one func([]byte, *field) []byte) []byte {
	dst = append(dst, brackets[0])
	for more := !a.absent(f); more; {
		dst = one(dst, f)
		rest := a.columns[f.first].values
		if more = len(rest) > 0 && rest[0].RepetitionLevel() >= f.repetition; more {
			dst = append(dst, ',')
		}
	}
	return append(dst, brackets[1])
}

// value appends one occurrence of a field that is there.
func (a *assembler) value(dst []byte, f *field) []byte {
	if f.children == nil {
		return a.leaf(dst, f)
	}
	switch inner := f.children[0]; {
	case len(f.children) > 1 || !inner.is(format.Repeated):
	case (annotated[*format.MapType](f, deprecated.Map) || f.converted(deprecated.MapKeyValue)) && len(inner.children) == 2:
		return a.repeat(dst, inner, "{}", a.entry)
	case !annotated[*format.ListType](f, deprecated.List):
	case len(inner.children) != 1 || inner.Name == "array" || strings.HasSuffix(inner.Name, "_tuple"): // older lists have no level for the element
		return a.repeat(dst, inner, "[]", a.value)
	default:
		return a.repeat(dst, inner, "[]", func(dst []byte, f *field) []byte { return a.field(dst, f.children[0]) })
	}
	return a.object(dst, f)
}

func (a *assembler) object(dst []byte, f *field) []byte {
	dst = append(dst, '{')
	for i, child := range f.children {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = a.field(append(dst, child.label...), child)
	}
	return append(dst, '}')
}

// entry appends a key of a map, as text whatever its type, and its value.
func (a *assembler) entry(dst []byte, pair *field) []byte {
	start := len(dst)
	if dst = a.field(dst, pair.children[0]); dst[start] != '"' {
		dst = record.AppendQuoted(dst[:start], []byte(string(dst[start:])))
	}
	return a.field(append(dst, ':'), pair.children[1])
}

func (a *assembler) leaf(dst []byte, f *field) []byte {
	v := a.columns[f.first].values[0]
	a.columns[f.first].values = a.columns[f.first].values[1:]
	if spelt := f.spell(dst, v); spelt != nil {
		return spelt
	}
	if !f.warned {
		f.warned = true
		a.logs = append(a.logs, work.Log{Level: "warn", Text: fmt.Sprintf("the column %s has NaN or an infinity, which JSON lacks, so they are read as null", f.Name)})
	}
	return append(dst, "null"...)
}
