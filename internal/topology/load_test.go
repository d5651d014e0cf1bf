package topology

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const example = `operators:
  out:
    from: [totals, late.errors]
    sink: {type: file, path: out/totals.JSONL}
  flights:
    source: {type: file, path: flights.tsv, rate: 2.5, types: {zip: string}}
  late:
    from: flights
    script: late.js
    params: {z: 123456789012345678901234567890, a: [0x10, .5, "<1>", 2001-01-01, ~, yes]}
    browser: allow
    on_error: skip
    place: {requires: camera, allow: [pi-1, 10.0.0.0/8, site=lab], deny: ["::1"]}
  totals:
    from: late
    key: a.b
    code: |
      export default (r) => r
`

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// enter makes a folder with a script in it the working folder.
func enter(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "late flights")
	must(t, os.Mkdir(dir, 0o700))
	t.Chdir(dir)
	must(t, os.WriteFile("late.js", nil, 0o600))
}

func load(t *testing.T, name, text string) (*Topology, error) {
	must(t, os.WriteFile(name, []byte(text), 0o600))
	return Load(name, Builtin)
}

func mustLoad(t *testing.T, text string) *Topology {
	t.Helper()
	topo, err := load(t, "topology.yaml", text)
	must(t, err)
	return topo
}

func graph(t *Topology) string {
	var parts []string
	for _, op := range t.Operators {
		parts = append(parts, fmt.Sprint(op.Name, op.From))
	}
	return strings.Join(parts, " ")
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if _, ok := errors.AsType[*Error](err); !ok {
		t.Errorf("error %v, want an *Error with %q", err, parts)
		return
	}
	for _, part := range append(parts, "; ") {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}

func TestLoad(t *testing.T) {
	enter(t)
	topo := mustLoad(t, example)
	flights, late, totals, out := topo.Operator("flights"), topo.Operator("late"), topo.Operator("totals"), topo.Operator("out")
	dir, err := os.Getwd()
	must(t, err)
	for i, c := range [][2]any{
		{topo.Name, "late-flights"},
		{graph(topo), "flights[] late[flights] totals[late] out[totals late.errors]"},
		{topo.Guarantee, ExactlyOnce},
		{topo.Weights, Weights{1, 1, 1}},
		{flights.Source.Format + flights.Source.Delimiter, "csv\t"},
		{string(late.Params), `{"z":123456789012345678901234567890,"a":[16,0.5,"<1>","2001-01-01",null,"yes"]}`},
		{late.Timeout, 10 * time.Second},
		{late.Script.Path, filepath.Join(dir, "late.js")},
		{totals.Partitions, 8},
		{totals.Script.Line, 18},
		{out.Sink.Path, filepath.Join(dir, "out", "totals.JSONL")},
		{out.Sink.Format, "jsonl"},
		{topo.Errorf(late, "no %s", "good").Error(), "topology.yaml:7: no good"},
	} {
		if c[0] != c[1] {
			t.Errorf("%d: got %v, want %v", i, c[0], c[1])
		}
	}
}

func TestSpellingsOfOneTopology(t *testing.T) {
	enter(t)
	const plain = "operators:\n  a:\n    code: \"😀/\"\n    params: {n: 1e999}\n  b:\n    code: x\n    params: {n: 1e999}\n"
	encode := func(name, text string) []byte {
		topo, err := load(t, name, text)
		must(t, err)
		data, err := topo.Encode()
		must(t, err)
		return append(data, topo.Operators[0].Script.Code...)
	}
	want := encode("t.yaml", plain)
	for _, c := range [][2]string{
		{"t.yaml", "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n")},
		{"t.YML", "---\n" + strings.ReplaceAll(plain, "\n", "\r") + "---\n"},
		{"t.yaml", "operators:\n  a: &a {code: 😀/, params: {n: 1e999}}\n  b: {<<: *a, code: x}"},
		{"t.JSON", "\t{\"operators\":{\n\t\"a\":{\"code\":\"\\ud83d\\ude00\\/\",\"params\":{\"n\":1e999}},\"b\":{\"code\":\"x\",\"params\":{\"n\":1e999}}}}"},
	} {
		if got := encode(c[0], c[1]); !bytes.Equal(got, want) {
			t.Errorf("%q gives %s, want %s", c[1], got, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	enter(t)
	for _, c := range []struct {
		old, new string // an edit of the example
		line     int
		want     string
	}{
		{"browser:", "brwoser:", 11, `unknown key "brwoser" in operator "late"; did you mean "browser"?`},
		{"browser:", "enrich:", 11, `the nearest is`},
		{"rate:", "on_error:", 6, "it belongs beside"},
		{"browser: allow", "browser: alow", 11, `did you mean "allow"?`},
		{"browser: allow", "from: flights", 11, "already on line 8"},
		{"browser: allow", "timeout: 10", 11, "with its unit"},
		{"    browser", "\tbrowser", 11, "indented with a tab"},
		{"browser: allow", "browser: caf\xe9", 11, "UTF-8"},
		{"operators:", "name:\u00a0x\noperators:", 1, "no-break space"},
		{"browser: allow", "browser: *b", 11, "no anchor"},
		{"browser: allow", "browser: !env B", 11, "tag !env"},
		{"browser: allow", "browser: a: b", 11, "invalid YAML"},
		{"  totals:", "---\n  totals:", 14, "second YAML document"},
		{"from: flights", "from: flihgts", 8, `there is no operator "flihgts"; did you mean "flights"?`},
		{"from: flights", "from: [flights, totals]", 15, "totals -> late -> totals"},
		{"from: flights", "from: late", 8, "late -> late"},
		{"from: flights", "from: out", 8, "is a sink"},
		{"from: flights", "from: flights.bad", 8, "only scripts have them"},
		{"from: flights", "from: [flights, flights]", 8, "twice"},
		{"on_error: skip", "on_error: fail", 3, "give it `on_error: keep` or `on_error: skip`"},
		{"late.js", "lat.js", 9, "cannot read the script"},
		{"late.js", "~/late.js", 9, "only a shell"},
		{"0x10", "00501", 10, "in quotes"},
		{"0x10", ".inf", 10, "finite"},
		{"0x10", "&a [*a]", 10, "nest deeper"},
		{"10.0.0.0/8", "10.0.0.0/33", 13, "not an IP address or range"},
		{"10.0.0.0/8", "10.0.0.*", 13, "not an IP address or range"},
		{"site=lab", "=lab", 13, "not a label"},
		{"key: a.b", "partitions: 4", 16, "there is no `key:`"},
		{"  out:", "  o.ut:", 2, "cannot name an operator"},
		{"  out:", "  out:\n    workers: 2", 3, "means nothing on a sink"},
		{"flights.tsv", "flights.dat", 6, "add `format:`"},
		{"flights.tsv", "flights.json", 6, "`types:` is for CSV"},
		{"rate: 2.5", "encoding: ebcdic", 6, "unknown encoding"},
		{"zip: string", "zip: strng", 6, `did you mean "string"?`},
		{"out/totals.JSONL", "./flights.tsv", 4, `the file that "flights" reads`},
		{"out/totals.JSONL", "late.js, format: lines", 4, `the script of "late"`},
		{"out/totals.JSONL", "topology.yaml, format: lines", 4, "own file"},
		{"  flights:", "  again: {from: late, sink: {type: file, path: out/totals.JSONL}}\n  flights:", 5, `"out" writes`},
		{"  flights:", "  a: {source: {type: stdin}}\n  b: {source: {type: stdin}}\n  flights:", 6, "already reads standard input"},
		{example, "# nothing\n", 1, "empty"},
	} {
		_, err := load(t, "topology.yaml", strings.Replace(example, c.old, c.new, 1))
		wantError(t, err, fmt.Sprintf("topology.yaml:%d: ", c.line), c.want)
	}

	_, err := load(t, "t.json", "{\n\"operators\": {},\n}")
	wantError(t, err, "t.json:3: invalid JSON")
	_, err = load(t, "t.json", "{\n\"title\": \"x\",\n\"operators\": 1}")
	wantError(t, err, "t.json:2: unknown key", `t.json:3: "operators" is 1`)
	_, err = Load("missing.yaml", Builtin)
	wantError(t, err, "missing.yaml: ")
}

func TestSinkCannotReachASourceByALink(t *testing.T) {
	enter(t)
	must(t, os.WriteFile("in.csv", nil, 0o600))
	must(t, errors.Join(os.Link("in.csv", "hard.csv"), os.Symlink("in.csv", "soft.csv"),
		os.Symlink(".", "here"), os.Symlink("absent.csv", "dangling.csv"), os.Symlink("loop.csv", "loop.csv")))
	const text = "operators: {a: {source: {type: file, path: %s}}, b: {from: a, sink: {type: file, path: %s}}}"
	for sink, source := range map[string]string{"hard.csv": "in.csv", "soft.csv": "in.csv", "here/absent.csv": "absent.csv", "dangling.csv": "absent.csv"} {
		_, err := load(t, "t.yaml", fmt.Sprintf(text, source, sink))
		wantError(t, err, "would overwrite")
	}
	mustLoad(t, fmt.Sprintf(text, "in.csv", "loop.csv"))
}

func TestLimits(t *testing.T) {
	many, aliases := "operators:\n", "a0: &a0 [x, x]\n"
	for i := range maxOperators + 1 {
		many += fmt.Sprintf("  op%d: {code: x}\n", i)
	}
	for i := range 30 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for want, text := range map[string]string{
		"the limit is 256": many,
		"aliases expanded": aliases,
		"limit of 1 MiB":   strings.Repeat("#", maxFileSize+1),
		"nest deeper":      strings.Repeat("[", 100) + strings.Repeat("]", 100),
	} {
		_, err := parse("t.yaml", []byte(text), Builtin, nil)
		wantError(t, err, want)
	}
}

func TestDecodeChecksWhatItIsGiven(t *testing.T) {
	topo, err := parse("t.yaml", []byte(example), Builtin, nil)
	must(t, err)
	data, err := topo.Encode()
	must(t, err)
	for _, c := range [][3]string{
		{`"version":6`, `"version":99`, "upgrade wlsp2p"},
		{`"version":6,`, ``, "no format version"},
		{`"operators":[`, `"operators":[null,`, "damaged"},
		{`"partitions":8`, `"partitions":0`, "damaged"},
		{`"operator":"flights"`, `"operator":"totals"`, "cycle"},
		{`"name":"out"`, `"name":"late"`, "same name"},
		{`"medium":"files"`, `"medium":"tape"`, "no known `type:`"},
		{`}`, ``, "damaged"},
	} {
		_, err := Decode(bytes.Replace(data, []byte(c[0]), []byte(c[1]), 1))
		wantError(t, err, c[2])
	}
}

// Whatever is accepted survives encoding, and whatever is not has a line.
func FuzzParse(f *testing.F) {
	f.Add(example, false)
	f.Add(queried, false)
	f.Add(oneSource+policy, false)
	for _, operator := range verdicts {
		f.Add(operator.document(), true)
	}
	f.Fuzz(func(t *testing.T, text string, isJSON bool) {
		_, _ = Decode([]byte(text)) // must not panic
		topo, err := expand(map[bool]string{false: "t.yaml", true: "t.json"}[isJSON], text)
		if err != nil {
			if mistake, ok := errors.AsType[*Error](err); !ok || mistake.Line == 0 {
				t.Fatalf("an error without a line: %v", err)
			}
			return
		}
		data, err := topo.Encode()
		must(t, err)
		decoded, err := Decode(data)
		must(t, err)
		if again, err := decoded.Encode(); err != nil || !bytes.Equal(again, data) {
			t.Fatalf("encoded as %s, and then as %s: %v", data, again, err)
		}
	})
}
