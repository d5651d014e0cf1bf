// Generated queries over real data must agree with SQLite on the same rows.

package query_test

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

var (
	seedFlag    = flag.Uint64("seed", 1, "of the generated queries; 0 for a new one")
	queriesFlag = flag.Int("queries", 100, "how many to generate")
)

// A dataset is a sample of a file. Some cells are made null or left out, and
// the rows are a little out of order.
type dataset struct {
	name           string
	numbers, texts []string
	rows           []string
	times          []int64
}

const (
	hour     = int64(3600_000)
	lateness = 24 * 30 * hour
)

func load(t *testing.T, rng *rand.Rand, name, path, layout string, pick func([][]string) [][]string) *dataset {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	lines, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	d, header := &dataset{name: name}, lines[0]
	for i, column := range header {
		if record.IsNumber([]byte(lines[1][i])) {
			d.numbers = append(d.numbers, column)
		} else {
			d.texts = append(d.texts, column)
		}
	}
	lines = pick(lines[1:])
	for range len(lines) / 5 {
		i := rng.IntN(len(lines) - 3)
		j := i + rng.IntN(3)
		lines[i], lines[j] = lines[j], lines[i]
	}
	for _, line := range lines {
		row, at := map[string]any{}, time.Unix(0, 0)
		for i, cell := range line {
			switch luck := rng.IntN(30); {
			case header[i] == "date":
				row["date"] = cell
				at, _ = time.Parse(layout, cell)
			case luck == 0:
			case luck == 1:
				row[header[i]] = nil
			case slices.Contains(d.numbers, header[i]):
				row[header[i]] = json.Number(cell)
			default:
				row[header[i]] = cell
			}
		}
		data, _ := json.Marshal(row)
		d.rows, d.times = append(d.rows, string(data)), append(d.times, at.UnixMilli())
	}
	return d
}

func loadAll(t *testing.T, rng *rand.Rand) map[string]*dataset {
	codes := map[string]bool{}
	flights := load(t, rng, "flights", "../../examples/late-flights/flights.csv", "2006/01/02 15:04", func(lines [][]string) [][]string {
		lines = lines[rng.IntN(len(lines)-300):][:300]
		for _, line := range lines {
			codes[line[3]], codes[line[4]] = true, true
		}
		return lines
	})
	airports := load(t, rng, "airports", "testdata/airports.csv", "", func(lines [][]string) [][]string {
		return slices.DeleteFunc(lines, func(line []string) bool { return codes[line[0]] == (rng.IntN(60) == 0) })
	})
	weather := load(t, rng, "weather", "testdata/weather.csv", time.DateOnly, func(lines [][]string) [][]string {
		slices.SortStableFunc(lines, func(a, b []string) int { return cmp.Compare(a[1], b[1]) })
		return lines[rng.IntN(len(lines)-200):][:200]
	})
	return map[string]*dataset{"flights": flights, "airports": airports, "weather": weather}
}

// sql creates the table, with the event time as t.
func (d *dataset) sql() string {
	var b strings.Builder
	columns := slices.Concat(d.numbers, d.texts)
	fmt.Fprintf(&b, "CREATE TABLE raw(j, t); CREATE TABLE %s(%s, t);\n", d.name, strings.Join(columns, ", "))
	for i, row := range d.rows {
		fmt.Fprintf(&b, "INSERT INTO raw VALUES('%s', %d);\n", strings.ReplaceAll(row, "'", "''"), d.times[i])
	}
	fmt.Fprintf(&b, "INSERT INTO %s SELECT j->>'%s', t FROM raw; DROP TABLE raw;\n", d.name, strings.Join(columns, "', j->>'"))
	return b.String()
}

func TestAgreesWithSQLite(t *testing.T) {
	seed := cmp.Or(*seedFlag, rand.Uint64())
	t.Logf("to repeat: go test ./internal/query -run SQLite -seed %d -queries %d", seed, *queriesFlag)
	rng := rand.New(rand.NewPCG(seed, 0))
	data := loadAll(t, rng)

	var script strings.Builder
	script.WriteString(".bail on\n.mode json\nPRAGMA case_sensitive_like = ON;\n")
	for _, d := range data {
		script.WriteString(d.sql())
	}
	queries := make([]both, *queriesFlag)
	for i := range queries {
		queries[i] = (&generator{Rand: rng, data: data}).query()
		fmt.Fprintf(&script, "%s;\n.print ====\n", queries[i].theirs)
	}
	var stderr bytes.Buffer
	sqlite := exec.CommandContext(t.Context(), "sqlite3", "-init", os.DevNull, ":memory:")
	sqlite.Stdin, sqlite.Stderr = strings.NewReader(script.String()), &stderr
	out, err := sqlite.Output()
	if err != nil {
		t.Fatalf("the sqlite3 command, which this test needs: %v\n%s", err, &stderr)
	}

	answers, answered := strings.Split(string(out), "====\n"), 0
	for i, q := range queries {
		d := newDriver(t, q.ours, env, rng.Uint64())
		d.maxJob, d.lateness = 1+rng.IntN(200), lateness
		if strings.Contains(q.ours, "flights") { // small, so that state expires on the way
			d.lateness = 12 * hour
		}
		names, _ := query.Streams(q.ours)
		for _, name := range names {
			for n, row := range data[name].rows {
				d.feed(name, row, data[name].times[n])
			}
		}
		d.finish()
		if len(d.late) > 0 {
			t.Fatalf("%s: late: %s", q.ours, d.late[0])
		}
		got, want := decodeRows(t, "["+strings.Join(d.results, ",")+"]"), decodeRows(t, cmp.Or(answers[i], "[]"))
		if fault := difference(got, want); fault != "" {
			t.Fatalf("%s\nin SQLite: %s\n%s", q.ours, q.theirs, fault)
		}
		answered += min(len(want), 1)
	}
	if answered < len(queries)/2 {
		t.Errorf("only %d of %d queries had any rows", answered, len(queries))
	}
}

// A row holds the columns c0, c1 and so on. Booleans are numbers, as in SQLite.
type row []any

func decodeRows(t *testing.T, text string) (rows []row) {
	var objects []map[string]any
	if err := json.Unmarshal([]byte(text), &objects); err != nil {
		t.Fatal(err)
	}
	for _, object := range objects {
		r := make(row, len(object))
		for i := range r {
			if r[i] = object[fmt.Sprint("c", i)]; r[i] == true {
				r[i] = 1.0
			} else if r[i] == false {
				r[i] = 0.0
			}
		}
		rows = append(rows, r)
	}
	return rows
}

func alike(a, b any) bool {
	x, isNumber := a.(float64)
	y, alsoNumber := b.(float64)
	return a == b || isNumber && alsoNumber && math.Abs(x-y) <= 1e-9*max(1, math.Abs(x))
}

// difference describes a row that only one side has, if there is any.
func difference(got, want []row) string {
	if len(got) != len(want) {
		return fmt.Sprintf("got %d rows, want %d", len(got), len(want))
	}
	// Sorting cannot pair rows whose numbers are only alike, so they are
	// bucketed by their texts and then searched.
	texts := func(r row) (key string) {
		for _, cell := range r {
			text, _ := cell.(string)
			key += text + "\x00"
		}
		return key
	}
	buckets := map[string][]row{}
	for _, r := range want {
		buckets[texts(r)] = append(buckets[texts(r)], r)
	}
	for _, r := range got {
		bucket := buckets[texts(r)]
		i := slices.IndexFunc(bucket, func(other row) bool { return slices.EqualFunc(r, other, alike) })
		if i < 0 {
			return fmt.Sprintf("SQLite does not have %v; it has %v", r, bucket[:min(len(bucket), 5)])
		}
		buckets[texts(r)] = slices.Delete(bucket, i, i+1)
	}
	return ""
}
