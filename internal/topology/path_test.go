package topology

import (
	"fmt"
	"testing"
)

func pipe(source, sink string) string {
	return fmt.Sprintf("operators:\n  in:\n    source: {type: file, path: %s}\n  out:\n    from: in\n    sink: {type: file, path: %s}\n", source, sink)
}

func TestPathsShowTheirFormat(t *testing.T) {
	enter(t)
	for path, want := range map[string]string{
		`"a[1].csv"`: "csv", "a.log.1": "lines", "a.log, follow: true": "lines",
		"a.tsv.gz": "csv\t", "logs/a.log*": "lines", `"*.jsonl-20261225.GZ"`: "jsonl",
	} {
		topo := mustLoad(t, pipe(path, "out/a.json"))
		if c := topo.Operator("in").Source; fmt.Sprint(c.Format, c.Delimiter) != want {
			t.Errorf("%s is %+v, want %q", path, c, want)
		}
	}
}

func TestMistakesInPaths(t *testing.T) {
	enter(t)
	for text, want := range map[string]string{
		pipe("a.log", "a.log, url: http://h/{ip}"): "t.yaml:6: YAML takes",
		pipe("a.log", "a.log, token: ${TOKEN}"):    "t.yaml:6: YAML takes",
		pipe("*.log", "out.jsonl"):                 "t.yaml:3: YAML takes",
		pipe("a[12].log", "out.jsonl"):             "t.yaml:3: YAML takes",
		pipe(`"*.jsonl"`, "out.jsonl"):             "would read what this sink writes",
		pipe(`"**/*.jsonl"`, "new/out.jsonl"):      "would read what this sink writes",
		pipe("a.log", "a.jsonl.gz, append: true"):  "cannot append",
		"```yaml\n" + pipe("a.log", "out.jsonl"):   "t.yaml:1: this is the fence",
	} {
		_, err := load(t, "t.yaml", text)
		wantError(t, err, want)
	}
	_, err := load(t, "t.json", "\n")
	wantError(t, err, "the file is empty")
}

func TestReplacedSourceEndsUnlessItIsFollowedAgain(t *testing.T) {
	enter(t)
	topo := mustLoad(t, pipe("a.log, follow: true", "out.jsonl"))
	must(t, topo.ReplaceSource("in", "old/*.log.gz"))
	if c := topo.Operator("in").Source; c.Follow || c.Format != FormatLines {
		t.Errorf("replaced by %+v", c)
	}
	if topo.Follow("in"); !topo.Operator("in").Source.Follow {
		t.Error("it is not followed")
	}
}
