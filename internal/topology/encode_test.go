package topology

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// These are as ledgers hold them, and must never be changed.
var stored = map[string]string{
	"operators: {in: {source: {type: stdin}, on_error: fail}}": `{"version":1,"name":"t","operators":[{"name":"in","source":{"type":"stdin","format":"jsonl"},"browser":"never"}],` +
		`"guarantee":"exactly-once","weights":{"energy":1,"cpu":1,"cost":1}}`,
	"operators: {in: {source: {type: stdin}}}": `{"version":6,"name":"t","operators":[{"name":"in","source":{"type":"stdin","format":"jsonl"},` +
		`"skip_errors":true,"keep_errors":true,"browser":"never"}],"guarantee":"exactly-once","weights":{"energy":1,"cpu":1,"cost":1}}`,
	"{controller: manual, operators: {in: {source: {type: sensor, kind: motion}, on_error: fail, view: {type: line, x: time, y: z, key: peer}}}}": `{"version":2,"name":"t",` +
		`"operators":[{"name":"in","source":{"type":"sensor","kind":"motion","format":"jsonl"},"browser":"only","view":{"type":"line","x":"time","y":["z"],"key":"peer"}}],` +
		`"guarantee":"exactly-once","weights":{"energy":1,"cpu":1,"cost":1},"controller":"manual"}`,
	`operators:
  in: {source: {type: mqtt, url: "mqtt://h", topic: a/+, password: "${P}"}, place: {each: role=web}, on_error: fail}
  geo: {from: in, lookup: {url: "http://h/{ip}", into: geo, cache: 1s}, on_error: fail}
  out: {from: geo, sink: {type: sql, url: "${DB}", table: t, upsert: id}, retry: {for: 1s}, buffer: {max: 1MB, when_full: drop_oldest}, on_error: fail}`: `{"version":5,"name":"t","operators":[` +
		`{"name":"in","source":{"type":"mqtt","format":"json","url":"mqtt://h","password":"${P}","topics":["a/+"],"qos":1},"browser":"never","place":{"each":["role=web"]}},` +
		`{"name":"geo","from":[{"operator":"in"}],"lookup":{"url":"http://h/{ip}","timeout":2000000000,"into":"geo","cache":1000000000,"concurrency":16},"browser":"never"},` +
		`{"name":"out","from":[{"operator":"geo"}],"sink":{"type":"sql","format":"json","url":"${DB}","table":"t","upsert":["id"]},"browser":"never",` +
		`"retry":{"for":1000000000},"buffer":{"max":1000000,"drop_oldest":true}}],"guarantee":"exactly-once","weights":{"energy":1,"cpu":1,"cost":1}}`,
}

func TestEachStoredFormatOpens(t *testing.T) {
	for text, want := range stored {
		parsed, err := parse("t.yaml", []byte(text), Builtin, nil)
		must(t, err)
		decoded, err := Decode([]byte(want))
		must(t, err)
		if view := parsed.Operators[0].View; view != nil {
			view.Keep = 0 // a stored view stays as it was, since keeping its rows takes a new stage
		}
		for _, top := range []*Topology{parsed, decoded} {
			got, err := top.Encode()
			must(t, err)
			if withoutAbilities(got) != renewed(want) {
				t.Errorf("got  %swant %s", got, want)
			}
		}
	}
}

// The compiler may come to make other steps of the same text, so this is only decoded.
const storedQueries = `{"version":3,"name":"t","operators":[` +
	`{"name":"in","source":{"type":"stdin","format":"jsonl"},"time":{"field":"t","lateness":1000000000},"browser":"never"},` +
	`{"name":"q:read","from":[{"operator":"in"}],"step":{"version":1,"stream":"in","route":{"key":["k"]}},"of":"q","browser":"never"},` +
	`{"name":"q","from":[{"operator":"q:read"}],"step":{"version":1,"group":{"by":["k"],"aggregates":[{"name":"COUNT(*)","expr":"COUNT(*)"}],"size":60000,"slide":60000},"select":[{"name":"COUNT(*)","expr":"\"COUNT(*)\""}]},"query":"STREAM COUNT(*) FROM in GROUP BY k WINDOW TUMBLING 1m","key":"$key","partitions":8,"browser":"never"},` +
	`{"name":"o.p","source":{"type":"channel","channel":{"topology":"o","operator":"p","need":{"filter":["b > 1"],"fields":["a","b"]}},"format":"jsonl"},"browser":"never"},` +
	`{"name":"r","from":[{"operator":"o.p"}],"step":{"version":1,"stream":"o.p","where":["b > 1"],"select":[{"name":"a","expr":"a"}]},"query":"STREAM a FROM o.p WHEN b > 1","browser":"never"}],` +
	`"guarantee":"exactly-once","weights":{"energy":1,"cpu":1,"cost":1}}`

func TestStoredQueriesOpen(t *testing.T) {
	decoded, err := Decode([]byte(storedQueries))
	must(t, err)
	got, err := decoded.Encode()
	must(t, err)
	if withoutAbilities(got) != renewed(storedQueries) {
		t.Errorf("got  %swant %s", got, storedQueries)
	}
}

var storedAbilities = regexp.MustCompile(`,"abilities":\{[^}]*\}`)

func withoutAbilities(encoded []byte) string {
	return strings.TrimSpace(storedAbilities.ReplaceAllString(string(encoded), ""))
}

// A ledger keeps a connector's position only if its settings are the same, abilities included.
func TestMigrationAgreesWithTheRegistry(t *testing.T) {
	for _, end := range []string{
		`source: {type: file, path: a.csv}`, `source: {type: stdin}`, `source: {type: sensor, kind: motion}`,
		`source: {type: mqtt, url: "mqtt://h", topic: a}`, `source: {type: nats, url: "nats://h", stream: S}`,
		`source: {type: http, listen: ":80"}`, `source: {type: http, url: "http://h"}`,
		`from: in, sink: {type: file, path: b.csv}`, `from: in, sink: {type: stdout}`, `from: in, sink: {type: stdout, format: csv}`, `from: in, sink: {type: http, url: "http://h"}`,
		`from: in, sink: {type: mqtt, url: "mqtt://h", topic: a}`, `from: in, sink: {type: nats, url: "nats://h", subject: a}`,
		`from: in, sink: {type: sql, url: "sqlite:a.db", table: t}`,
	} {
		parsed, err := parse("t.yaml", []byte("operators: {in: {source: {type: file, path: in.csv}}, op: {"+end+"}}"), Builtin, nil)
		must(t, err)
		want, err := parsed.Encode()
		must(t, err)
		_, rest, _ := strings.Cut(withoutAbilities(want), ",")
		migrated, err := Decode([]byte(`{"version":5,` + rest))
		must(t, err)
		if got, err := migrated.Encode(); err != nil || string(got) != string(want) {
			t.Errorf("got  %swant %s%v", got, want, err)
		}
	}
}

// renewed returns a stored description with today's format number.
func renewed(stored string) string {
	_, rest, _ := strings.Cut(stored, ",")
	return fmt.Sprintf(`{"version":%d,%s`, NewestFormat, rest)
}
