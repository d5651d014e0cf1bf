package topology

import (
	"strings"
	"testing"
)

// These are as ledgers hold them, and must never be changed.
var stored = map[string]string{
	"operators: {in: {source: {type: stdin}}}": `{"version":1,"name":"t","operators":[{"name":"in","source":{"type":"stdin","format":"jsonl"},"browser":"never"}],` +
		`"guarantee":"exactly-once","weights":{"energy":1,"cpu":1,"cost":1}}`,
	"{controller: manual, operators: {in: {source: {type: sensor, kind: motion}, view: {type: line, x: time, y: z, key: peer}}}}": `{"version":2,"name":"t",` +
		`"operators":[{"name":"in","source":{"type":"sensor","kind":"motion","format":"jsonl"},"browser":"only","view":{"type":"line","x":"time","y":["z"],"key":"peer"}}],` +
		`"guarantee":"exactly-once","weights":{"energy":1,"cpu":1,"cost":1},"controller":"manual"}`,
}

func TestEachStoredFormatOpensAndIsUsedOnlyWhenNeeded(t *testing.T) {
	for text, want := range stored {
		parsed, err := parse("t.yaml", []byte(text))
		must(t, err)
		decoded, err := Decode([]byte(want))
		must(t, err)
		for _, top := range []*Topology{parsed, decoded} {
			got, err := top.Encode()
			must(t, err)
			if strings.TrimSpace(string(got)) != want {
				t.Errorf("got  %swant %s", got, want)
			}
		}
	}
}
