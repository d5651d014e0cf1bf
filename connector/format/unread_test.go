package format

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

func TestWhatWasSkippedIsReadAgain(t *testing.T) {
	csv, numbers := spec{Format: "csv"}, map[string]string{"n": "number"}
	for name, c := range map[string]struct {
		before, after       spec
		text, payload, want string
	}{
		"encoding":        {lines, spec{Format: "lines", Encoding: "latin1"}, "a\r\ncaf\xe9\r\n", "caf\xe9", `"café"`},
		"decoded already": {spec{Format: "jsonl", Encoding: "latin1"}, spec{Format: "lines", Encoding: "latin1"}, "caf\xe9\n", "café", `"café"`},
		"element":         {array, spec{Format: "json", Encoding: "latin1"}, "[1,{\n\"a\":\"\xe9\"}]", "{\n\"a\":\"\xe9\"}", `{"a":"é"}`},
		"row":             {csv, spec{Format: "csv", Encoding: "latin1"}, "id;n;zip\na;1;01\n\xe9;2;3\n", "\xe9;2;3", `{"id":"é","n":2,"zip":"3"}`},
		"types":           {spec{Format: "csv", Types: numbers}, spec{Format: "csv", Types: map[string]string{"n": "string"}}, "n\nx\n", "x", `{"n":"x"}`},
		"columns":         {csv, spec{Format: "csv", Header: 1, Columns: []string{"a", "b", "c"}}, "a,b\n1,2\n1,2,x\n", "1,2,x", `{"a":1,"b":2,"c":"x"}`},
		"to CSV":          {jsonl, spec{Format: "csv", Columns: []string{"a", "b"}}, "x,2\n", "x,2", `{"a":"x","b":2}`},
		"to CSV, unnamed": {jsonl, csv, "x,2\n", "x,2", "it was not read as CSV"},
		"unchanged":       {jsonl, jsonl, "1\n offline\n", " offline", "invalid JSON"},
	} {
		o := readString(t, c.before, c.text, true)
		if len(o.unread) != 1 || string(o.unread[0].Payload) != c.payload || o.unread[0].Cut {
			t.Fatalf("%s: %+v", name, o)
		}
		records, err := Reread(&c.after, o.unread[0])
		got := fmt.Sprint(err)
		if len(records) == 1 {
			got = string(records[0].Data)
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
	if records, err := Reread(&lines, work.Unread{Payload: []byte("a"), Cut: true}); err == nil {
		t.Errorf("a part was read as %v", records)
	}
}

func TestEqualRowsHaveEqualContexts(t *testing.T) {
	rows := "a,b\n" + strings.Repeat("1,2\n", sampleRows)
	plain := readString(t, spec{Format: "csv"}, rows+"bad\n", true)
	warned := readString(t, spec{Format: "csv"}, rows+"a,b\nx,2\nbad\n", true)
	if a, b := plain.unread[0].Context, warned.unread[len(warned.unread)-1].Context; !bytes.Equal(a, b) {
		t.Errorf("%s and %s", a, b)
	}
}

func TestStrayQuoteCostsOneRow(t *testing.T) {
	for name, later := range map[string]string{
		"never closed":         "20,plain",
		"a quoted cell":        `20,"a, b"`,
		"an empty one":         `20,""`,
		"a cell of two lines":  "20,\"a\n21,b\"",
		"closed by a new cell": `20,",a"`,
		"past the limit":       strings.Repeat("20,"+strings.Repeat("x", record.MaxSize/2)+"\n", 2) + "20,x",
	} {
		for _, lineBreak := range []string{"\n", "\r\n", "\r"} {
			rest := strings.Repeat("11,x\n", 9) + later + "\n" + strings.Repeat("21,x\n", 980)
			read := func(row string) outcome {
				text := "id,size\n" + strings.Repeat("1,x\n", 10) + row + rest
				return readString(t, spec{Format: "csv"}, strings.ReplaceAll(text, "\n", lineBreak), true)
			}
			o, clean := read("10,\"5 inch\n"), read("")
			if len(o.unread) != 1 || string(o.unread[0].Payload) != `10,"5 inch` || !strings.HasPrefix(o.logs[0], "skipped: f:12: a quote is opened") {
				t.Fatalf("%s: %d rows are skipped: %q", name, len(o.unread), o.logs)
			}
			if len(o.records) < 1000 || strings.Join(o.records[11:], "") != strings.Join(clean.records[10:], "") {
				t.Errorf("%s: %d records, unlike the %d without that row", name, len(o.records), len(clean.records))
			}
			if len(later) > record.MaxSize {
				break // once is slow enough
			}
		}
	}
	o := readString(t, spec{Format: "csv"}, "a,b\n1,\"x\n2,\"y\n3,z\n4,\"two\nlines\",more\n5,z\n", true)
	if len(o.records) != 5 || len(o.unread) != 3 || string(o.unread[2].Payload) != "4,\"two\nlines\",more" {
		t.Errorf("two stray quotes, and a row that is only too wide: %q", o.records)
	}
}
