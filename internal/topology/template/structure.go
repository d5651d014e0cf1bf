package template

import (
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A Structure is a JSON value whose strings are templates. A string that is only a field
// gives way to that field's value, of whatever type.
type Structure struct {
	json    []byte
	strings map[string]Template
}

// ParseStructure takes valid JSON, and what parses each of its strings.
func ParseStructure(json []byte, parse func(text string) Template) Structure {
	s := Structure{json, map[string]Template{}}
	EditStrings(json, func(text string) string {
		s.strings[text] = parse(text)
		return text
	})
	return s
}

// Fill returns the JSON for a record.
func (s Structure) Fill(r record.Record) (_ Value, failure error) {
	filled := replaceStrings(nil, s.json, func(dst []byte, text string) []byte {
		if failure == nil {
			dst, failure = appendFilled(dst, s.strings[text], r)
		}
		return dst
	})
	return filled, failure
}

func appendFilled(dst []byte, t Template, r record.Record) ([]byte, error) {
	if len(dst) > record.MaxSize {
		return nil, record.ErrTooLarge
	}
	if len(t.Fields) == 1 && t.With("") == "" {
		value, err := t.Fields[0].Value(r)
		return append(dst, value...), err
	}
	text, err := t.Fill(r, Text)
	return record.AppendQuoted(dst, []byte(text)), err
}

// EditStrings returns a copy of valid JSON in which edit has replaced each string but the names of members.
func EditStrings(json []byte, edit func(text string) string) []byte {
	return replaceStrings(nil, json, func(dst []byte, text string) []byte { return record.AppendQuoted(dst, []byte(edit(text))) })
}

func replaceStrings(dst []byte, value Value, replace func(dst []byte, text string) []byte) []byte {
	separator := ""
	switch value[0] {
	case '"':
		return replace(dst, value.Text())
	case '{':
		dst = append(dst, '{')
		for name, member := range record.Members(value) {
			dst = append(append(append(dst, separator...), name...), ':')
			dst, separator = replaceStrings(dst, member, replace), ","
		}
		return append(dst, '}')
	case '[':
		dst = append(dst, '[')
		for element := range record.Elements(value) {
			dst, separator = replaceStrings(append(dst, separator...), element, replace), ","
		}
		return append(dst, ']')
	}
	return append(dst, value...)
}
