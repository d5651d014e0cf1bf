// Package template fills a record's fields into the text of a setting, such as a topic, a URL or a body.
//
// A field is written {name}, or {a.b} if it is nested. {$} is the whole record, and {META('topic')} is
// what its source knew of it. {{name} stands for the text {name}. Any other brace is itself.
//
// Each value passes through the [Escaper] of the place where it lands, so it stays one value there.
package template

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A Template is a text with gaps.
type Template struct {
	Texts  []string // before, between and after the fields
	Fields []Field
}

// A name has no double quote and starts with no space, so the braces of JSON and of code are not fields.
const name = `[^{}"\s][^{}"\n]*`

var (
	gap      = regexp.MustCompile(`\{?\{` + name + `\}`)
	mustache = regexp.MustCompile(`\{\{ *\.?([^{}"\s]+) *\}\}`)
)

// inertBrace stands for a { that opens no field. No topology file or variable can hold it.
const inertBrace = "\x00"

// Literal returns what stands for text in a template, whatever braces it has.
func Literal(text string) string { return strings.ReplaceAll(text, "{", inertBrace) }

// Parse takes any text. Check finds the likely mistakes in it.
func Parse(text string) Template {
	t, end := Template{Texts: []string{""}}, 0
	add := func(literal string) { t.Texts[len(t.Fields)] += strings.ReplaceAll(literal, inertBrace, "{") }
	for _, at := range gap.FindAllStringIndex(text, -1) {
		add(text[end:at[0]])
		if end = at[1]; text[at[0]+1] == '{' {
			add(text[at[0]+1 : end])
		} else {
			t.Texts, t.Fields = append(t.Texts, ""), append(t.Fields, ParseField(text[at[0]+1:end-1]))
		}
	}
	add(text[end:])
	return t
}

// Check returns the first mistake in the text of a template.
func Check(text string) error {
	if match := mustache.FindStringSubmatch(text); match != nil {
		return fmt.Errorf("has %s; write a field with single braces, as {%s}", match[0], match[1])
	}
	if slices.ContainsFunc(Parse(text).Fields, func(f Field) bool { return !f.Valid() }) {
		return ErrStrayBrace
	}
	return nil
}

// ErrStrayBrace is the mistake of a brace that was probably meant for a field.
var ErrStrayBrace = errors.New("has a brace that names no field; write {name}, or {a.b} for a nested one")

// Varies reports whether t depends on the record.
func (t Template) Varies() bool { return len(t.Fields) > 0 }

// With returns t with the same text in every gap, for checks of its syntax.
func (t Template) With(text string) string { return strings.Join(t.Texts, text) }

// Fill returns the text for a record. Its error names the field that is missing, or cannot stand in its place.
func (t Template) Fill(r record.Record, escape Escaper) (string, error) {
	if !t.Varies() {
		return t.Texts[0], nil
	}
	var b strings.Builder
	b.WriteString(t.Texts[0])
	for i, field := range t.Fields {
		value, err := field.Value(r)
		if err != nil {
			return "", err
		}
		text, err := escape(b.String(), value)
		if err != nil {
			return "", fmt.Errorf("the field %s %w", field, err)
		}
		if b.Len()+len(text) > record.MaxSize {
			return "", fmt.Errorf("the field %s makes a text beyond the limit of %d MB", field, record.MaxSize>>20)
		}
		b.WriteString(text)
		b.WriteString(t.Texts[i+1])
	}
	return b.String(), nil
}

// A Field names a value of a record, or of its meta.
type Field struct {
	path string
	meta bool
}

const wholeRecord = "$" // as in a query

var metaSyntax = regexp.MustCompile(`^(?i:meta)\('?([^']*)'?\)(\..+)?$`)

// ParseField reads what stands between the braces, or is the value of a key such as `payload`.
func ParseField(text string) Field {
	if match := metaSyntax.FindStringSubmatch(text); match != nil {
		return Field{path: match[1] + match[2], meta: true}
	}
	return Field{path: text}
}

// Valid reports whether f could name anything.
func (f Field) Valid() bool {
	return !slices.Contains(strings.Split(f.path, "."), "") && !strings.ContainsAny(f.path, "{}")
}

func (f Field) String() string {
	if f.meta {
		return "META('" + f.path + "')"
	}
	return f.path
}

// Name returns what to call the field's value where it needs a name: a.b for a.b, and topic for META('topic').
func (f Field) Name() string {
	if f.path == wholeRecord {
		return "value"
	}
	return f.path
}

// Value returns the field's JSON, or an error if the record lacks it.
func (f Field) Value(r record.Record) (Value, error) {
	value := r.Data
	if f.meta {
		value = []byte(cmp.Or(r.Meta, "{}"))
	}
	if f.path != wholeRecord {
		value = record.Lookup(value, f.path)
	}
	if len(value) == 0 {
		return nil, fmt.Errorf("the field %s is missing", f)
	}
	return value, nil
}

// A Value is valid JSON.
type Value []byte

// Text returns the text of a string, and the JSON of anything else.
func (v Value) Text() string {
	if v[0] == '"' {
		return string(record.AppendUnquoted(nil, v))
	}
	return string(v)
}

// Scalar is Text for a place where only a text, a number or a boolean makes sense.
func (v Value) Scalar() (string, error) {
	switch v[0] {
	case 'n':
		return "", errNull
	case '{', '[':
		return "", errors.New("is not a text, a number or a boolean")
	}
	return v.Text(), nil
}

var errNull = errors.New("is null")
