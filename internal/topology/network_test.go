package topology

import (
	"os"
	"slices"
	"strings"
	"testing"
)

const networked = `operators:
  in:
    source: {type: mqtt, url: "mqtt://u:hunter2@h", topic: a, password: "${PASS}"}
    place: {each: role=web}
  geo:
    from: in
    lookup: {url: "http://h/{ip}?k=${KEY}", into: geo}
  out:
    from: geo
    sink: {type: sql, url: "sqlite:data/a.db", table: t}
    buffer: {max: 1GB}
`

func TestMistakesWithServers(t *testing.T) {
	enter(t)
	for _, c := range []struct{ old, new, want string }{
		{"topic: a", "topc: a", `did you mean "topic"?`},
		{"topic: a", "subject: a", "unknown key \"subject\" in the mqtt source"},
		{"topic: a", "topic: a, on_error: skip", "belongs beside"},
		{"topic: a", "topic: a, qos: 2", "0 or 1"},
		{"topic: a", "topic: a, retry: 1h", "{for: 1h}"},
		{"topic: a", "topic: a, tls: {ca: late.js}", "holds no certificate"},
		{"topic: a", "topic: a, tls: {cert: '${C}', key: hunter2}", "must not travel"},
		{"mqtt://u", "http://u", "such as mqtt://host"},
		{`"${PASS}"`, "[hunter2]", "must be text"},
		{"${PASS}", "${PASS:-hunter2}", "names no variable"},
		{"type: mqtt", "type: reply", "only a sink"},
		{"place: {each: role=web}", "partitions: 2", "means nothing on a source"},
		{"role=web", "=web", "not a label"},
		{"h/{ip}", "{ip}.h/", "may not choose the host"},
		{"h/{ip}", "h{ip}", "may not choose the host"},
		{"h/{ip}", "u:{ip}@h/", "may not choose the host"},
		{"{ip}", "{ip", "names no field"},
		{"topic: a", "topic: 'a/{id}'", "has no effect"},
		{"topic: a", "topic: a, client_id: '{hunter2}'", "has no effect"},
		{"into: geo", "into: geo, headers: {A: '{ip}'}", "has no effect"},
		{"table: t", "table: t, upsert: ['${ID}']", "cannot take ${ID}"},
		{"{ip}", "{{ip}}", "as {ip}"},
		{", into: geo", "", "no `into:`"},
		{"from: in", "from: in\n    place: {each: a=b}", "is for a source"},
		{"data/a.db", "${DB}", "by its path alone"},
		{", table: t", "", "no `table:`"},
		{"1GB", "1000", "with its unit"},
		{"table: t", "table: t, buffer: {}", "given twice"},
		{"place: {each: role=web}", "buffer: {}", "may fall behind"},
		{"place: {each: role=web}", "table: true", "may never end"},
	} {
		top, err := load(t, "t.yaml", strings.Replace(networked, c.old, c.new, 1))
		if err == nil {
			err = top.Expand(nil)
		}
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("with %s: got %v, want %s", c.new, err, c.want)
		}
	}
}

func TestAWebhookMayAcceptMoreStatuses(t *testing.T) {
	enter(t)
	hook := func(accept string) string {
		return strings.Replace(networked, `type: sql, url: "sqlite:data/a.db", table: t`, `type: http, url: "http://h", accept: `+accept, 1)
	}
	if got := mustLoad(t, hook("[302, 409]")).Operator("out").Sink.Accept; !slices.Equal(got, []int{302, 409}) {
		t.Errorf("it accepts %v", got)
	}
	for _, accept := range []string{"[200]", "500", "[302.5]", "[found]"} {
		if _, err := load(t, "t.yaml", hook(accept)); err == nil || !strings.Contains(err.Error(), "from 300 to 499") {
			t.Errorf("%s gives %v", accept, err)
		}
	}
}

func TestWhichSourcesCompete(t *testing.T) {
	for source, want := range map[string]string{
		`mqtt, url: "mqtt://h", topic: ["a/#", "$SYS/#"]`:          "",
		`mqtt, url: "mqtt://h", topic: [a, "$share/g/b"]`:          "$share/g/b",
		`mqtt, url: "mqtt://h", topic: ["$queue/b", "$share/g/b"]`: "$queue/b",
		`mqtt, url: "mqtt://h", topic: a, client_id: c`:            "client_id",
		`nats, url: "nats://h", stream: S, client_id: c`:           "client_id",
		`nats, url: "nats://h", subject: s, client_id: c`:          "",
	} {
		top, err := parse("t.yaml", []byte("operators: {in: {source: {type: "+source+"}}}"), Builtin, nil)
		must(t, err)
		c := top.Operators[0].Source
		if got := c.Competes(); !strings.Contains(got, want) || want == "" && got != "" || releasedSource(c) != c.Abilities {
			t.Errorf("%s gives %+v, and %+v from format 5; want %q", source, c.Abilities, releasedSource(c), want)
		}
	}
}

func TestOnlyReferencesAndCertificatesTravel(t *testing.T) {
	enter(t)
	const cert = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----"
	must(t, os.WriteFile("both.pem", []byte("-----BEGIN PRIVATE KEY-----\nBBBB\n-----END PRIVATE KEY-----\n"+cert), 0o600))
	top := mustLoad(t, strings.Replace(networked, "topic: a", "topic: a, tls: {cert: both.pem, key: '${KEY}'}", 1))
	if in := top.Operator("in").Remote(); in.TLS.Cert != cert || !slices.Equal(in.Variables(), []string{"KEY", "PASS"}) {
		t.Errorf("the source is %+v", in)
	}
	must(t, top.ReplaceSource("in", "-"))
	if in := top.Operator("in"); in.Remote() != nil || in.Source.URL != "" || in.Source.Format != FormatJSONL {
		t.Errorf("--from leaves %+v", in.Source)
	}
}

func TestMistakesInMessages(t *testing.T) {
	const mqtt, hook = `mqtt, url: "mqtt://h", `, `http, url: "http://h/", `
	for sink, want := range map[string]string{
		mqtt + `topic_from: "META('topic')", payload: a.b, password: "{x}"`: "",
		hook + `body: {a: "{a} ${B}"}, format: form, headers: {A: "{a}"}`:   "",
		mqtt + `payload: a`:                        "no `topic:`",
		mqtt + `topic: a, topic_from: b`:           "remove one",
		mqtt + `topic: a, payload: a, body: b`:     "remove one",
		mqtt + `topic: a, payload: "{a}"`:          "without braces",
		mqtt + `topic: a, payload: {a}`:            "without braces",
		mqtt + `topic: a, body: {text: {a}}`:       "put it in quotes",
		mqtt + `topic: a, body: '{"text": "{a}"}'`: "as a structure",
		mqtt + `topic: a, body: "{{payload}}"`:     "as {payload}",
		hook + `headers: {host: "{a}"}`:            "may not choose the host",
		hook + `method: GET, payload: a`:           "has no body",
		hook + `body: "{a}", batch: 5`:             "holds one record",
		`http, url: "http://{a}.h/"`:               "may not choose the host",
		`file, path: "${DIR}/a.jsonl"`:             "${DIR}",
	} {
		_, err := parse("t.yaml", []byte("operators: {in: {source: {type: stdin}}, out: {from: in, sink: {type: "+sink+"}}}"), Builtin, nil)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", sink, err, want)
		}
	}
}

func TestAPayloadIsTextUnlessAFormatIsStated(t *testing.T) {
	for keys, want := range map[string]string{
		"payload: a": FormatText, "body: a": FormatText, "body: [a]": FormatJSON, "format: json, payload: a": FormatJSON, "payload: a, format: json": FormatJSON,
	} {
		top, err := parse("t.yaml", []byte(`operators: {in: {source: {type: stdin}}, out: {from: in, sink: {type: mqtt, url: "mqtt://h", topic: a, `+keys+"}}}"), Builtin, nil)
		must(t, err)
		if got := top.Operator("out").Sink.Format; got != want {
			t.Errorf("%s gives %s", keys, got)
		}
	}
}

func TestAReplySinkRunsWithItsSource(t *testing.T) {
	const text = `operators:
  in: {source: {type: http, listen: ":80", reply: true}, place: {allow: web1}}
  sum: {query: "STREAM a + b AS sum FROM in"}
  out: {from: sum, sink: {type: reply}}
`
	top, err := parse("t.yaml", []byte(text), Builtin, nil)
	must(t, err)
	if got := top.Operator("out").Place.Allow; !slices.Equal(got, []string{"web1"}) {
		t.Errorf("the sink may run on %v", got)
	}
	for _, c := range []struct{ old, new, want string }{
		{", reply: true", "", "no request to answer"},
		{"type: reply", "type: stdout", "nothing would answer"},
		{"web1", "[web1, web2]", "one daemon"},
		{"web1", "role=web", "one daemon"},
		{"from: sum", "from: sum, place: {allow: web2}", "where its source does"},
	} {
		if _, err := parse("t.yaml", []byte(strings.Replace(text, c.old, c.new, 1)), Builtin, nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %v, want %s", c.new, err, c.want)
		}
	}
}
