package connector

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// decodeBody returns the records in an HTTP body whose format is not stated: a JSON
// value, an array of them, or JSON lines. Content-Type is no guide, since curl and
// fetch send JSON as a form and as text.
func decodeBody(body []byte, meta string) ([]record.Record, error) {
	records, err := Decode(topology.FormatJSON, body, meta)
	if err != nil {
		first, _, _ := bytes.Cut(body, []byte("\n"))
		if json.Valid(first) {
			return Decode(topology.FormatJSONL, body, meta)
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
		return Decode(topology.FormatJSONL, lines, meta)
	}
	return records, nil
}
