package worker

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// nesting is depth, by the standard library.
func nesting(data []byte) (deepest int) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for level := 0; ; deepest = max(deepest, level) {
		switch token, _ := decoder.Token(); token {
		case json.Delim('['), json.Delim('{'):
			level++
		case json.Delim(']'), json.Delim('}'):
			level--
		}
		if level == 0 {
			return deepest
		}
	}
}

func FuzzSkipped(f *testing.F) {
	f.Add("\xff\n", `{"a":["\"[[", {}]}`)
	f.Add("deep", strings.Repeat("[", record.MaxDepth)+strings.Repeat("]", record.MaxDepth))
	f.Fuzz(func(t *testing.T, message, data string) {
		if !json.Valid([]byte(data)) || !utf8.ValidString(data) {
			return
		}
		if got, want := depth([]byte(data)), nesting([]byte(data)); got != want {
			t.Fatalf("depth is %d, want %d", got, want)
		}
		if out := skipped(message, []byte(data)); !json.Valid(out) || !utf8.Valid(out) || nesting(out) > record.MaxDepth {
			t.Fatalf("not a record: %q", out)
		}
	})
}

func TestHugeSkippedRecordBecomesAnExcerpt(t *testing.T) {
	out := skipped("m", []byte(`"`+strings.Repeat("é", record.MaxSize/2-1)+`"`))
	if want := `{"error":"m","record":"\"` + strings.Repeat("é", maxExcerpt/2-1) + `…"}`; string(out) != want {
		t.Errorf("got %.300s", out)
	}
}
