package mqtt

import (
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func TestABridgeKeepsBytesFlagsAndProperties(t *testing.T) {
	near := start(t)
	far, err := testserver.Mosquitto(ct.Context(t), t.TempDir())
	ct.Must(t, err)
	t.Cleanup(far.Kill)
	binary := func(env connector.Env, options map[string]string) connector.Env {
		env.Spec.Format, env.Spec.Options = topology.FormatBinary, options
		return env
	}
	in, out := subscribe(t, binary(at(near, "#"), nil), nil), subscribe(t, binary(at(far, "#"), nil), nil)

	const all = `{"content_type":"a/b","response_topic":"r","correlation_data":"AP8=","payload_format":0,"user":{"id":"7","k":["x","y"]}}`
	publish(t, binary(at(near, "a/{n}"), map[string]string{"payload": "bytes", keyRetainFrom: "keep", keyPropertiesFrom: "with"}),
		`{"n":1,"bytes":"/wD+","keep":true,"with":`+all+`}`, `{"n":2,"bytes":"","with":{"user":{"id":"8"}}}`)
	in.Expect(`"/wD+"`, `""`)

	bridge, err := NewSink(binary(at(far), map[string]string{"topic_from": "META('topic')", keyRetainFrom: "META('retained')", keyPropertiesFrom: "META('properties')"}))
	ct.Must(t, err)
	defer bridge.Close()
	ct.Must(t, bridge.Connect(ct.Context(t)))
	ct.Send(t, bridge, []connector.Item{{Record: in.Records[0], ID: "a"}, {Record: in.Records[1], ID: "b"}})
	out.Expect(`"/wD+"`, `""`)
	for i, want := range []string{`{"topic":"a/1","retained":true,"properties":` + all + `}`, `{"topic":"a/2","retained":false,"properties":{"user":{"id":"8"}}}`} {
		if got := out.Records[i].Meta; got != want {
			t.Errorf("the meta is %s, want %s", got, want)
		}
	}
}

func TestWhatABrokerWouldHangUpOnIsRefused(t *testing.T) {
	env := at(start(t), "n")
	env.Spec.Options = map[string]string{keyRetainFrom: "keep", keyPropertiesFrom: "with"}
	sink, err := NewSink(env)
	ct.Must(t, err)
	defer sink.Close()
	ct.Must(t, sink.Connect(ct.Context(t)))
	items := ct.Items(`{"keep":"yes"}`, `{"with":{"colour":1}}`, `{"with":{"user":{"a":"\u0000"}}}`, `{"with":{"response_topic":"#"}}`,
		`{"with":{"payload_format":2}}`, `{"with":{"content_type":"`+strings.Repeat("x", 1<<16)+`"}}`, `{"with":{"message_expiry":5},"keep":null}`)
	if got := ct.Send(t, sink, items); !slices.Equal(got, []int{0, 1, 2, 3, 4, 5}) {
		t.Errorf("it refuses %v", got)
	}
}
