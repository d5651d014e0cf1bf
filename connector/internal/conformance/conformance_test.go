package conformance

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node"
)

var records = []string{`{"n":1,"s":"a"}`, `{"n":2,"s":"é \"b\""}`, `{"n":9007199254740993,"s":"c"}`}

func TestEveryConnector(t *testing.T) {
	registry := node.Connectors()
	for _, form := range registry.Forms() {
		t.Run(form.Name(), func(t *testing.T) {
			newFixture := fixtures[form.Name()]
			if newFixture == nil {
				t.Fatal("it has no fixture; add one to fixtures")
			}
			b := &bench{t: t, registry: registry, dir: t.TempDir(), fixture: newFixture(t)}
			settings := map[string]string{topology.RoleSource: b.source, topology.RoleSink: b.sink}[form.Role]
			if _, err := b.load(form.Role, strings.Replace(settings, "}", ", no_such_key: 1}", 1)); err == nil || !strings.Contains(err.Error(), "no_such_key") {
				t.Errorf("an unknown key gives %v", err)
			}
			if d, _ := b.deploy(form.Role, settings); d.Type != form.Type || d.When != form.When {
				t.Fatalf("its fixture is of another connector: %s", settings)
			}
			b.roundTrip()
		})
	}
}

// A bench runs the connectors of a fixture as a daemon would.
type bench struct {
	fixture
	t        *testing.T
	registry *connector.Registry
	dir      string
	pipe     bytes.Buffer // from standard output to standard input
}

func (b *bench) load(role, settings string) (*topology.Topology, error) {
	text := "operators: {end: {source: " + settings + ", on_error: fail}}"
	if role == topology.RoleSink {
		text = "operators: {in: {source: " + cmp.Or(b.feed, "{type: stdin}") + "}, end: {from: in, sink: " + settings + "}}"
	}
	path := filepath.Join(b.dir, "t.yaml")
	ct.Must(b.t, os.WriteFile(path, []byte(text), 0o600))
	return topology.Load(path, b.registry)
}

// deploy takes settings through a stored description, which must hold no secret.
func (b *bench) deploy(role, settings string) (*connector.Definition, connector.Env) {
	top, err := b.load(role, settings)
	ct.Must(b.t, err)
	secrets := top.Hide()
	stored, err := top.Encode()
	ct.Must(b.t, err)
	if bytes.Contains(stored, []byte(testserver.Password)) {
		b.t.Errorf("the description holds a secret: %s", stored)
	}
	top, err = topology.Decode(stored)
	ct.Must(b.t, err)
	op := top.Operator("end")
	d, err := b.registry.For(op)
	ct.Must(b.t, err)
	spec := cmp.Or(op.Source, op.Sink)
	spec.Remote, _, _ = connector.Resolve(spec.Remote, func(name string) string { return secrets[name] })
	return d, connector.Env{
		Spec: spec, Topology: "t", Incarnation: "x", Operator: role, Instance: 1,
		Host: connector.Host{Deployer: true, Context: ct.Context(b.t), Stdin: &b.pipe, Stdout: &b.pipe},
	}
}

// roundTrip checks that records arrive whole and in order.
func (b *bench) roundTrip() {
	if b.own != nil {
		b.own(b)
		return
	}
	if b.read != nil {
		b.write()
		b.expect(b.read(b.dir), records)
		return
	}
	d, env := b.deploy(topology.RoleSource, b.source)
	if d.NewReceiver != nil {
		b.receive(d, env)
		return
	}
	b.write()
	got, checkpoint := b.readFrom(d, env, nil, 1)
	b.expect(got[:1], records[:1])
	if env.Spec.Finite() { // so it can be read again, from the start or from a checkpoint
		rest, _ := b.readFrom(d, env, checkpoint, len(records))
		b.expect(rest, records[1:])
		got, _ = b.readFrom(d, env, nil, len(records))
	}
	b.expect(got, records)
}

func (b *bench) expect(got, want []string) {
	b.t.Helper()
	if !slices.Equal(got, want) {
		b.t.Errorf("got %q, want %q", got, want)
	}
}

func (b *bench) write() {
	d, env := b.deploy(topology.RoleSink, b.sink)
	if d.NewSender != nil {
		if w := ct.Write(b.t, d.NewSender, env, records...); len(w.Refused) > 0 {
			b.t.Errorf("the sink refuses %v", w.Refused)
		}
		return
	}
	sink, err := d.NewSink(ct.Context(b.t), env)
	ct.Must(b.t, err)
	_, err = sink.Open(nil)
	ct.Must(b.t, err)
	var all []record.Record
	for _, item := range ct.Items(records...) {
		all = append(all, item.Record)
	}
	checkpoint, _, err := sink.Write(all)
	if errors.Is(err, connector.ErrCommitFirst) {
		checkpoint, _, err = sink.Write(all)
	}
	ct.Must(b.t, err)
	if finisher, ok := sink.(connector.Finisher); ok {
		ct.Must(b.t, finisher.Finish(checkpoint))
	}
	ct.Must(b.t, sink.Close())
}

// readFrom reads a source to its end, and returns the checkpoint after its first chunk.
func (b *bench) readFrom(d *connector.Definition, env connector.Env, from []byte, limit int) (got []string, first []byte) {
	source, err := d.NewSource(env)
	ct.Must(b.t, err)
	defer source.Close()
	_, err = source.Open(from)
	ct.Must(b.t, err)
	for {
		chunk, err := source.Read(ct.Context(b.t), limit)
		if errors.Is(err, io.EOF) {
			return got, first
		}
		ct.Must(b.t, err)
		if got == nil {
			first = slices.Clone(chunk.Checkpoint)
		}
		for _, r := range chunk.Records {
			got = append(got, string(r.Data))
		}
	}
}

// receive also holds a source that claims a session to it: it gets what was sent while it was away.
func (b *bench) receive(d *connector.Definition, env connector.Env) {
	source := ct.Open(b.t, d.NewReceiver, env, nil)
	if env.Spec.HasSession() {
		source.Await("ok: ")
		if env.Spec.QoS > 0 { // it commits its subscriptions first
			_, err := source.Next()
			ct.Must(b.t, err)
		}
		checkpoint := source.Commit()
		ct.Must(b.t, source.Close())
		b.write()
		source = ct.Open(b.t, d.NewReceiver, env, checkpoint)
		source.Expect(records...)
		source.Commit()
		ct.Must(b.t, source.Close())
		ct.End(b.t, d.NewReceiver, env)
		return
	}
	written := make(chan struct{})
	go func() { // a sink may wait for the source's commit
		defer close(written)
		b.write()
	}()
	var got []string
	for len(got) < len(records) { // a message may hold several
		more, err := source.Next()
		ct.Must(b.t, err)
		got = append(got, more...)
		source.Commit()
	}
	<-written
	b.expect(got, records)
}
