package testfile

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/harness"
)

func read(t *testing.T, text string) (*File, error) {
	dir := t.TempDir()
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "t.test.yaml"), []byte(text), 0o600), os.WriteFile(filepath.Join(dir, "t.yaml"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	return Read(filepath.Join(dir, "t.test.yaml"))
}

func FuzzARecordedCaseIsReadAsItWasWritten(f *testing.F) {
	for _, data := range []string{
		`{"a b":[1e400,-0,12345678901234567890123,true,null],"<<":{},"null":"No","":[]}`, `"\ud83c\udf0a \u0000\u007f\u0085\u2028 # : \/"`, `"2026-01-01"`, `"1_0"`, `"_1"`, `1E5`,
	} {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if record.Validate([]byte(text)) != nil || text != strings.TrimSpace(text) {
			return
		}
		data := json.RawMessage(text)
		written := Format(Case{
			Name: text, Scenario: harness.Scenario{Given: []harness.Given{{Operator: "shop.orders", Steps: []api.TestStep{{Record: data}}}}},
			Expect: []Expectation{{Output: "out", Records: []json.RawMessage{data}}},
		})
		file, err := read(t, written)
		if err != nil && (len(text) > 120 || strings.Contains(err.Error(), "already on line")) { // past YAML's limits, or with a field twice
			return
		} else if err != nil {
			t.Fatalf("%v in\n%s", err, written)
		}
		want, c := record.Key(data, nil), file.Cases[0]
		if given, expected := record.Key(c.Given[0].Steps[0].Record, nil), record.Key(c.Expect[0].Records[0], nil); (given != want || expected != want) && !strings.Contains(want, `\ud`) {
			t.Errorf("got %s and %s from\n%s", given, expected, written)
		}
	})
}

func FuzzReadNamesTheFileOfAnyMistake(f *testing.F) {
	f.Add("cases:\n- {name: 1, set: {a: 1}, ignore: [a.b], given: {in: [{record: &r [1], topic: t, meta: {}, time: 0}, {wait: 1s}, {end: true}]}, expect: {out: [*r]}}")
	f.Add("cases: [[], {given: [], expect: {out: {}}}, {given: {in: [1, {wait: []}]}}]")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := read(t, text)
		if err != nil && !strings.Contains(err.Error(), "t.test.yaml:") || err == nil && len(file.Cases[0].Expect) == 0 {
			t.Errorf("got %+v, %v", file, err)
		}
	})
}
