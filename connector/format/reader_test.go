package format

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

type spec = topology.Connector

type outcome struct {
	records   []string // skipped ones start with "!"
	positions [][]byte // after each chunk
	logs      []string
	unread    []work.Unread
	err       string
}

func read(t testing.TB, c spec, text io.Reader, from Position, skip bool, limit int) (o outcome) {
	t.Helper()
	c.Written = "f"
	r := NewReader(&c, text, from, skip)
	for {
		chunk, err := r.Read(limit)
		if errors.Is(err, io.EOF) {
			return o
		} else if err != nil {
			o.err = err.Error()
			return o
		}
		if n := len(chunk.Records); n == 0 || n > limit {
			t.Fatalf("a chunk of %d records", n)
		}
		for _, rec := range chunk.Records {
			if err := record.Validate(rec.Data); err != nil || bytes.ContainsAny(rec.Data, "\r\n") {
				t.Fatalf("the record %q is not JSON on one line: %v", rec.Data, err)
			}
			o.records = append(o.records, map[string]string{record.ErrorsPort: "!"}[rec.Port]+string(rec.Data))
		}
		o.unread = append(o.unread, chunk.Unread...)
		if skipped := slices.DeleteFunc(chunk.Records, func(r record.Record) bool { return r.Port == "" }); len(skipped) != len(chunk.Unread) {
			t.Fatalf("%d records are skipped, and %d unread", len(skipped), len(chunk.Unread))
		}
		for _, log := range chunk.Logs {
			o.logs = append(o.logs, log.Text)
		}
		position, err := json.Marshal(r.Position())
		if err != nil {
			t.Fatal(err)
		}
		o.positions = append(o.positions, position)
	}
}

func readString(t testing.TB, c spec, raw string, skip bool) outcome {
	t.Helper()
	text, _, err := Text(strings.NewReader(raw), c.Encoding)
	if err != nil {
		t.Fatal(err)
	}
	return read(t, c, text, Position{}, skip, 1<<20)
}

func utf16LE(ascii string) string { return strings.Join(strings.Split(ascii, ""), "\x00") + "\x00" }

const clean = `{"id":"a","n":1.5} {"id":"b","n":-2}`

var (
	jsonl = spec{Format: "jsonl"}
	array = spec{Format: "json"}
	lines = spec{Format: "lines"}
)

// A case has the format csv unless it says otherwise.
var cases = []struct {
	name      string
	spec      spec
	text      string
	want      string // records, between spaces
	warn, err string // a part of the only warning, and of the error
}{
	{name: "csv", text: "id,n\na,1.5\nb,-2\n", want: clean},
	{name: "mark, CRLF, no last break", text: "\ufeff\"id\",n\r\na,1.5\r\nb,-2", want: clean},
	{name: "CR", text: "id,n\ra,1.5\rb,-2\r", want: clean},
	{name: "UTF-16", text: "\xff\xfe" + utf16LE("id\tn\na\t1.5\nb\t-2\n"), want: clean},
	{name: "UTF-16 unmarked", text: utf16LE("id,n\na,1\n"), err: "encoding: utf-16le"},
	{name: "Latin-1", text: "id\nok\ncaf\xe9\n", want: `{"id":"ok"}`, err: "f:3: the text is not UTF-8; name its encoding"},
	{name: "Latin-1 named", spec: spec{Encoding: "latin1"}, text: "id\ncaf\xe9\n", want: `{"id":"café"}`},
	{name: "spreadsheet", text: "PK\x03\x04\x14\x00", err: "save it as CSV"},
	{name: "semicolons", text: "id;n\na;1.5\nb;-2\n", want: clean},
	{name: "sep line", text: "sep=;\nid;n\na;1.5\nb;-2\n", want: clean},
	{name: "two delimiters", text: "a,b;c\n", err: "say which with `delimiter:`"},
	{name: "decimal comma", text: "id;n\na;1,5\nb;-2\n", err: `f:2: column "n" holds "1,5"; set ` + "`decimal:"},
	{name: "decimal comma named", spec: spec{Decimal: ","}, text: "id;n\na;1,5\nb;-2\n", want: clean},
	{name: "thousands", text: "n\n\"1,234\"\n", want: `{"n":"1,234"}`, warn: "read as text"},
	{name: "thousands points", text: "id;n\na;407\nb;1.750\n", err: `f:3: column "n" holds "1.750"; set ` + "`decimal:"},
	{name: "thousands points named", spec: spec{Decimal: ","}, text: "id;n\na;1.750\nb;12.000,5\n", want: `{"id":"a","n":1750} {"id":"b","n":12000.5}`},
	{name: "three decimals named", spec: spec{Decimal: "."}, text: "id;n\na;1.750\n", want: `{"id":"a","n":1.750}`},
	{name: "thousands points in a code", spec: spec{Types: map[string]string{"n": "string"}}, text: "id;n\na;1.750\n", want: `{"id":"a","n":"1.750"}`},
	{name: "three decimals", text: "id;n\na;0.407\nb;1.750\n", want: `{"id":"a","n":0.407} {"id":"b","n":1.750}`},
	{name: "typographic minus, full-width digits", text: "id,n\na,１．５\nb,−2\n", want: clean},
	{name: "brackets", text: "n\n1\n(2)\n", want: `{"n":1}`, err: `f:3: column "n" holds "(2)"; give it the type`},
	{name: "minus last", text: "n\n2-\n1\n", err: `f:2: column "n" holds "2-"`},
	{name: "negatives named", spec: spec{Types: map[string]string{"n": "number"}}, text: "n\n(1.5)\n2-\nNA\n", want: `{"n":-1.5} {"n":-2} {"n":null}`},
	{name: "units", text: "id,n\n,kg\na,1.5\nb,-2\n", err: "f:2: `,kg` has words where the rows below have numbers"},
	{name: "units named", spec: spec{Header: 2, Columns: []string{"id", "n"}}, text: "id,n\n,kg\na,1.5\nb,-2\n", want: clean},
	{name: "units under a stated header", spec: spec{Header: 1}, text: "id,n\n,kg\na,1.5\n", err: "has words where"},
	{name: "no units", spec: spec{Types: map[string]string{"n": "string"}}, text: "n\nx\n1\n", want: `{"n":"x"} {"n":"1"}`},
	{name: "one odd cell", text: "n\n1\nx\n2\n", want: `{"n":"1"} {"n":"x"} {"n":"2"}`, warn: `f:3: column "n" is read as text`},
	{name: "missing values", text: "n\nNA\n3.5\nn/a\n#N/A\n-\nNaN\n", want: `{"n":null} {"n":3.5} {"n":null} {"n":null} {"n":null} {"n":null}`},
	{name: "marks among text", text: "a,b\nNA,NA\nn/a,NA\nDE,NA\n", want: `{"a":"NA","b":"NA"} {"a":"n/a","b":"NA"} {"a":"DE","b":"NA"}`},
	{name: "blank rows", text: "\n,\nid,n\n\na,1.5\n,\n  \nb,-2\n\n", want: clean},
	{name: "padding", text: "id , n\n a , 1.5\n \"b\" , -2\n", want: clean},
	{name: "trailing delimiters", text: "id,n,\na,1.5,,\nb,-2\n", want: clean},
	{name: "unnamed column", text: ",n\n0,1\n", want: `{"column1":0,"n":1}`},
	{name: "joined files", text: "id,n\na,1.5\n\ufeffid,n\nid,n\nb,-2\n", want: clean, warn: "f:3: this row repeats the header"},
	{name: "repeated name", text: "a,a\n1,2\n", err: "columns 1 and 2 are both named"},
	{name: "renamed", spec: spec{Columns: []string{"id", "n"}}, text: "a,a\na,1.5\nb,-2\n", want: clean},
	{name: "no header", spec: spec{Header: topology.NoHeader, Columns: []string{"id", "n"}}, text: "a,1.5\nb,-2\n", want: clean},
	{name: "no header unsaid", text: "a,1.5\nb,-2\n", want: `{"a":"b","1.5":-2}`, warn: "`header: false`"},
	{name: "title", text: "Report\n\nid;n\na;1.5\nb;-2\n", err: "`header: 3`"},
	{name: "title above years", text: "Report,,\ncity,2023,2024\na,1,2\n", err: "`header: 2`"},
	{name: "title above an empty corner", text: "Report\n,a,b\nx,1,2\n", err: "`header: 2`"},
	{name: "title with a comma", text: "Sales, by region\nid;n\na;1\n", err: "`header: 2`"},
	{name: "title as wide as the table", text: "Sales,north\nid,n\na,1\n", err: "`header: 2`"},
	{name: "quoted sep line", text: "\"sep=;\"\nid;n\na;1.5\nb;-2\n", want: clean},
	{name: "invisible padding", text: "id\u00a0,\u200bn\na,1.5\nb,-2\n", want: clean},
	{name: "header again, with more delimiters", text: "id,n\na,1.5\nid,n,\nb,-2\n", want: clean, warn: "repeats the header"},
	{name: "header again, with fewer", text: "id,n,\na,1.5,\nid,n\nb,-2\n", want: clean, warn: "repeats the header"},
	{name: "commas in a .tsv", spec: spec{Delimiter: "\t"}, text: "id,n\na,1\n", want: `{"id,n":"a,1"}`, warn: "`delimiter: \",\"`"},
	{name: "decimal commas alone", text: "n\n2\n1,5\n", err: `f:3: the only column holds "1,5"; set ` + "`decimal:"},
	{name: "decimal commas alone, named", spec: spec{Decimal: ",", Delimiter: ";"}, text: "n\n2\n1,5\n", want: `{"n":2} {"n":1.5}`},
	{
		name: "thousands named", spec: spec{Decimal: ",", Types: map[string]string{"n": "number"}},
		text: "id;n\na;1.234,5\nb;−1\u00a0000\u00a0000\nc;1.23\n", want: `{"id":"a","n":1234.5} {"id":"b","n":-1000000}`, err: `holds "1.23"`,
	},
	{name: "thousands commas named", spec: spec{Decimal: ".", Types: map[string]string{"n": "number"}}, text: "n\n\"1,234.5\"\n", want: `{"n":1234.5}`},
	{name: "thousands need the mark", spec: spec{Types: map[string]string{"n": "number"}}, text: "n\n\"1,234\"\n", err: "`decimal:`"},
	{name: "old spreadsheet", text: "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\x00", err: "save it as CSV"},
	{name: "title named", spec: spec{Header: 3}, text: "\"Report\n\nid;n\na;1.5\nb;-2\n", want: clean},
	{name: "header past the end", spec: spec{Header: 9}, text: "a\n", err: "ends before its header"},
	{name: "JSON as CSV", text: `{"a":1}`, err: "`format: jsonl`"},
	{name: "header only", text: "id,n\n"},
	{name: "quotes", text: "a,b\n\"x,\r\n\"\"y\"\"\",5\"disk\n1\n", want: `{"a":"x,\n\"y\"","b":"5\"disk"}`, err: "f:4: expected 2 cells but found 1"},
	{name: "open quote", text: "a,b\n\"x,1\ny,2\n", err: "f:2: a quote is opened and never closed"},
	{name: "open quote before a quoted cell", text: "a,b\n1,\"x\n2,y\n3,\"z\"\n", err: "f:2: a quote is opened and never closed"},
	{name: "open quote in the header", text: "a,\"b\n1,2\n", err: "f:1: cannot read the header: a quote is opened"},
	{name: "bare quote in a cell of two lines", text: "a,b\n1,\"x\nsay \"y\"\"\n", err: "f:2: in the row that runs to line 3, text follows"},
	{name: "codes, nulls, big integers", text: "zip,n\n00501,\n10001,12345678901234567890\n", want: `{"zip":"00501","n":null} {"zip":"10001","n":12345678901234567890}`},
	{name: "one null", text: "n\n\"\"\n\n1\n", want: `{"n":null} {"n":1}`},
	{
		name: "types", spec: spec{Types: map[string]string{"s": "string", "n": "number", "b": "boolean", "j": "json"}},
		text: "s,n,b,j\n1,+007,TRUE,\"[1,\n2]\"\n2,−.5,0,\n3,x,no,1\n",
		want: `{"s":"1","n":7,"b":true,"j":[1,2]} {"s":"2","n":-0.5,"b":false,"j":null}`, err: `f:5: column "n" holds "x"`,
	},
	{name: "type of no column", spec: spec{Types: map[string]string{"zpi": "string"}}, text: "zip\n1\n", err: `use one of ["zip"]`},

	{name: "jsonl", spec: jsonl, text: "\ufeff{\"id\":\"a\",\"n\":1.5} \r\n\n\ufeff{\"id\":\"b\",\"n\":-2}", want: clean},
	{name: "jsonl bad line", spec: jsonl, text: "1\n\n  {x}\n2\n", want: "1", err: "f:3: invalid JSON: expected a name in double quotes but found 'x' at column 4"},
	{name: "jsonl with commas", spec: jsonl, text: "{},\n", err: "no comma after it"},
	{name: "jsonl from Python", spec: jsonl, text: `{"a":NaN}`, err: "null in place of NaN"},
	{name: "array as jsonl", spec: jsonl, text: "[\n1]\n", err: "`format: json`"},
	{name: "xz", spec: jsonl, text: "\xfd7zXZ\x00\x00", err: "unpack it"},

	{name: "array", spec: array, text: "\ufeff[\r\n {\r\n  \"id\": \"a\",\r\n  \"n\": 1.5\r\n },{\"id\":\"b\",\"n\":-2}\r\n]\r\n", want: clean},
	{name: "array of scalars", spec: array, text: `[1,"]\"\\",null ,[[]],2]`, want: `1 "]\"\\" null [[]] 2`},
	{name: "empty array", spec: array, text: " [ ] "},
	{name: "bad element", spec: array, text: "[1,\n{\n\"a\":NaN}]", want: "1", err: "f:3: element 2 of the array"},
	{name: "cut array", spec: array, text: "[1,\n2,", want: "1 2", err: "f:2: the input ends before"},
	{name: "spare comma", spec: array, text: "[1,]", want: "1", err: "no spare commas"},
	{name: "missing comma", spec: array, text: "[1 2]", want: "1", err: "after element 1"},
	{name: "two arrays", spec: array, text: "[1]\n[2]", want: "1", err: "f:2: text follows"},
	{name: "jsonl as array", spec: array, text: "{}\n{}\n", err: "`format: jsonl`"},
	{name: "no array", spec: array, err: "is empty"},

	{name: "lines", spec: lines, text: "a\"\r\n\n\tb", want: `"a\"" "" "\tb"`},
	{name: "lines in Latin-1", spec: lines, text: "a\n\xe9\n", want: `"a"`, err: "f:2: the text is not UTF-8"},
}

func TestRead(t *testing.T) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			c.spec.Format = cmp.Or(c.spec.Format, "csv")
			o := readString(t, c.spec, c.text, false)
			if got := strings.Join(o.records, " "); got != c.want {
				t.Errorf("records %s, want %s", got, c.want)
			}
			if !strings.Contains(o.err, c.err) || c.err == "" && o.err != "" {
				t.Errorf("error %q, want %q", o.err, c.err)
			}
			if len(o.logs) != min(len(c.warn), 1) || !strings.Contains(strings.Join(o.logs, ""), c.warn) {
				t.Errorf("warnings %q, want %q", o.logs, c.warn)
			}
		})
	}
}

func TestSkippedLineBecomesAnErrorRecord(t *testing.T) {
	for format, text := range map[string]string{"jsonl": "1\nbad\n2\n", "json": "[1,\nbad,2]", "csv": "a,b\nbad\n1,2\n"} {
		o := readString(t, spec{Format: format}, text, true)
		if o.err != "" || len(o.records) < 2 || len(o.logs) != 1 || !strings.Contains(o.logs[0], "f:2: ") {
			t.Fatalf("%s: %+v", format, o)
		}
		if got := o.records[len(o.records)-2]; !strings.HasPrefix(got, `!{"error":"f:2: `) || !strings.HasSuffix(got, `,"record":"bad"}`) {
			t.Errorf("%s: %s", format, got)
		}
	}
}

func TestTypesComeFromTheFirstThousandRows(t *testing.T) {
	o := readString(t, spec{Format: "csv"}, "a,b\n"+strings.Repeat("1,1\n", 999)+"x,1\n1,y\n1,z\n1,2\n", false)
	want := []string{`{"a":"x","b":1}`, `{"a":"1","b":"y"}`, `{"a":"1","b":"z"}`, `{"a":"1","b":2}`}
	if !slices.Equal(o.records[999:], want) {
		t.Errorf("records %q", o.records[999:])
	}
	if len(o.logs) != 2 || !strings.Contains(o.logs[1], `f:1002: column "b" is numeric`) {
		t.Errorf("warnings %q, want one for each column", o.logs)
	}
}

// endless is a line that never ends.
type endless struct{}

var filler = bytes.Repeat([]byte("x"), 1<<16)

func (endless) Read(p []byte) (int, error) { return copy(p, filler), nil }

func TestLongLineIsNotHeld(t *testing.T) {
	if o := read(t, jsonl, endless{}, Position{}, false, 1); !strings.Contains(o.err, "f:1: the record is larger") {
		t.Errorf("a line without end: %q", o.err)
	}

	const length = 8 * record.MaxSize
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	probe := readerFunc(func([]byte) (int, error) {
		runtime.GC()
		runtime.ReadMemStats(&after)
		return 0, io.EOF
	})
	o := read(t, jsonl, io.MultiReader(io.LimitReader(endless{}, length), probe, strings.NewReader("\n1\nbad\n")), Position{}, true, 9)
	if len(o.records) != 3 || o.records[1] != "1" || !strings.Contains(o.logs[1], "f:3:") {
		t.Errorf("after the long line: %q", o.logs)
	}
	if u := o.unread[0]; len(u.Payload) != record.MaxSize || !u.Cut {
		t.Errorf("%d bytes of it are kept, and cut is %v", len(u.Payload), u.Cut)
	}
	if held := int64(after.HeapAlloc) - int64(before.HeapAlloc); held > 2*record.MaxSize {
		t.Errorf("%d bytes held at the end of a line of %d", held, length)
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestLargestRecordIsRead(t *testing.T) {
	largest := `"` + strings.Repeat("x", record.MaxSize-2) + `"`
	r := NewReader(&jsonl, strings.NewReader(largest+"\r\n"), Position{}, false)
	if chunk, err := r.Read(1); err != nil || string(chunk.Records[0].Data) != largest {
		t.Error(err)
	}
}

func FuzzJSONL(f *testing.F) { fuzz(f, "jsonl") }
func FuzzArray(f *testing.F) { fuzz(f, "json") }
func FuzzCSV(f *testing.F)   { fuzz(f, "csv") }
func FuzzLines(f *testing.F) { fuzz(f, "lines") }

// fuzz holds a reader to valid records that depend on nothing but the text.
func fuzz(f *testing.F, format string) {
	for i, c := range cases {
		if cmp.Or(c.spec.Format, "csv") == format {
			f.Add(c.text, uint8(i))
		}
	}
	f.Fuzz(func(t *testing.T, text string, pick uint8) {
		c := spec{Format: format}
		whole := read(t, c, strings.NewReader(text), Position{}, true, 1<<20)
		slow := read(t, c, iotest.OneByteReader(strings.NewReader(text)), Position{}, true, 1)
		if !slices.Equal(whole.records, slow.records) || whole.err != slow.err {
			t.Fatalf("at once %q, %s\nbyte by byte %q, %s", whole.records, whole.err, slow.records, slow.err)
		}
		for _, u := range whole.unread {
			if records, err := Reread(&c, u); err == nil {
				t.Fatalf("%q was skipped, and is read again as %v", u.Payload, records)
			}
		}
		if len(slow.records) == 0 {
			return
		}
		i := int(pick) % len(slow.records)
		var from Position
		if err := json.Unmarshal(slow.positions[i], &from); err != nil {
			t.Fatal(err)
		}
		rest := read(t, c, strings.NewReader(text[from.Offset:]), from, true, 3)
		if !slices.Equal(whole.records[i+1:], rest.records) || whole.err != rest.err {
			t.Fatalf("at once %q, %s\nafter record %d %q, %s", whole.records, whole.err, i, rest.records, rest.err)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	const n = 100_000
	object := `{"date":"2001/01/01 00:47","delay":66,"distance":1750,"origin":"DTW","destination":"LAS"}`
	for format, text := range map[string]string{
		"jsonl": strings.Repeat(object+"\n", n),
		"json":  "[" + strings.Repeat(object+",", n-1) + object + "]",
		"csv":   "date,delay,distance,origin,destination\n" + strings.Repeat("2001/01/01 00:47,66,1750,DTW,LAS\n", n),
	} {
		b.Run(format, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				r := NewReader(&spec{Format: format}, strings.NewReader(text), Position{}, false)
				for r.Position().Records < n {
					if _, err := r.Read(4096); err != nil {
						b.Fatal(err)
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/record")
		})
	}
}
