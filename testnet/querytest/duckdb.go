// What DuckDB answers.

package querytest

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector/testserver"
)

// DuckDB returns the records that each query gives. Their tables are the files NAME.jsonl in a folder.
func DuckDB(t testing.TB, dir string, tables, queries []string) (answers [][]string) {
	t.Helper()
	var script strings.Builder
	script.WriteString("SET autoinstall_known_extensions = false; SET threads = 1;\n")
	script.WriteString("SET disabled_optimizers = 'common_subplan';\n") // with which 1.5.1 crashes on two like ASOF JOINs
	for _, name := range tables {
		fmt.Fprintf(&script, "CREATE TABLE %s AS FROM read_json('%[1]s.jsonl');\n", name)
	}
	for _, q := range queries {
		fmt.Fprintf(&script, "SELECT to_json(answer) FROM (%s\n) answer;\n.print ====\n", q)
	}
	var stderr bytes.Buffer
	duckdb := testserver.Command("duckdb", "-init", os.DevNull, "-bail", "-list", "-noheader")
	duckdb.Dir, duckdb.Stdin, duckdb.Stderr = dir, strings.NewReader(script.String()), &stderr
	out, err := duckdb.Output()
	if err != nil {
		t.Fatalf("duckdb, which `make servers` installs: %v\n%s\nat %s", err, &stderr, queries[min(bytes.Count(out, []byte("====\n")), len(queries)-1)])
	}
	for _, answer := range strings.Split(string(out), "====\n")[:len(queries)] {
		answers = append(answers, strings.FieldsFunc(strings.ReplaceAll(answer, ":NaN", ":null"), func(r rune) bool { return r == '\n' }))
	}
	return answers
}
