// What SQLite answers, and how a result differs from that.

package querytest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Compare fails the test unless run gives, for each query, the records that SQLite does, in any order.
func Compare(t *testing.T, data map[string]*Dataset, queries []Query, run func(Query) []string) {
	var script strings.Builder
	script.WriteString(".bail on\n.mode json\nPRAGMA case_sensitive_like = ON;\n")
	for _, d := range data {
		script.WriteString(d.sql())
	}
	for _, q := range queries {
		fmt.Fprintf(&script, "%s;\n.print ====\n", q.Theirs)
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
		got, want := decodeRows(t, "["+strings.Join(run(q), ",")+"]"), decodeRows(t, cmp.Or(answers[i], "[]"))
		if fault := difference(got, want); fault != "" {
			t.Fatalf("%s\nin SQLite: %s\n%s", q.Ours, q.Theirs, fault)
		}
		answered += min(len(want), 1)
	}
	if answered < len(queries)/2 {
		t.Errorf("only %d of %d queries had any rows", answered, len(queries))
	}
}

// sql creates the table, with the event time as t.
func (d *Dataset) sql() string {
	var b strings.Builder
	columns := slices.Concat(d.Numbers, d.Texts)
	fmt.Fprintf(&b, "CREATE TABLE raw(j, t); CREATE TABLE %s(%s, t);\n", d.Name, strings.Join(columns, ", "))
	for i, row := range d.Rows {
		fmt.Fprintf(&b, "INSERT INTO raw VALUES('%s', %d);\n", strings.ReplaceAll(row, "'", "''"), d.Times[i])
	}
	fmt.Fprintf(&b, "INSERT INTO %s SELECT j->>'%s', t FROM raw; DROP TABLE raw;\n", d.Name, strings.Join(columns, "', j->>'"))
	return b.String()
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
