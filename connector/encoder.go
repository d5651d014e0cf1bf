package connector

import (
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// An Encoder makes a sink's message of a record, in two steps. `payload` or `body` gives a value,
// which is otherwise the record. `format` then turns that into bytes.
type Encoder struct {
	format string
	value  func(record.Record) (template.Value, error)
}

// NewEncoder returns the Encoder of a sink. The escaper is for the fields of a `body` that is
// text, and is template.Text unless the sink knows what sort of text that is.
func NewEncoder(s *Settings, escape template.Escaper) Encoder {
	e := Encoder{s.Format, func(r record.Record) (template.Value, error) { return r.Data, nil }}
	switch field := s.Option(topology.KeyPayload.Name); {
	case field != "":
		e.value = template.ParseField(field).Value
	case len(s.Body) > 0 && s.Body[0] == '"':
		body := s.Template(template.Value(s.Body).Text())
		e.value = func(r record.Record) (template.Value, error) {
			text, err := body.Fill(r, escape)
			return record.AppendQuoted(nil, []byte(text)), err
		}
	case len(s.Body) > 0:
		e.value = template.ParseStructure(s.Body, s.Template).Fill
	}
	return e
}

// Value takes only the first step, for a sink that has formats of its own. It returns JSON,
// which may be part of the record. Its error is Rejected.
func (e Encoder) Value(r record.Record) ([]byte, error) {
	value, err := e.value(r)
	return value, unmade(err)
}

// Encode returns the message, without a line break at its end. It may be part of the record. Its error is Rejected.
func (e Encoder) Encode(r record.Record) (message []byte, err error) {
	value, err := e.value(r)
	switch {
	case err != nil:
	case e.format == topology.FormatBinary:
		message, err = decodeBase64(value)
	case e.format == topology.FormatForm:
		message, err = encodeForm(value)
	case value[0] == '"' && (e.format == topology.FormatText || e.format == topology.FormatLines):
		message = record.AppendUnquoted(nil, value)
	default:
		message = value
	}
	return message, unmade(err)
}

func unmade(err error) error {
	if err == nil {
		return nil
	}
	return Rejected(fmt.Errorf("the message cannot be made: %w", err))
}

func decodeBase64(value template.Value) ([]byte, error) {
	if value[0] != '"' {
		return nil, errors.New("`format: binary` needs base64 text; name the field that has it in `payload:`")
	}
	bytes, err := base64.StdEncoding.DecodeString(value.Text())
	if err != nil {
		return nil, fmt.Errorf("`format: binary` needs base64 text: %w", err)
	}
	return bytes, nil
}
