package topology

import (
	"strings"
	"testing"
)

const (
	oneSource = "operators: {in: {source: {type: stdin}}, out: {from: in, sink: {type: stdout}}}\n"
	policy    = `priority: {default: 2, tz: Europe/Zurich, from: in, schedule: [{from: 22:00, to: "6:00", value: 10}]}
utility: priority * POWER(1 - delay / 0.2, 2) * bandwidth
reconfigure: {threshold: 10 %, max_delay: 220ms, min_bandwidth: 5Mbps}
`
	// As a ledger holds it, and never to be changed.
	storedPolicy = `{"version":4,"name":"t","operators":[{"name":"in","source":{"type":"stdin","format":"jsonl"},"browser":"never"},` +
		`{"name":"out","from":[{"operator":"in"}],"sink":{"type":"stdout","format":"jsonl"},"browser":"never"}],"guarantee":"exactly-once","weights":{"energy":1,"cpu":1,"cost":1},` +
		`"priority":{"default":2,"tz":"Europe/Zurich","schedule":[{"from":1320,"to":360,"value":10}],"from":"in"},` +
		`"utility":"priority * POWER(1 - delay / 0.2, 2) * bandwidth","reconfigure":{"threshold":0.1,"max_delay":220000000,"min_bandwidth":625000}}`
)

func TestAStoredPolicyOpens(t *testing.T) {
	parsed, err := parse("t.yaml", []byte(strings.Replace(oneSource, "stdin}", "stdin}, on_error: fail", 1)+policy), Builtin, nil)
	must(t, err)
	decoded, err := Decode([]byte(storedPolicy))
	must(t, err)
	for _, top := range []*Topology{parsed, decoded} {
		got, err := top.Encode()
		if must(t, err); withoutAbilities(got) != renewed(storedPolicy) {
			t.Errorf("got  %swant %s", got, storedPolicy)
		}
	}
	formula, err := Formula(decoded.Utility)
	must(t, err)
	if u, _ := formula.Of(0.1, 0.5, 1, 8, 0); u != 1 {
		t.Errorf("the formula gives %v", u)
	}
	_, err = Decode([]byte(strings.Replace(storedPolicy, "POWER", "MIGHT", 1)))
	wantError(t, err, "damaged")
}

func TestMistakesInAPolicy(t *testing.T) {
	for text, want := range map[string]string{
		"utility: priority * dealy":                               `t.yaml:2:21: utility: there is no dealy; did you mean "delay"`,
		"utility: POWR(delay, 2)":                                 "t.yaml:2:10: utility:",
		"utility: 1 - delay /":                                    "t.yaml:2:21: utility:",
		"utility: SUM(delay)":                                     "t.yaml:2:10: utility:",
		"utility: delay < 1":                                      "gives no number",
		"utility: " + strings.Repeat("1+", 1000) + "1":            "the limit is 2000",
		"priority: high":                                          "a number above 0",
		"priority: {from: ni}":                                    `did you mean "in"`,
		"priority: {from: out}":                                   "is a sink",
		"priority: {tz: Zurich}":                                  "such as Europe/Zurich",
		"priority: {schedule: {from: 6, to: 7, value: 1}}":        "24-hour clock",
		"priority: {schedule: {from: 6:00, to: 06:00, value: 1}}": "ends when it begins",
		"reconfigure: {threshold: 0.1}":                           "such as 10%",
		"reconfigure: {min_bandwidth: 5MB}":                       "5Mbps or 2MB/s",
		"reconfigure: {treshold: 1%}":                             `did you mean "threshold"`,
	} {
		if _, err := parse("t.yaml", []byte(oneSource+text), Builtin, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", text, err, want)
		}
	}
}
