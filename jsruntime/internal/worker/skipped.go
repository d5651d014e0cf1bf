package worker

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/sandbox"
)

// maxExcerpt is how much of a record a message shows, in bytes.
const maxExcerpt = 200

func excerpt(data []byte) string {
	return sandbox.Clip(string(data[:min(len(data), maxExcerpt+1)]), maxExcerpt)
}

// skipped returns the {error, record} for a failed call. A record that is too
// large or deep to be wrapped is replaced by an excerpt, and none by null.
func skipped(message string, data []byte) []byte {
	const form = `{"error":%s,"record":%s}`
	text := quote(message)
	if data == nil {
		data = []byte("null")
	} else if len(form)+len(text)+len(data) > record.MaxSize || depth(data) >= record.MaxDepth {
		data = quote(excerpt(data))
	}
	return fmt.Appendf(nil, form, text, data)
}

func quote(text string) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // any string can be encoded
	return bytes.TrimSpace(out.Bytes())
}

// depth returns how deeply valid JSON is nested.
func depth(data []byte) int {
	var level, deepest int
	quoted := false
	for i := 0; i < len(data); i++ {
		switch b := data[i]; {
		case b == '\\':
			i++
		case b == '"':
			quoted = !quoted
		case quoted:
		case b == '[' || b == '{':
			level++
			deepest = max(deepest, level)
		case b == ']' || b == '}':
			level--
		}
	}
	return deepest
}
