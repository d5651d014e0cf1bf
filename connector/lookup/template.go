package lookup

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const maxValue = 2048 // bytes of one field

// A template is a URL with gaps, all of them after its host.
type template struct {
	texts  []string // around the gaps
	fields []string
}

func newTemplate(text string, fields []string) (template, error) {
	t := template{texts: strings.Split(text, topology.Gap), fields: fields}
	if !topology.FixedHost(text) {
		return t, errors.New("a record may not choose the host; put each {field} of `url:` after the first / of the path")
	}
	_, err := connector.ParseURL(strings.Join(t.texts, "x"), "http", "https")
	return t, err
}

// fill returns the URL for a record.
func (t template) fill(data []byte) (string, error) {
	url := t.texts[0]
	for n, field := range t.fields {
		value, err := textOf(record.Lookup(data, field))
		if err == nil && !strings.Contains(url, "?") {
			err = checkSegment(value)
		}
		if err != nil {
			return "", fmt.Errorf("the field %s cannot stand in the URL: %w", field, err)
		}
		url += connector.Escape(value) + t.texts[n+1]
	}
	return url, nil
}

func textOf(value []byte) (string, error) {
	switch {
	case len(value) == 0 || value[0] == 'n':
		return "", errors.New("it is missing or null")
	case value[0] == '{' || value[0] == '[':
		return "", errors.New("it is not a text, a number or a boolean")
	case len(value) > maxValue:
		return "", fmt.Errorf("it is longer than the limit of %d bytes", maxValue)
	case value[0] == '"':
		return string(record.AppendUnquoted(nil, value)), nil
	}
	return string(value), nil
}

// checkSegment refuses what would lead to another path although it is escaped. Some
// servers undo the escapes before they resolve dots, and some cut a segment at a semicolon.
func checkSegment(value string) error {
	parts := strings.FieldsFunc(value, func(r rune) bool { return r == '/' || r == '\\' || r == ';' })
	if len(parts) == 0 || slices.Contains(parts, ".") || slices.Contains(parts, "..") {
		return errors.New("it is empty or has . or .. for a part, which would change the path")
	}
	return nil
}
