package testnet_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

// An oracle is SQLite with some files of JSON lines as its tables.
type oracle struct {
	dir    string
	tables map[string]string // the columns of NAME.jsonl, with spaces between
}

// agrees checks that lines are the rows of an SQL query, in any order.
func (o oracle) agrees(t *testing.T, name, sql string, lines []string) {
	t.Helper()
	var script strings.Builder
	for table, columns := range o.tables {
		var fields []string
		for column := range strings.FieldsSeq(columns) {
			fields = append(fields, fmt.Sprintf("value ->> '%s' AS %[1]s", column))
		}
		fmt.Fprintf(&script, "CREATE TABLE %s AS SELECT %s FROM json_each('[' || replace(rtrim(readfile('%[1]s.jsonl'), char(10)), char(10), ',') || ']');\n",
			table, strings.Join(fields, ", "))
	}
	cmd := exec.CommandContext(t.Context(), "sqlite3", "-bail", "-json", ":memory:", script.String()+sql)
	cmd.Dir, cmd.Stderr = o.dir, t.Output()
	out, err := cmd.Output()
	var rows []json.RawMessage
	if err != nil || json.Unmarshal(out, &rows) != nil {
		t.Fatalf("%s: sqlite3 gave no rows (%v); it must be installed, in version 3.38 or later", name, err)
	}
	if err := workload.CompareLines(canonical(t, rows), canonical(t, lines)); err != nil {
		t.Errorf("%s, once sorted: %v", name, err)
	}
}

// canonical sorts objects and their members, and spells each number one way.
func canonical[T string | json.RawMessage](t *testing.T, objects []T) (sorted []string) {
	t.Helper()
	for _, object := range objects {
		var members map[string]any
		if err := json.Unmarshal([]byte(object), &members); err != nil {
			t.Fatalf("%s: %v", object, err)
		}
		for name, value := range members {
			if number, ok := value.(float64); ok {
				members[name] = json.Number(fmt.Sprintf("%.14g", number)) // some versions of SQLite print only 15 digits
			}
		}
		text, _ := json.Marshal(members)
		sorted = append(sorted, string(text))
	}
	slices.Sort(sorted)
	return sorted
}
