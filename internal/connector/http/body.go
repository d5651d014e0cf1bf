package http

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/wlsp2p/wlsp2p/internal/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// readLimit lets a body show that it is too large.
const readLimit = record.MaxSize + 1

// decode returns the records in a body. With no format it may be a JSON value,
// an array of them, or JSON lines. Content-Type is no guide: curl and fetch send
// JSON as a form and as text.
func decode(format string, body []byte, meta string) ([]record.Record, error) {
	if format != "" {
		return connector.Decode(format, body, meta)
	}
	records, err := connector.Decode(topology.FormatJSON, body, meta)
	if err != nil {
		first, _, _ := bytes.Cut(body, []byte("\n"))
		if json.Valid(first) {
			return connector.Decode(topology.FormatJSONL, body, meta)
		}
		return nil, err
	}
	if array := records[0].Data; array[0] == '[' {
		var lines []byte
		decoder := json.NewDecoder(bytes.NewReader(array))
		_, err = decoder.Token()
		for element := json.RawMessage(nil); err == nil && decoder.More(); {
			err = decoder.Decode(&element)
			lines = append(append(lines, element...), '\n')
		}
		if err != nil {
			return nil, fmt.Errorf("it is not JSON: %w", err)
		}
		return connector.Decode(topology.FormatJSONL, lines, meta)
	}
	return records, nil
}
