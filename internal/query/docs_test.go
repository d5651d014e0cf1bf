// The examples in docs/queries.md are run.

package query_test

import (
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/query/expr"
	"github.com/wlsp2p/wlsp2p/testnet/querytest"
)

func reference(t testing.TB, pattern string) [][]string {
	text, err := os.ReadFile("../../docs/queries.md")
	if err != nil {
		t.Fatal(err)
	}
	matches := regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1)
	if len(matches) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return matches
}

const exampleQuery = "(?s)```sql\n(.*?)```"

func TestDocumentedQueries(t *testing.T) {
	data := querytest.Load(t, rand.New(rand.NewPCG(1, 1)), "../..")
	data["log"] = &querytest.Dataset{Rows: []string{`"an ERROR"`}, Times: []int64{0}}
	for _, example := range reference(t, exampleQuery) {
		d := newDriver(t, example[1], env, 1)
		d.maxJob = 100
		names, _ := query.Streams(example[1])
		for _, name := range names {
			for n, row := range data[name].Rows {
				d.feed(name, row, data[name].Times[n])
			}
		}
		if d.finish(); len(d.results) == 0 || len(d.warnings) > 0 {
			t.Errorf("%s gave %d rows, and the warnings %q", example[1], len(d.results), d.warnings)
		}
	}
}

func TestDocumentedExpressions(t *testing.T) {
	for _, example := range reference(t, "`([^`]+)` → `([^`]+)`") {
		if got := evaluate(t, example[1], "{}"); got != example[2] {
			t.Errorf("%s is %s, want %s", example[1], got, example[2])
		}
	}
}

func TestEveryFunctionIsDocumented(t *testing.T) {
	var named []string
	for _, match := range reference(t, "`([A-Z][A-Z_0-9]+)") {
		named = append(named, match[1])
	}
	if missing := slices.DeleteFunc(expr.Builtins(), func(name string) bool { return slices.Contains(named, name) }); len(missing) > 0 {
		t.Error(strings.Join(missing, ", "))
	}
}
