package topology

import (
	"reflect"
	"strings"
	"testing"
)

const withVars = `vars:
  site: lab   # where
  limit: 30
  qos: 0
  password: "p@ss/hunter2"
  broker: "mqtt://app:${password}@${site}.local"
name: heat-${site}
operators:
  in: {source: {type: mqtt, url: "${broker}", topic: "${site}/#", qos: "${qos}", client_id: "${limit}"}}
  hot: {query: "STREAM * FROM in WHERE t > ${limit}"}
  note:
    from: hot
    params: {limit: "${limit}", text: "over ${limit}", plain: "$${limit}"}
    code: "export default (r) => ` + "`${site}`" + `"
  out: {from: note, sink: {type: http, url: "http://${site}.local/hunter2?k=${KEY}", token: "${TOKEN}"}}
`

func TestVarsAreFilledInEverywhereButInCode(t *testing.T) {
	top, err := parse("t.yaml", []byte(withVars), Builtin, map[string]string{"site": "7", "limit": "25.5", "TOKEN": "1234"})
	must(t, err)
	in, out, note := top.Operator("in").Source, top.Operator("out").Sink, top.Operator("note")
	got := []any{top.Name, in.URL, in.Topics[0], in.QoS, in.ClientID, top.Operator("hot").Query, string(note.Params), note.Script.Code, out.URL, out.Token}
	want := []any{
		"heat-7", "mqtt://app:p%40ss%2Fhunter2@7.local", "7/#", 0, "25.5", "STREAM * FROM in WHERE t > 25.5",
		`{"limit":25.5,"text":"over 25.5","plain":"${limit}"}`, "export default (r) => `${site}`", "http://7.local/hunter2?k=${KEY}", "1234",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestMistakesInVars(t *testing.T) {
	bomb := "vars:\n  a: " + strings.Repeat("x", 1000) + "\n  b: " + strings.Repeat("${a}", 100) + "\n  c: " + strings.Repeat("${b}", 100) + "\n"
	for _, c := range []struct{ old, new, set, want string }{
		{"", "", "sight=x", `--set sight: the topology has no ${sight} outside code; the nearest is`},
		{"", "", "limit=high", "t.yaml:3: --set limit: the value is not of the same kind as 30"},
		{"t > ${limit}", "t > ${limt}", "", "t.yaml:10: ${limt} has no value here"},
		{"site: lab", `site: "${ENV}"`, "", "t.yaml:7: ${ENV} has no value here"},
		{"site: lab", `site: "${limit}"`, "", "t.yaml:2: ${limit} is defined further down"},
		{"site: lab", "site:", "", `t.yaml:2: "site" is empty`},
		{"site: lab", "site: [a]", "", `t.yaml:2: "site" is a list`},
		{"site: lab", "my-site: a", "", `"my-site" cannot name a var`},
		{"  out:", "  ${site}:", "site=hot", `the key "hot" is already on line 10`},
		{`${limit}"}
  note`, `${limit} AND )"}
  note`, "limit=1000000000000000", "t.yaml:10:57: "},
		{"vars:\n", bomb, "", "with its vars filled in, the file exceeds"},
	} {
		set := map[string]string{}
		if name, value, ok := strings.Cut(c.set, "="); ok {
			set[name] = value
		}
		if _, err := parse("t.yaml", []byte(strings.Replace(withVars, c.old, c.new, 1)), Builtin, set); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func FuzzTheStoredTextHasWhatWasSetAndNoSecret(f *testing.F) {
	const sink = `{"from": "in", "sink": {"type": "http", "url": "http://${site}/", "token": "${TOKEN}"}}`
	const operators = `"operators": {"in": {"source": {"type": "stdin"}}, "out": ` + sink + "}"
	for name, text := range map[string]string{
		"block.yaml": withVars, "crlf.yaml": "\ufeff" + strings.ReplaceAll(withVars, "\n", "\r\n"), "none.yaml": "  " + operators, "ended.yaml": operators + "\n...\n",
		"empty.yaml": "vars: {}\n" + operators, "none.json": "{" + operators + "}", "some.json": `{"vars": {"n": 1, "site": "a"}, ` + operators + "}",
	} {
		set := map[string]string{"site": "plant", "TOKEN": "hunter2 \"x\""}
		top, err := parse(name, []byte(text), Builtin, set)
		if err != nil {
			f.Fatal(err)
		}
		if hidden, err := top.HideInFile(name, []byte(text)); err != nil || strings.Contains(string(hidden), "hunter2") || !strings.Contains(string(hidden), "http://${site}") {
			f.Fatalf("%s is stored with %v as\n%s", name, err, hidden)
		}
		f.Add(name, text, set["site"], set["TOKEN"])
	}
	f.Fuzz(func(t *testing.T, name, text, site, token string) {
		top, err := parse(name, []byte(text), Builtin, map[string]string{"site": site, "TOKEN": token})
		if err != nil {
			return
		}
		hidden, err := top.HideInFile(name, []byte(text))
		if err != nil {
			return // it is refused, so nothing is stored
		}
		again, err := parse(name, hidden, Builtin, nil)
		if err != nil || again.Exposed() || again.Name != top.Name {
			t.Fatalf("%v in\n%s", err, hidden)
		}
		texts := top.Hide()
		reveal := func(op *Operator) Remote { return op.Remote().Reveal(func(name string) string { return texts[name] }) }
		for i, op := range again.Operators {
			if op.Query != top.Operators[i].Query || op.Remote() != nil && !reflect.DeepEqual(reveal(op), reveal(top.Operators[i])) {
				t.Errorf("it is stored as\n%s", hidden)
			}
		}
	})
}
