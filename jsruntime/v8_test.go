package jsruntime

import (
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

var (
	seed     = flag.Int("seed", 1, "of the questions that scripts and V8 are asked")
	multiple = flag.Int("questions", 1, "ask so many times the usual number of questions")
)

// TestScriptsAnswerAsV8Does puts the same random questions to a script on goja, and to Node's own built-ins.
func TestScriptsAnswerAsV8Does(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		file, zone string
		count      int
		byCLDR     bool // the answers change with its version
	}{
		{"dates", "UTC", 400, true},
		{"numbers", "UTC", 600, true},
		{"texts", "UTC", 1000, false},
		{"local", "Europe/Oslo", 300, true},
		{"local", "America/Sao_Paulo", 300, true},
		{"local", "Australia/Lord_Howe", 300, true},
		{"parsing", "Europe/Zurich", 1000, false},
		{"urls", "UTC", 200, false},
	} {
		t.Run(c.file+" in "+c.zone, func(t *testing.T) {
			t.Parallel()
			if c.byCLDR {
				if version := askNode(t, "UTC", "-p", "process.versions.cldr"); !strings.HasPrefix(version, "48.") {
					t.Skipf("scripts follow CLDR 48, and this Node has %s", version)
				}
			}
			path, params := "testdata/v8/"+c.file+".mjs", fmt.Sprintf(`{"seed":%d,"count":%d}`, *seed, c.count**multiple)
			var want [][2]string
			if err := json.Unmarshal([]byte(askNode(t, c.zone, "testdata/v8/answer.mjs", path, params)), &want); err != nil {
				t.Fatal(err)
			}
			config := configure(t, `export { default } from "./v8/`+c.file+`.mjs"`)
			config.TZ, config.Params = c.zone, []byte(params)
			result := run(t, start(t, config), stateless("1"))
			if len(result.Outputs) != len(want) {
				t.Fatalf("got %d answers of %d: %s", len(result.Outputs), len(want), result.Failure)
			}
			refused := 0
			for i, output := range result.Outputs {
				var got [2]string
				if err := json.Unmarshal(output.Data, &got); err != nil {
					t.Fatal(err)
				}
				if got[1] == "unsupported" {
					refused++
				} else if got != want[i] {
					t.Errorf("-seed %d: %s\n got %s\nwant %s", *seed, got[0], got[1], want[i][1])
				}
			}
			t.Logf("refused %d of %d questions", refused, len(want))
			if refused > len(want)/2 {
				t.Error("that is too many")
			}
		})
	}
}

func askNode(t *testing.T, zone string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "node", args...)
	cmd.Env = append(cmd.Environ(), "TZ="+zone, "LC_ALL=en_US.UTF-8")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("node %s: %v", args, err)
	}
	return strings.TrimSpace(string(out))
}
