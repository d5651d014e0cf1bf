package connector

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// Meta returns the Meta of records that came by a "topic" or a "path".
func Meta(key, value string) string {
	return string(append(record.AppendQuoted([]byte(`{"`+key+`":`), []byte(value)), '}'))
}

// Reread returns the records that a network source makes of a payload, whether it has
// just come or was set aside. An empty one, such as clears a retained message, has none,
// unless the format makes a string of it.
func Reread(spec *topology.Connector, payload []byte, meta string) ([]record.Record, error) {
	if len(payload) == 0 && spec.Format != topology.FormatText && spec.Format != topology.FormatBinary {
		return nil, nil
	}
	if spec.Multiline != "" {
		return joinLines(spec.Multiline, payload, meta)
	}
	return Decode(spec.Format, payload, meta)
}

// Decode returns the records in a payload, which it does not keep. With no format it is read as an HTTP body.
func Decode(format string, payload []byte, meta string) ([]record.Record, error) {
	if format == "" {
		return decodeBody(payload, meta)
	}
	if len(payload) > record.MaxSize {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d MB", len(payload), record.MaxSize>>20)
	}
	arrival := record.Record{Time: time.Now().UnixMilli(), Meta: meta}
	var err error
	switch format {
	case topology.FormatJSONL, topology.FormatLines:
		return decodeLines(format, bytes.TrimPrefix(payload, byteOrderMark), arrival)
	case topology.FormatText:
		if arrival.Data = record.AppendQuoted(nil, payload); !utf8.Valid(payload) {
			err = errors.New("it is not UTF-8 text; `format: binary` takes any bytes")
		}
	case topology.FormatBinary:
		arrival.Data = append(base64.StdEncoding.AppendEncode([]byte{'"'}, payload), '"')
	case topology.FormatForm:
		arrival.Data, err = decodeForm(payload)
	default:
		arrival.Data, err = oneLine(bytes.TrimPrefix(payload, byteOrderMark))
	}
	if err != nil {
		return nil, err
	} else if len(arrival.Data) > record.MaxSize {
		return nil, record.ErrTooLarge
	}
	return []record.Record{arrival}, nil
}

var byteOrderMark = []byte("\uFEFF")

// decodeLines gives a record for each line: its value in the format jsonl, and its text in lines.
func decodeLines(format string, payload []byte, arrival record.Record) ([]record.Record, error) {
	var records []record.Record
	number, size := 0, 0
	for line := range bytes.Lines(payload) {
		number++
		var err error
		switch {
		case format == topology.FormatLines:
			arrival.Data = record.AppendQuoted(nil, bytes.TrimRight(line, "\r\n"))
			err = record.Validate(arrival.Data) // escapes make it longer
		case len(bytes.TrimSpace(line)) > 0:
			arrival.Data, err = oneLine(line)
		default:
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		if records = append(records, arrival); len(records) > maxPayloadRecords {
			return nil, fmt.Errorf("it has more than the limit of %d records", maxPayloadRecords)
		}
		if size += arrival.Size(); size > work.MaxResult { // which one commit must hold
			return nil, fmt.Errorf("as JSON its lines exceed the limit of %d MB", work.MaxResult>>20)
		}
	}
	return records, nil
}

// maxPayloadRecords keeps a payload of very short lines from filling the memory.
const maxPayloadRecords = 100_000

// oneLine returns a copy of a JSON value, without line breaks.
func oneLine(value []byte) ([]byte, error) {
	value = bytes.TrimSpace(value)
	var compact bytes.Buffer
	if bytes.ContainsAny(value, "\r\n") && json.Compact(&compact, value) == nil {
		value = compact.Bytes()
	}
	if err := record.Validate(value); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	return bytes.Clone(value), nil
}

// Skipped returns the record that stands, on the errors port, for a payload
// that could not be read.
func Skipped(err error, payload []byte, meta string) record.Record {
	const most = 64 << 10
	data := record.Skipped(err.Error(), record.AppendQuoted(nil, payload[:min(len(payload), most)]))
	return record.Record{Data: data, Time: time.Now().UnixMilli(), Port: record.ErrorsPort, Meta: meta}
}
