// Generated queries over messy, shuffled files must agree with SQLite over the clean rows.

package main

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/testnet/querytest"
)

var (
	seedFlag    = flag.Uint64("seed", 1, "of the generated queries; 0 for a new one")
	queriesFlag = flag.Int("queries", 30, "how many to generate")
)

func TestMessyFilesAgreeWithSQLite(t *testing.T) {
	t.Parallel()
	seed := cmp.Or(*seedFlag, rand.Uint64())
	t.Logf("to repeat: go test ./cmd/wlsp2p -run MessyFiles -seed %d -queries %d", seed, *queriesFlag)
	m := mess{rand.New(rand.NewPCG(seed, 0))}
	data, folder := querytest.Load(t, m.Rand, "../.."), t.TempDir()
	names := []string{"airports", "flights", "weather"}
	for _, name := range names {
		data[name].Shuffle(m.Rand)
		for _, err := range []error{
			os.WriteFile(filepath.Join(folder, name+".csv"), m.csv(data[name]), 0o600),
			os.WriteFile(filepath.Join(folder, name+".jsonl"), m.jsonl(data[name]), 0o600),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	queries := make([]querytest.Query, *queriesFlag)
	for i := range queries {
		queries[i] = querytest.Generate(m.Rand, data, true)
	}
	querytest.Compare(t, data, queries, func(q querytest.Query) []string {
		args := []string{"query", q.Ours, "--time", "flights=log.time", "--time", "weather=log.time"}
		for i, flag := range []string{"--table", "--from", "--from"} {
			args = append(args, flag, names[i]+"="+names[i]+m.oneOf(".csv", ".jsonl"))
		}
		var stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), "wlsp2p", args...)
		cmd.Dir, cmd.Stderr, cmd.Env = folder, &stderr, append(os.Environ(), "GORACE=atexit_sleep_ms=0")
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%q: %v\n%s", args, err, &stderr)
		}
		return slices.Collect(strings.Lines(string(out)))
	})
}

// A mess writes values in any of the ways that leave no doubt of what they are.
type mess struct{ *rand.Rand }

func (m mess) oneOf(choices ...string) string { return choices[m.IntN(len(choices))] }

func (m mess) time(unixMs int64) string {
	zurich, _ := timestamp.Zone("Europe/Zurich")
	if t := time.UnixMilli(unixMs); m.IntN(2) == 0 {
		return timestamp.Format(t.UTC(), m.oneOf("%FT%T.%LZ", "%Y/%m/%d %R", "%Y%m%dT%H%M%S"))
	}
	return timestamp.Format(time.UnixMilli(unixMs).In(zurich), m.oneOf("%FT%T%:z", "%F %T %Z"))
}

func fieldsOf(row string) (fields map[string]any) {
	decoder := json.NewDecoder(strings.NewReader(row))
	decoder.UseNumber()
	_ = decoder.Decode(&fields) // json.Marshal wrote it
	return fields
}

func (m mess) jsonl(d *querytest.Dataset) (text []byte) {
	for i, row := range d.Rows {
		fields := fieldsOf(row)
		for _, name := range d.Numbers {
			if n, ok := fields[name].(json.Number); ok && m.IntN(2) == 0 {
				fields[name] = n.String()
			}
		}
		fields["log.time"] = []any{m.time(d.Times[i]), d.Times[i], d.Times[i] / 1000}[m.IntN(3)]
		line, _ := json.Marshal(fields)
		text = append(append(text, line...), '\n')
	}
	return text
}

func (m mess) csv(d *querytest.Dataset) []byte {
	lines := [][]string{slices.Concat(d.Texts, d.Numbers, []string{"log.time"})}
	for i, row := range d.Rows {
		var cells []string
		fields := fieldsOf(row)
		for _, name := range d.Texts {
			text, _ := fields[name].(string)
			cells = append(cells, text)
		}
		for _, name := range d.Numbers {
			cells = append(cells, m.cell(fields[name]))
		}
		lines = append(lines, append(cells, m.time(d.Times[i])))
	}
	var text bytes.Buffer
	_ = csv.NewWriter(&text).WriteAll(lines) // a buffer cannot fail
	return text.Bytes()
}

func (m mess) cell(number any) string {
	n, ok := number.(json.Number)
	if !ok {
		return m.oneOf("", "n/a", "N/A", "NA", "NULL", "-")
	}
	fullWidth := strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return r - '0' + '０'
		}
		return r
	}, n.String())
	return m.oneOf(n.String(), n.String(), strings.Replace(n.String(), "-", "−", 1), fullWidth)
}
