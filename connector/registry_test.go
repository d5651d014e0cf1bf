package connector_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func TestAProgramsOwnConnectors(t *testing.T) {
	sink := printer
	sink.Keys = append([]connector.Key{{Name: "pin", Type: connector.Secret}}, sink.Keys...)
	registry := &connector.Registry{}
	ct.Must(t, registry.Register(ticks, sink))
	load := func(sinkKeys string) (*topology.Topology, error) {
		path := filepath.Join(t.TempDir(), "t.yaml")
		text := "operators: {in: {source: {type: ticks}}, out: {from: in, sink: {type: print" + sinkKeys + "}}}"
		ct.Must(t, os.WriteFile(path, []byte(text), 0o600))
		return topology.Load(path, registry)
	}
	for keys, want := range map[string]string{"": "has no `prefix:`", ", prefx: a": `did you mean "prefix"?`, ", prefix: [a]": "must be text"} {
		if _, err := load(keys); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %q: got %v, want %s", keys, err, want)
		}
	}

	top, err := load(`, prefix: "${SITE}", pin: hunter2-42`)
	ct.Must(t, err)
	values := top.Hide()
	values["SITE"] = "lab"
	stored, err := top.Encode()
	if err != nil || strings.Contains(string(stored), "hunter2") {
		t.Fatalf("got %s and %v", stored, err)
	}
	top, err = topology.Decode(stored) // as a keeper does, with no registry
	ct.Must(t, err)
	remote, secrets, lacks := connector.Resolve(*top.Operator("out").Remote(), func(name string) string { return values[name] })
	if remote.Option("pin") != "hunter2-42" || remote.Option("prefix") != "lab" || lacks != nil || strings.Contains(secrets.Redact("bad pin hunter2-42"), "hunter2") {
		t.Errorf("the sink gets %+v, and lacks %v", remote, lacks)
	}

	in := top.Operator("in")
	if _, err := new(connector.Registry).For(in); err == nil || !strings.Contains(err.Error(), `no source of type "ticks"`) {
		t.Errorf("a daemon without it says %v", err)
	}
	d, err := registry.For(in)
	ct.Must(t, err)
	if got, err := ct.Open(t, d.NewReceiver, connector.Env{Spec: in.Source}, nil).Next(); err != nil || !strings.HasPrefix(got[0], `{"at":`) {
		t.Errorf("the source gives %q and %v", got, err)
	}
}

func TestABadKeyIsNotRegistered(t *testing.T) {
	for want, key := range map[string]connector.Key{
		"reserved":    {Name: "retry"},
		"the default": {Name: "n", Type: connector.Integer, Default: "many"},
	} {
		d := printer
		d.Keys = []connector.Key{key}
		if err := new(connector.Registry).Register(d); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", key.Name, err)
		}
	}
}
