// Package querytest generates queries and their data, and asks SQLite or DuckDB for their results.
package querytest

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A Dataset is a sample of a file. Some cells are made null or left out, and
// the rows are a little out of order.
type Dataset struct {
	Name           string
	Numbers, Texts []string // its columns
	Rows           []string // as JSON
	Times          []int64  // of the rows
}

const hour = int64(3600_000)

func load(t *testing.T, rng *rand.Rand, name, path, layout string, pick func([][]string) [][]string) *Dataset {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	lines, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	d, header := &Dataset{Name: name}, lines[0]
	for i, column := range header {
		if record.IsNumber([]byte(lines[1][i])) {
			d.Numbers = append(d.Numbers, column)
		} else {
			d.Texts = append(d.Texts, column)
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
			case slices.Contains(d.Numbers, header[i]):
				row[header[i]] = json.Number(cell)
			default:
				row[header[i]] = cell
			}
		}
		data, _ := json.Marshal(row)
		d.Rows, d.Times = append(d.Rows, string(data)), append(d.Times, at.UnixMilli())
	}
	return d
}

// Load returns flights, airports and weather. root is the folder of the repository.
func Load(t *testing.T, rng *rand.Rand, root string) map[string]*Dataset {
	codes := map[string]bool{}
	flights := load(t, rng, "flights", root+"/examples/late-flights/flights.csv", "2006/01/02 15:04", func(lines [][]string) [][]string {
		lines = lines[rng.IntN(len(lines)-300):][:300]
		for _, line := range lines {
			codes[line[3]], codes[line[4]] = true, true
		}
		return lines
	})
	airports := load(t, rng, "airports", root+"/internal/query/testdata/airports.csv", "", func(lines [][]string) [][]string {
		return slices.DeleteFunc(lines, func(line []string) bool { return codes[line[0]] == (rng.IntN(60) == 0) })
	})
	weather := load(t, rng, "weather", root+"/internal/query/testdata/weather.csv", time.DateOnly, func(lines [][]string) [][]string {
		slices.SortStableFunc(lines, func(a, b []string) int { return cmp.Compare(a[1], b[1]) })
		return lines[rng.IntN(len(lines)-200):][:200]
	})
	return map[string]*Dataset{"flights": flights, "airports": airports, "weather": weather}
}

// Shuffle puts the rows in any order.
func (d *Dataset) Shuffle(rng *rand.Rand) {
	rng.Shuffle(len(d.Rows), func(i, j int) {
		d.Rows[i], d.Rows[j], d.Times[i], d.Times[j] = d.Rows[j], d.Rows[i], d.Times[j], d.Times[i]
	})
}
