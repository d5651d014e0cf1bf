package topology

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

// operatorsWith returns one of each kind whose secrets differ.
func operatorsWith(r Remote) map[string]*Operator {
	return map[string]*Operator{
		"source":  {Name: "a", Source: &Connector{Abilities: Abilities{Medium: Network}, Remote: r}},
		"webhook": {Name: "a", Sink: &Connector{Abilities: Abilities{Medium: Network, SecretPath: true}, Remote: r}},
		"lookup":  {Name: "a", Lookup: &Lookup{Remote: r}},
	}
}

func TestWhichPartsOfAURLAreHidden(t *testing.T) {
	for _, c := range []struct{ kind, url, want string }{
		{"source", "postgres://u:p@h:5432/db?sslmode=disable", "postgres://*@h:5432/db?*"},
		{"source", "postgres://app:${PASS}@h/db", "postgres://*:${PASS}@h/db"},
		{"source", "postgres://${USER}:${PASS}@h/db", "postgres://${USER}:${PASS}@h/db"},
		{"source", "mqtt://u:p@ss@h", "mqtt://*@h"},
		{"source", "mqtt://u:p/w?x#y@h", "mqtt://*@h"},
		{"source", "nats://u:p@a,nats://u:p@b", "nats://*@a,nats://*@b"},
		{"source", "http://h:${PORT}/users/@me?mail=a@b", "http://h:${PORT}/users/@me?*"},
		{"source", "sqlite:a?b.db", "sqlite:a?b.db"},
		{"webhook", "https://h", "https://h"},
		{"webhook", "https://h/", "https://h/"},
		{"webhook", "https://h/T0/B0?x", "https://h/*?*"},
		{"webhook", "${BASE}/bot${TOKEN}/send", "${BASE}/*${TOKEN}/*"},
		{"webhook", "https://h/{braces}", "https://h/*"},
		{"lookup", "https://h/geo/{ip}?lat={a.lat}&lon={lon}&key=${KEY}", "https://h/geo/{ip}?lat={a.lat}&lon={lon}&key=${KEY}"},
		{"lookup", "https://h/geo?key=k&ip={ip}&sig=s", "https://h/geo?*&ip={ip}&*"},
	} {
		op := operatorsWith(Remote{URL: c.url})[c.kind]
		New("t", op).Hide()
		if got := sealed.ReplaceAllString(op.Remote().URL, "*"); got != c.want {
			t.Errorf("of the %s %s, %s is left; want %s", c.kind, c.url, got, c.want)
		}
	}
}

func FuzzRevealUndoesHide(f *testing.F) {
	for _, text := range []string{"http://u:p@h/a?b=c", "Bearer ${T}", "a$${b}$", "${A}/x&y=${B}:", "http://h/{a}?x={b}&&c", "${sealed:a.token}x"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		written := Remote{URL: text, Token: text, Headers: map[string]string{"A!": text, "A?": text}}
		if slices.Contains(reference.FindAllString(text, -1), "${") {
			t.Skip("no topology may have that")
		}
		for kind, op := range operatorsWith(written) {
			top := New("t", op)
			texts := top.Hide()
			if top.Exposed() {
				t.Errorf("the %s is still exposed: %+v", kind, op.Remote())
			}
			if got := op.Remote().Reveal(func(name string) string { return texts[name] }); !reflect.DeepEqual(got, written) {
				t.Errorf("the %s is hidden as %+v, and revealed as %+v", kind, op.Remote(), got)
			}
		}
	})
}

func FuzzAFileIsHiddenAsItsTopologyIs(f *testing.F) {
	const head = "operators:\n  in: {source: {type: http, listen: ':1'}}\n"
	for _, sink := range []string{
		"{type: http, url: 'http://h/hunter2', token: \"hunter2 \\\" x\", headers: {X.Y: 'it''s hunter2'}}",
		"{type: http, url: 'http://h', token: &t !!str hunter2, headers: {A: *t}}",
		"\n      type: http\n      url: http://u:hunter2@h # why\n      token: hunter2\n        and more\n",
		"\r\n      type: http\r\n      token: >- # folded\r\n        hunter2\r\n        twice\r\n      url: http://h\r\n",
		"\n      <<: {type: http, token: hunter2}\n      url: http://h\n      tls:\n        cert: ${C}\n        key: |\n          -----BEGIN hunter2\n          x\n",
	} {
		text := head + "  out:\n    from: in\n    sink: " + sink
		if _, err := parse("t.yaml", []byte(text), Builtin, nil); err != nil {
			f.Fatal(err)
		}
		f.Add("t.yaml", text)
	}
	f.Add("t.json", `{"$schema": "é", "operators": {"in": {"source": {"type": "http", "listen": ":1", "token": "hunter2\u00e9"}}}}`)
	f.Fuzz(func(t *testing.T, name, text string) {
		top, err := parse(name, []byte(text), Builtin, nil)
		if err != nil {
			return
		}
		hidden, err := top.HideInFile(name, []byte(text))
		if err != nil && !strings.ContainsAny(text, "\u2028\u2029\ufeff") { // by which YAML counts lines and columns otherwise
			t.Fatal(err)
		} else if err != nil {
			return
		}
		again, err := parse(name, hidden, Builtin, nil)
		if err != nil {
			t.Fatalf("%v in\n%s", err, hidden)
		}
		if twice, err := top.HideInFile(name, hidden); err != nil || string(twice) != string(hidden) {
			t.Errorf("hiding it again gives %v, and\n%s", err, twice)
		}
		texts := top.Hide()
		reveal := func(op *Operator) Remote { return op.Remote().Reveal(func(name string) string { return texts[name] }) }
		for i, op := range again.Operators {
			if op.Remote() != nil && (again.Exposed() || !reflect.DeepEqual(reveal(op), reveal(top.Operators[i]))) {
				t.Errorf("it is hidden as\n%s", hidden)
			}
		}
	})
}
