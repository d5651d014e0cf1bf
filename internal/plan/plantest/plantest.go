// Package plantest builds graphs and plans for tests, from a short notation.
package plantest

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// The bundle of every script, and its hash.
const (
	Code = "code"
	Hash = "5694d08a2e53ffcae0c3103e5ad6f6076abd960eb1f8a56577040bc1028f702b"
)

// Deployer is the peer that deploys.
const Deployer = "a"

// Topology reads operators such as "in:file", "late:pure<in" and
// "out:sink<late,late.bad". The kinds are file, script (a source), pure, random,
// keyed (by "k", in two partitions), sink, lookup, and mqtt (a source or a sink).
func Topology(operators string) *topology.Topology {
	t := &topology.Topology{Name: "t", Guarantee: topology.ExactlyOnce, Weights: topology.Weights{Energy: 1, CPU: 1, Cost: 1}}
	for word := range strings.FieldsSeq(operators) {
		word, from, _ := strings.Cut(word, "<")
		name, kind, _ := strings.Cut(word, ":")
		op := &topology.Operator{Name: name, Browser: topology.BrowserNever}
		for input := range strings.FieldsFuncSeq(from, func(r rune) bool { return r == ',' }) {
			operator, port, _ := strings.Cut(input, ".")
			op.From = append(op.From, topology.Input{Operator: operator, Port: port})
		}
		file := File("/data/"+name, "/data/"+name)
		switch kind {
		case "file":
			op.Source = file
		case "sink":
			op.Sink = file
		case "lookup":
			op.Lookup = &topology.Lookup{Remote: topology.Remote{URL: "http://h", Timeout: time.Second}, Into: "x", Concurrency: 1}
		case "mqtt":
			op.Sink = Server("mqtt", topology.Remote{URL: "mqtt://h", Topics: []string{"t"}})
			if from == "" {
				op.Source, op.Sink = op.Sink, nil
				op.Source.Abilities.Session = true
			}
		case "keyed":
			op.Key, op.Partitions = "k", 2
			fallthrough
		default:
			op.Script, op.Timeout = &topology.Script{Hash: Hash, Impure: kind == "random"}, time.Second
		}
		t.Operators = append(t.Operators, op)
	}
	return t
}

// Queried returns the topology of a file f, a query q and a sink out. change, if not nil, comes before the query is compiled.
func Queried(tb testing.TB, query string, change func(*topology.Topology)) *topology.Topology {
	tb.Helper()
	t := Topology("f:file out:sink<q")
	q := &topology.Operator{Name: "q", Browser: topology.BrowserNever}
	q.Query, q.Partitions = query, 2
	if t.Operators = slices.Insert(t.Operators, 1, q); change != nil {
		change(t)
	}
	if err := t.Expand(nil); err != nil {
		tb.Fatal(err)
	}
	return t
}

// Install returns a deploy of a topology, with its code. An empty base founds it.
func Install(tb testing.TB, t *topology.Topology, id, base string) *wire.Install {
	tb.Helper()
	description, err := t.Encode()
	if err != nil {
		tb.Fatal(err)
	}
	d := &wire.Deploy{Id: id, Name: t.Name, Incarnation: "x", Description: description, Deployer: Deployer, Life: 1, Base: base}
	if base == "" {
		d.Founder = Deployer
	}
	return &wire.Install{
		Deploy: &wire.Signed{Payload: wire.Encode(d), Credential: []byte(Deployer)},
		Code:   map[string][]byte{Hash: []byte(Code)},
	}
}

// Plan reads instances such as "in@a", "totals/0@a" and "totals/1@b?", where ?
// marks a standby. Without a partition an instance has all of its stage's. Their
// ids count up from first.
func Plan(g *plan.Graph, first uint64, instances string) *wire.Plan {
	p := &wire.Plan{LastInstance: first - 1}
	for word := range strings.FieldsSeq(instances) {
		word, standby := strings.CutSuffix(word, "?")
		word, peer, _ := strings.Cut(word, "@")
		stage, only, _ := strings.Cut(word, "/")
		p.LastInstance++
		in := &wire.Instance{Id: p.LastInstance, Stage: stage, Peer: peer, Standby: standby, Workers: 1}
		for n := range g.Stage(stage).Partitions {
			if only == "" || only == strconv.Itoa(n) {
				in.Partitions = append(in.Partitions, uint32(n))
			}
		}
		p.Instances = append(p.Instances, in)
	}
	return p
}

// Place returns a running topology with instances numbered from 1.
func Place(tb testing.TB, t *topology.Topology, instances string) *plan.Placement {
	tb.Helper()
	signed := Install(tb, t, "v1", "").Deploy
	g, err := plan.Read(signed)
	if err != nil {
		tb.Fatal(err)
	}
	return plan.Place(g, &wire.Head{
		Name: t.Name, Incarnation: "x", Life: 1, Revision: 1, Deploy: signed, State: wire.State_STATE_RUNNING,
		Plan: Plan(g, 1, instances), Keepers: []*wire.Keeper{{Id: 1, Peer: Deployer, Voter: true}},
	})
}

// Peers returns live admins with these ids, which are their names too.
func Peers(ids ...string) (peers wire.Peers) {
	for _, id := range ids {
		peers = append(peers, &wire.Peer{Id: id, Name: id, Role: wire.Role_ROLE_ADMIN, Cores: 2, Speed: 1, Alive: true})
	}
	return peers
}

// Bodies returns the bodies of type T in some mail.
func Bodies[T any](mail []wire.Mail) (bodies []T) {
	for _, m := range mail {
		if body, ok := m.Body.(T); ok {
			bodies = append(bodies, body)
		}
	}
	return bodies
}

// Server returns a network connector with no other ability.
func Server(kind string, remote topology.Remote) *topology.Connector {
	return &topology.Connector{Type: kind, Remote: remote, Abilities: topology.Abilities{Medium: topology.Network}}
}

// File returns a source or sink of JSON lines at an absolute path, which the user spelt as written.
func File(path, written string) *topology.Connector {
	return &topology.Connector{Type: "file", Path: path, Written: written, Format: topology.FormatJSONL, Abilities: topology.Abilities{Medium: topology.Files}}
}
