package connector

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// A form is an object of texts. A name that comes several times has an array of them.

// FormJSON returns the object for a form's values, sorted by name.
func FormJSON(form map[string][]string) []byte {
	object := []byte{'{'}
	for i, name := range slices.Sorted(maps.Keys(form)) {
		if i > 0 {
			object = append(object, ',')
		}
		object = append(record.AppendQuoted(object, []byte(name)), ':')
		if values := form[name]; len(values) == 1 {
			object = record.AppendQuoted(object, []byte(values[0]))
		} else {
			array, _ := json.Marshal(values) // which has only texts
			object = append(object, array...)
		}
	}
	return append(object, '}')
}

func decodeForm(payload []byte) ([]byte, error) {
	form, err := url.ParseQuery(strings.ReplaceAll(strings.TrimSpace(string(payload)), ";", "%3B"))
	if err != nil {
		return nil, fmt.Errorf("it is not a form: %w", err)
	}
	for name, values := range form {
		if !utf8.ValidString(name + "=" + strings.Join(values, "&")) {
			return nil, errors.New("it is a form that is not in UTF-8")
		}
	}
	return FormJSON(form), nil
}

// encodeForm leaves out what is null, and writes an object as its JSON.
func encodeForm(object template.Value) ([]byte, error) {
	if object[0] != '{' {
		return nil, errors.New("`format: form` needs an object")
	}
	var pairs []string
	for name, member := range record.Members(object) {
		values := [][]byte{member}
		if member[0] == '[' {
			values = slices.Collect(record.Elements(member))
		}
		for _, value := range values {
			if value[0] != 'n' {
				pairs = append(pairs, url.QueryEscape(template.Value(name).Text())+"="+url.QueryEscape(template.Value(value).Text()))
			}
		}
	}
	return []byte(strings.Join(pairs, "&")), nil
}
