package record

import "slices"

// Skipped returns the {error, record} that stands for a valid record on
// ErrorsPort. One that is too large or deep to be wrapped appears as an excerpt.
func Skipped(message string, data []byte) []byte {
	start := append(AppendQuoted([]byte(`{"error":`), []byte(message)), `,"record":`...)
	if whole := slices.Concat(start, data, []byte("}")); Validate(whole) == nil {
		return whole
	}
	return append(AppendQuoted(start, []byte(Excerpt(data))), '}')
}
