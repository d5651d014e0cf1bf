// What SQLite answers.

package querytest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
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
		var want []json.RawMessage
		if err := json.Unmarshal([]byte(cmp.Or(answers[i], "[]")), &want); err != nil {
			t.Fatal(err)
		}
		if fault := Difference(run(q), want, false); fault != "" {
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
