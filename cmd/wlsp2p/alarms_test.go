//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
)

const rulesFile = "../../examples/alarms/prometheus-rules.yml"

// alerts NAME... runs the alert rules on the metrics in the last standard output, as if those had stood for
// five minutes. Exactly the named alerts must fire, and every metric in a rule must be among them.
func alerts(ts *testscript.TestScript, args []string) {
	rules, err := os.ReadFile(rulesFile)
	ts.Check(err)
	scrape := ts.ReadFile("stdout")
	for _, name := range regexp.MustCompile(`wlsp2p_\w+`).FindAllString(string(rules), -1) {
		if !strings.Contains(scrape, "# TYPE "+name+" ") {
			ts.Fatalf("a rule has %s, which the daemon does not", name)
		}
	}
	var test strings.Builder
	test.WriteString("rule_files: [rules.yml]\ntests:\n- input_series:\n")
	for _, sample := range regexp.MustCompile(`(?m)^(wlsp2p_.*) (\S+)$`).FindAllStringSubmatch(scrape, -1) {
		if sample[1] == "wlsp2p_disk_free_bytes" { // which is the machine's affair
			sample[2] = "1"
		}
		fmt.Fprintf(&test, "  - {series: %q, values: '%sx5'}\n", sample[1], sample[2])
	}
	test.WriteString("  promql_expr_test:\n  - expr: group by (alertname) (ALERTS{alertstate='firing'})\n    eval_time: 5m\n    exp_samples:\n")
	for _, name := range args {
		fmt.Fprintf(&test, "    - {labels: '{alertname=%q}', value: 1}\n", name)
	}
	ts.Check(os.WriteFile(ts.MkAbs("rules.yml"), rules, 0o600))
	ts.Check(os.WriteFile(ts.MkAbs("rules.test.yml"), []byte(test.String()), 0o600))
	if said, err := testserver.Command("promtool", "test", "rules", ts.MkAbs("rules.test.yml")).CombinedOutput(); err != nil {
		ts.Fatalf("promtool: %v\n%s", err, said)
	}
}

func TestTheAlertRulesAreValid(t *testing.T) {
	t.Parallel()
	path, err := filepath.Abs(rulesFile)
	ct.Must(t, err)
	if said, err := testserver.Command("promtool", "check", "rules", "--lint=all", "--lint-fatal", path).CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, said)
	}
}
