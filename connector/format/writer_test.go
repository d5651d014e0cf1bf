package format

import (
	"io"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func TestWrite(t *testing.T) {
	csv := spec{Format: "csv"}
	for _, c := range []struct {
		name      string
		spec      spec
		before    string // the text to continue
		records   string // between spaces
		want      string
		warn, err string
	}{
		{name: "jsonl", spec: jsonl, records: `1 "a"`, want: "1\n\"a\"\n"},
		{name: "lines", spec: lines, records: `"a\t\u00e9" {"b":1}`, want: "a\té\n{\"b\":1}\n"},
		{name: "array", spec: array, records: `1 2`, want: "[\n1,\n2\n]\n"},
		{name: "empty array", spec: array, want: "[\n]\n"},
		{name: "csv", spec: csv, records: `{"a":"x,\"y\"\n","b":[1]} {"b":12345678901234567890,"a":null} {"a":true}`, want: "a,b\n\"x,\"\"y\"\"\n\",[1]\n,12345678901234567890\ntrue,\n"},
		{name: "one null", spec: csv, records: `{"a":null}`, want: "a\n\"\"\n"},
		{name: "formulas", spec: csv, records: `{"=a":"=1+1"} {"=a":"-5"} {"=a":-5} {"=a":"\t@x"} {"=a":"x;=1"}`, want: "'=a\n'=1+1\n-5\n-5\n\"'\t@x\"\n\"x;=1\"\n", warn: "formula"},
		{name: "more formulas", spec: csv, records: `{"a":"+1+1"} {"a":"-A1"} {"a":"＝1"} {"a":"-"} {"a":"\r=1"}`, want: "a\n'+1+1\n'-A1\n'＝1\n-\n\"'\r=1\"\n", warn: "formula"},
		{name: "european", spec: spec{Format: "csv", Delimiter: ";", Decimal: ",", Header: topology.NoHeader}, records: `{"a":1.5,"b":"x.y"}`, want: "1,5;x.y\n"},
		{name: "new field", spec: csv, records: `{"a":1} {"a":2,"b":3}`, err: "`columns:`"},
		{name: "listed columns", spec: spec{Format: "csv", Columns: []string{"b", "a"}}, records: `{"a":1,"c":2} {"d":3,"b":4}`, want: "b,a\n,1\n4,\n", warn: `"c" is not written`},
		{name: "listed columns, no records", spec: spec{Format: "csv", Columns: []string{"a"}}, want: "a\n"},
		{name: "first is no object", spec: csv, records: `1`, err: "not an object"},
		{name: "later is no object", spec: csv, records: `{"a":1} [1]`, err: "not an object"},

		{name: "after a last line without a break", spec: jsonl, before: "1", records: `2`, want: "1\n2\n"},
		{name: "after an array", spec: array, before: "[[]]\r\n", records: `2`, want: "[[],\n2\n]\n"},
		{name: "after an empty array", spec: array, before: "[ ]", records: `2`, want: "[\n2\n]\n"},
		{name: "after no array", spec: array, before: "{}", err: "does not hold a JSON array"},
		{name: "after a header", spec: csv, before: "\ufeffb;'=a\n1;2", records: `{"=a":4,"b":3}`, want: "\ufeffb;'=a\n1;2\n3;4\n"},
		{name: "after another header", spec: spec{Format: "csv", Columns: []string{"a"}}, before: "b\n", err: "differs from `columns:`"},
		{name: "after UTF-16", spec: jsonl, before: "\xff\xfe1\x00", err: "not UTF-8"},
	} {
		t.Run(c.name, func(t *testing.T) {
			o, keep, err := Continue(&c.spec, io.NewSectionReader(strings.NewReader(c.before), 0, int64(len(c.before))))
			text, warnings := []byte(c.before[:keep]), []string{}
			batches := [][]record.Record{nil}
			for data := range strings.FieldsSeq(c.records) {
				batches = append(batches, []record.Record{{Data: []byte(data)}})
			}
			for i := 0; i < len(batches) && err == nil; i++ {
				more, next, logs, failure := o.Append(text, &c.spec, batches[i])
				text, o, err = more, next, failure
				for _, log := range logs {
					warnings = append(warnings, log.Text)
				}
			}
			if err != nil || c.err != "" {
				if err == nil || c.err == "" || !strings.Contains(err.Error(), c.err) {
					t.Errorf("error %v, want %q", err, c.err)
				}
				return
			}
			if got := string(text) + Ending(&c.spec); got != c.want {
				t.Errorf("wrote %q, want %q", got, c.want)
			}
			if len(warnings) != min(len(c.warn), 1) || !strings.Contains(strings.Join(warnings, ""), c.warn) {
				t.Errorf("warnings %q, want %q", warnings, c.warn)
			}
		})
	}
}

func TestRefusalsAreWhatCSVCannotHold(t *testing.T) {
	var records []record.Record
	for _, data := range []string{`"offline"`, `{}`, `{"a":1}`, `{"b":2}`, `{"a":3}`} {
		records = append(records, record.Record{Data: []byte(data)})
	}
	refused := Output{}.Refusals(&spec{Format: "csv"}, records)
	if len(refused) != 3 || refused[2].Record != 3 || !strings.Contains(refused[2].Cause, `"b"`) {
		t.Errorf("refused %v", refused)
	}
}
