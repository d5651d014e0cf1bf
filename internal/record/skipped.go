package record

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// Skipped returns the {error, record} that stands for a valid record on
// ErrorsPort. One that is too large or deep to be wrapped appears as an excerpt.
func Skipped(message string, data []byte) []byte {
	start := append(AppendQuoted([]byte(`{"error":`), []byte(message)), `,"record":`...)
	if whole := slices.Concat(start, data, []byte("}")); Validate(whole) == nil {
		return whole
	}
	return append(AppendQuoted(start, []byte(Excerpt(data))), '}')
}

// MaxCause is the length in bytes to which Cause cuts a message.
const MaxCause = 4096

// Cause returns the message in what Skipped has made.
func Cause(skipped []byte) string {
	var message string
	rest, _ := bytes.CutPrefix(skipped, []byte(`{"error":`))
	_ = json.NewDecoder(bytes.NewReader(rest)).Decode(&message) // a script may emit anything on that port
	return strings.ToValidUTF8(message[:min(len(message), MaxCause)], "")
}
