package lab

import (
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestFigures(t *testing.T) {
	// Due at 0, 1, 2, 2.25, 2.5 and 2.75 s, and stored at 0.25, 1.25, 3.5, 3.5, 3.5 and 4 s.
	r := &Result{Trial: Trial{Load: Load{{2, 1}, {4, 4}}}, LatencyMs: []int{250, 250, 1500, 1250, 1000, 1250}}
	r.use(-1, map[string]int{"a": 1})
	r.use(1, map[string]int{"a": 1})
	r.use(2, map[string]int{"a": 3, "b": 2})
	r.use(3, map[string]int{"b": 1})
	r.use(5, map[string]int{})
	peers, workers := r.MeanUsage()
	for name, c := range map[string]struct{ got, want []float64 }{
		"load":        {[]float64{r.Load.Due(3), r.Load.Seconds(), r.End()}, []float64{2.25, 3, 4}},
		"throughputs": {r.Throughputs(0, 4, 2, 1), []float64{1, 0.5, 1.5}},
		"latencies":   {r.Latencies(1, 2.5), []float64{250, 1500, 1250}},
		"pauses":      {[]float64{r.LongestPause(0, 1), r.LongestPause(2, 3), r.LongestPause(3.6, 9)}, []float64{1, 2.25, 0.5}},
		"usage":       {[]float64{float64(len(r.Usage)), peers, workers}, []float64{4, 1.25, 2}},
		"quantiles":   {[]float64{Quantile([]float64{4, 1, 2, 9}, 0.5), Quantile([]float64{4, 1}, 1)}, []float64{3, 4}},
	} {
		if !slices.EqualFunc(c.got, c.want, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
	if most := r.MostWorkers(); !maps.Equal(most, map[string]int{"a": 3, "b": 2}) {
		t.Errorf("the most workers are %v", most)
	}
}

func TestOnlyExactOutputPasses(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "node", "--input-type=module", "--eval", `
		import encrypt from "../../../examples/triple-des/encrypt.js";
		import { tweet } from "../../../examples/triple-des/tweets.js";
		for (const id of [0, 1, 2]) console.log(JSON.stringify(encrypt({ began: 7, ...tweet(id) }, { params: { key: "`+key+`" } })));
	`).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	l := slices.Collect(strings.Lines(string(out)))
	for name, text := range map[string]string{
		"exact":     l[0] + l[1] + l[2],
		"short":     l[0] + l[1],
		"repeated":  l[0] + l[1] + l[1],
		"reordered": l[0] + l[2] + l[1],
		"garbled":   l[0] + l[1] + strings.Replace(l[2], `"cipher":"`, `"cipher":"AAAA`, 1),
	} {
		path := filepath.Join(t.TempDir(), "out.jsonl")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if began, err := check(t.Context(), ".", path, 3, key); (err == nil && began.UnixMilli() == 7) != (name == "exact") {
			t.Errorf("%s output gives %v, %v", name, began, err)
		}
	}
}
