package topology

import (
	"path/filepath"
	"testing"
)

const branching = `operators:
  in: {source: {type: file, path: in.csv, types: {zip: string}}}
  a: {from: in, code: x}
  b: {from: a, code: x, key: k, on_error: skip}
  odd: {from: b.odd, code: x}
  odds: {from: odd, sink: {type: stdout}}
  out: {from: [b, b.odd, b.errors], sink: {type: file, path: out.jsonl}}
`

func TestReplaceSource(t *testing.T) {
	enter(t)
	topo := mustLoad(t, branching)
	whole := graph(topo)
	wantError(t, topo.ReplaceSource("inn", "x.csv"), `did you mean "in"?`)
	wantError(t, topo.ReplaceSource("out", "x.csv"), "is a sink")
	wantError(t, topo.ReplaceSource("b", "x.dat"), "does not show a format")
	wantError(t, topo.ReplaceSource("b", "out.jsonl"), "would overwrite")
	if graph(topo) != whole {
		t.Errorf("errors left %s", graph(topo))
	}

	for _, c := range []struct {
		file, kind, format, delimiter string
		types                         int
	}{
		{"x.tsv", "file", "csv", "\t", 1},
		{"x.csv", "file", "csv", "", 1},
		{"-", "stdin", "csv", "", 1},
		{"x.json", "file", "json", "", 0},
	} {
		must(t, topo.ReplaceSource("in", c.file))
		got := topo.Operator("in").Source
		if got.Type != c.kind || got.Format != c.format || got.Delimiter != c.delimiter || len(got.Types) != c.types || filepath.IsAbs(got.Path) != (c.kind == "file") || graph(topo) != whole {
			t.Errorf("%s gives %+v in %s", c.file, got, graph(topo))
		}
	}

	must(t, topo.ReplaceSource("b", "-"))
	if got := graph(topo); got != "b[] out[b b.errors]" || topo.Operator("b").Source.Format != "jsonl" {
		t.Errorf("replacing a script leaves %s", got)
	}
	data, err := topo.Encode()
	must(t, err)
	_, err = Decode(data)
	must(t, err)
}

func TestReplaceSourceKeepsAnUpstreamThatOthersRead(t *testing.T) {
	enter(t)
	topo := mustLoad(t, "operators: {in: {source: {type: stdin}}, a: {from: in, code: x}, b: {from: in, code: x}}")
	wantError(t, topo.ReplaceSource("a", "-"), "already reads standard input")
	must(t, topo.ReplaceSource("a", "x.csv"))
	if got := graph(topo); got != "in[] a[] b[in]" {
		t.Error(got)
	}
}

func TestPrint(t *testing.T) {
	enter(t)
	topo := mustLoad(t, branching+"  print-a: {from: a, code: x}")
	whole := graph(topo)
	wantError(t, topo.Print("ou"), `did you mean "out"?`)
	wantError(t, topo.Print("a.errors"), "on_error: skip")
	for _, op := range []string{"a", "a", "b.errors", "out", "odds"} {
		must(t, topo.Print(op))
	}
	if got, want := graph(topo), whole+" print-a-2[a] print-b-errors[b.errors] print-out[b b.odd b.errors]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
