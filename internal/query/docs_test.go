// The examples in the pages about queries are run.

package query_test

import (
	"fmt"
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
	var text []byte
	for _, page := range []string{"queries", "functions", "aggregates", "over", "joins", "patterns"} {
		more, err := os.ReadFile("../../docs/" + page + ".md")
		if err != nil {
			t.Fatal(err)
		}
		text = append(text, more...)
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
	for name, row := range map[string]string{
		"readings": `{"t":%d,"sensor":"a","v":%[1]d}`,
		"visits":   `{"t":%d,"user":"u","page":"/","ms":%[1]d,"server":"a"}`,
		"orders":   `{"id":%d,"items":[{"sku":"a","count":2}]}`,
	} {
		data[name] = &querytest.Dataset{}
		for n := range int64(5) {
			data[name].Rows, data[name].Times = append(data[name].Rows, fmt.Sprintf(row, n+1)), append(data[name].Times, (n+1)*1000)
		}
	}
	for _, example := range reference(t, exampleQuery) {
		d := newDriver(t, example[1], env, 1)
		d.maxJob, d.lateness = 100, 24*3600_000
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
