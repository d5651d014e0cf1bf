package parquet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

func newWriter(types map[string]string) *Writer {
	return &Writer{Declared: Declared{Types: types, Zone: time.FixedZone("", 3600)}, History: History{}}
}

func write(w *Writer, records ...string) (file []byte, changes []string, err error) {
	var to bytes.Buffer
	changes, err = w.Write(&to, func() io.Reader { return strings.NewReader(strings.Join(append(records, ""), "\n")) }, "label")
	return to.Bytes(), changes, err
}

func read(file []byte, from int64) (records []string, _ error) {
	r, err := NewReader(bytes.NewReader(file), int64(len(file)), from, "")
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for len(records) < 1e5 {
		chunk, err := r.Read(1000, nil)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		for _, r := range chunk.Records {
			records = append(records, string(r.Data))
		}
	}
	return records, nil
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func duck(t *testing.T, dir, statements string) []string {
	t.Helper()
	rows, err := testserver.DuckDB(dir, statements)
	ct.Must(t, err)
	return rows
}

func TestColumnsAreLeftOutAndTakenUpAgainAtAnyRow(t *testing.T) {
	dir := t.TempDir()
	duck(t, dir, `COPY (SELECT i, 'r' || i AS s, list_transform(range(i % 700), n -> 'e' || n) AS list FROM range(5000) t(i)) TO 'f.parquet' (ROW_GROUP_SIZE 2048)`)
	file, err := os.ReadFile(filepath.Join(dir, "f.parquet"))
	ct.Must(t, err)
	r, err := NewReader(bytes.NewReader(file), int64(len(file)), 0, "")
	ct.Must(t, err)
	defer r.Close()
	for turn := 0; r.Rows < 5000; turn++ {
		chunk, err := r.Read(333, [][]string{nil, {"s"}, {"list"}, {"s", "gone"}}[turn%4])
		ct.Must(t, err)
		for n, rec := range chunk.Records {
			i, list := int(r.Rows)-len(chunk.Records)+n, []string{}
			for e := range i % 700 {
				list = append(list, fmt.Sprintf(`"e%d"`, e))
			}
			s, l, row := fmt.Sprintf(`"s":"r%d"`, i), `"list":[`+strings.Join(list, ",")+"]", fmt.Sprintf(`"$row":%d`, i+1)
			whole := fmt.Sprintf(`"i":%d,%s,%s`, i, s, l)
			if want := "{" + []string{whole, row + "," + s, row + "," + l, whole}[turn%4] + "}"; string(rec.Data) != want {
				t.Fatalf("got %.80s, want %.80s", rec.Data, want)
			}
		}
	}
}

func TestDuckDBReadsWhatIsWritten(t *testing.T) {
	dir, w := t.TempDir(), newWriter(map[string]string{"at": "timestamp", "code": "string"})
	save := func(name string, records ...string) []string {
		file, changes, err := write(w, records...)
		ct.Must(t, err)
		ct.Must(t, os.WriteFile(filepath.Join(dir, name), file, 0o600))
		return changes
	}
	save("1.parquet",
		`{"n":9007199254740993,"x":1,"at":"2026-01-01 10:00","code":7,"o":{"l":[1,null]},"items":[{"s":"é\n"},null],"mixed":1,"later":null,"v":20}`,
		`{ "x" : 2.5, "n":0, "n":-1, "at":"2026-01-01T10:00:00.000001Z","o":{"l":[]},"mixed":"a","big":123456789012345678901234567890}`,
	)
	expect(t, duck(t, dir, "SELECT column_name || ' ' || column_type FROM (DESCRIBE SELECT * EXCLUDE later FROM '1.parquet')"),
		"n BIGINT", "x DOUBLE", "at TIMESTAMP WITH TIME ZONE", "code VARCHAR", "o STRUCT(l BIGINT[])", "items STRUCT(s VARCHAR)[]", "mixed JSON", "v BIGINT", "big JSON")
	expect(t, duck(t, dir, `SELECT n, x, epoch_us("at"), code, o.l, length(items[1].s), items[2], mixed, big FROM '1.parquet'`),
		"9007199254740993|1.0|1767258000000000|7|[1, NULL]|2|NULL|1|NULL",
		`-1|2.5|1767261600000001|NULL|[]|NULL|NULL|"a"|123456789012345678901234567890`)

	expect(t, save("2.parquet", `{"x":3,"later":[true],"v":20.5,"n":null}`), "v from integer to number")
	expect(t, duck(t, dir, "SELECT typeof(x), typeof(n) FROM '2.parquet'"), "DOUBLE|BIGINT")
	save("3.parquet")
	expect(t, duck(t, dir, "SELECT count(*), sum(v), count(later[1]) FROM read_parquet('*.parquet', union_by_name = true)"), "3|40.5|1")
}

func TestADeclaredTypeRefusesWhatItCannotHold(t *testing.T) {
	d := newWriter(map[string]string{"i": "integer", "n": "number", "b": "boolean", "t": "timestamp"}).Declared
	for data, fits := range map[string]bool{
		`{"i":1.0,"n":1,"b":false,"t":1767258000}`: true, `{"i":null}`: true,
		`{"i":1.5}`: false, `{"i":"1"}`: false, `{"n":"1"}`: false, `{"n":1e999}`: false, `{"b":0}`: false, `{"t":"soon"}`: false,
	} {
		if err := d.Check([]byte(data)); (err == nil) != fits {
			t.Errorf("%s gives %v", data, err)
		}
	}
}

func TestNamesThatAreDataDoNotBecomeColumns(t *testing.T) {
	var nested, top []string
	for i := range maxColumns + 1 {
		nested, top = append(nested, fmt.Sprintf(`{"a":{"k%d":1}}`, i)), append(top, fmt.Sprintf(`{"k%d":1}`, i))
	}
	for want, records := range map[string][]string{nested[0]: nested, `{"record":{"k0":1}}`: top} {
		file, _, err := write(newWriter(nil), records...)
		ct.Must(t, err)
		got, err := read(file, 0)
		ct.Must(t, err)
		expect(t, got[:1], want)
	}
}

func jsonValue(depth int) *rapid.Generator[any] {
	return rapid.Custom(func(t *rapid.T) any {
		switch kind := rapid.IntRange(0, 6).Draw(t, "kind"); {
		case kind >= 5 && depth > 0:
			return rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "c.d", ""}), jsonValue(depth-1), 0, 3).Draw(t, "object")
		case kind >= 3 && depth > 0:
			return rapid.SliceOfN(jsonValue(depth-1), 0, 3).Draw(t, "array")
		}
		return rapid.SampledFrom([]any{nil, nil, nil, 1, 2, -0.5, "", "\"é\n", true}).Draw(t, "scalar")
	})
}

// withoutNulls drops the members that are null, since a column cannot tell them from those that are missing.
func withoutNulls(value any) any {
	switch v := value.(type) {
	case map[string]any:
		maps.DeleteFunc(v, func(_ string, member any) bool { return withoutNulls(member) == nil })
	case []any:
		for _, element := range v {
			withoutNulls(element)
		}
	}
	return value
}

func TestAnyRecordsComeBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var records []string
		for _, value := range rapid.SliceOfN(jsonValue(4), 1, 3).Draw(t, "values") {
			data, _ := json.Marshal(map[string]any{"v": value, "w": []any{value, nil, value}})
			records = append(records, string(data))
		}
		file, _, err := write(newWriter(nil), records...)
		got, readErr := read(file, 0)
		if err != nil || readErr != nil || len(got) != len(records) {
			t.Fatalf("got %q, %v and %v", got, err, readErr)
		}
		for i := range got {
			var was, is any
			if err := errors.Join(json.Unmarshal([]byte(records[i]), &was), json.Unmarshal([]byte(got[i]), &is)); err != nil || !reflect.DeepEqual(withoutNulls(was), withoutNulls(is)) {
				t.Fatalf("%s came back as %s: %v", records[i], got[i], err)
			}
		}
	})
}

func fromDuckDB(t *testing.T, query, options string) []byte {
	dir := t.TempDir()
	duck(t, dir, fmt.Sprintf("COPY (%s) TO 'f.parquet' (FORMAT parquet%s)", query, options))
	file, err := os.ReadFile(filepath.Join(dir, "f.parquet"))
	ct.Must(t, err)
	return file
}

func TestDuckDBsTypesAreRead(t *testing.T) {
	cases := [][2]string{
		{"4294967295::UINTEGER", "4294967295"}, {"-1::TINYINT", "-1"}, {"18446744073709551615::UBIGINT", "18446744073709551615"},
		{"0.1::FLOAT", "0.1"}, {"1e21::DOUBLE", "1e+21"}, {"'nan'::DOUBLE", "null"}, {"NULL", "null"}, {"true", "true"},
		{"1.50::DECIMAL(4, 2)", "1.50"}, {"-0.005::DECIMAL(18, 3)", "-0.005"}, {"-12345678901234567890.12::DECIMAL(38, 2)", "-12345678901234567890.12"},
		{"DATE '1969-12-31'", `"1969-12-31"`}, {"TIME '10:11:12.5'", `"10:11:12.500"`}, {"'infinity'::TIMESTAMP", "null"},
		{"TIMESTAMP '2026-01-02 03:04:05.123456'", `"2026-01-02T03:04:05.123456"`}, {"TIMESTAMPTZ '2026-01-02 03:04:05+01'", `"2026-01-02T02:04:05.000Z"`},
		{"TIMESTAMP_NS '1960-01-02 03:04:05.123456789'", `"1960-01-02T03:04:05.123456789"`}, {"TIMESTAMP_MS '2026-01-02 03:04:05.5'", `"2026-01-02T03:04:05.500"`},
		{"INTERVAL '1 month 2 days 3.5 seconds'", `"P1M2DT3.5S"`}, {"UUID '550e8400-e29b-41d4-a716-446655440000'", `"550e8400-e29b-41d4-a716-446655440000"`},
		{`'\xFF'::BLOB`, `"/w=="`}, {`'é"'`, `"é\""`}, {"'x'::ENUM('x')", `"x"`}, {`'{"a": [1]}'::JSON`, `{"a":[1]}`},
		{"[[1, NULL], [], NULL]", "[[1,null],[],null]"}, {"{a: [{b: 1}, NULL], c: NULL::INT}", `{"a":[{"b":1},null],"c":null}`},
		{"MAP {1: ['x'], 2: NULL}", `{"1":["x"],"2":null}`}, {"NULL::STRUCT(a INT[], b INT)", "null"},
	}
	var columns, want []string
	for i, c := range cases {
		columns, want = append(columns, fmt.Sprintf("%s AS c%d", c[0], i)), append(want, fmt.Sprintf(`"c%d":%s`, i, c[1]))
	}
	for _, options := range []string{"", ", PARQUET_VERSION V2"} {
		got, err := read(fromDuckDB(t, "SELECT "+strings.Join(columns, ", "), options), 0)
		ct.Must(t, err)
		expect(t, got, "{"+strings.Join(want, ",")+"}")
		columns, want = columns[1:], want[1:] // the library refuses DuckDB's deltas of an unsigned integer beyond 2³¹
	}
}

func TestReadingResumesAtAnyRow(t *testing.T) {
	const rows = 5000
	for _, codec := range []string{"snappy", "zstd", "gzip", "lz4", "brotli, PARQUET_VERSION V2"} {
		file := fromDuckDB(t, fmt.Sprintf("SELECT i, range(i %% 3) AS l, 's' || i %% 7 AS s FROM range(%d) AS t(i)", rows), ", ROW_GROUP_SIZE 2048, COMPRESSION "+codec)
		for _, from := range []int{0, 1, 2047, 2048, 4999, rows} {
			var want []string
			for i := from; i < rows; i++ {
				want = append(want, fmt.Sprintf(`{"i":%d,"l":[%s],"s":"s%d"}`, i, []string{"", "0", "0,1"}[i%3], i%7))
			}
			if got, err := read(file, int64(from)); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s from row %d gives %d rows, %.60q and %v", codec, from, len(got), got[:min(len(got), 1)], err)
			}
		}
	}
}

func TestWhatIsNotAWholeFileIsNamed(t *testing.T) {
	file, _, err := write(newWriter(nil), `{"a":1}`)
	ct.Must(t, err)
	for want, data := range map[string][]byte{"cut short": file[:len(file)-1], "not a Parquet file": []byte(`{"a":1,"b":2}`), "set `format:`": nil} {
		if _, err := read(data, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	file, _, _ := write(newWriter(nil), `{"a":[{"b":1.5}],"c":"x","d":[1,"y"]}`)
	f.Add(file)
	f.Fuzz(func(t *testing.T, file []byte) {
		records, _ := read(file, 0)
		for _, data := range records {
			if err := record.Validate([]byte(data)); err != nil {
				t.Errorf("%q: %v", data, err)
			}
		}
	})
}

func BenchmarkWrite(b *testing.B) {
	var lines []byte
	for n := range 100_000 {
		lines = fmt.Appendf(lines, `{"time":"2026-01-01T00:00:00.%03dZ","host":"host-%d","severity":%d,"n":%d,"took":%d.25,"message":"GET /orders/%[4]d answered"}`+"\n", n%1000, n%50, n%8, n, n%9973)
	}
	b.SetBytes(int64(len(lines)))
	for b.Loop() {
		if _, err := newWriter(nil).Write(io.Discard, func() io.Reader { return bytes.NewReader(lines) }, ""); err != nil {
			b.Fatal(err)
		}
	}
}
