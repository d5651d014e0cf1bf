package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// code stands for every bundle. What a script does is in its params.
var code = []byte("simulated")

// A job is a random topology: sources, then operators that each read one or two
// of those before them, which makes chains, fan-out, diamonds and shuffles.
type job struct {
	nodes     []node
	guarantee topology.Guarantee
	records   int           // from each source
	pace      time.Duration // between its chunks
	shapes    []uint64      // few, so that a user whose fix is refused comes upon one that is not
	lies      bool          // a shuffle says that it is deterministic

	buggy   string // an operator that fails on one record, until the user has seen that
	fixed   bool
	failing int // the version that last failed

	// An operator that keeps its errors, and refuses some records until the user has retried them.
	picky  string
	mended bool
	held   bool // the sources do not end, since a retry needs a lane that goes on

	barriers bool        // some version has had one
	shared   bool        // its sinks are in another topology
	views    bool        // its sinks have views
	windows  bool        // it is the fixed one of windows.go instead
	sample   []construct // that it runs too
	servers  *servers    // or that of servers.go
}

type node struct {
	name       string
	kind       string // of script, or one of those below
	from       []string
	partitions int
}

const (
	fileSource   = "file"
	scriptSource = "script"
	sink         = "sink"
	audit        = "audit" // a sink for a counter's tallies
)

func newJob(r *rand.Rand, sabotage Sabotage) *job {
	j := &job{guarantee: topology.ExactlyOnce, records: 60 + r.IntN(60), lies: sabotage == NoBarrier}
	j.shapes = []uint64{0, 0, r.Uint64(), r.Uint64(), r.Uint64()}
	j.pace = stormTime / time.Duration(j.records/4)
	if r.IntN(6) == 0 || sabotage == NoEpochs {
		j.guarantee = topology.AtLeastOnce
	}
	for n := range 1 + r.IntN(4)/3 {
		j.nodes = append(j.nodes, node{name: fmt.Sprint("in", n), kind: pick(r, []string{fileSource, fileSource, scriptSource})})
	}
	for n := range 1 + r.IntN(4) {
		op := node{name: fmt.Sprint("op", n), kind: pick(r, []string{mapper, filter, flatMap, shuffle, counter, counter}), partitions: 1 + r.IntN(4)}
		op.from = []string{pick(r, j.nodes).name}
		if other := pick(r, j.nodes).name; r.IntN(2) == 0 && other != op.from[0] {
			op.from = append(op.from, other)
		}
		if r.IntN(12) == 0 {
			j.buggy = op.name
		}
		j.nodes = append(j.nodes, op)
	}
	if sabotage == None && r.IntN(3) == 0 {
		for n := range j.nodes {
			if j.nodes[n].kind == fileSource { // whose lane can take no retry
				j.nodes[n].kind = scriptSource
			}
		}
		j.picky, j.held, j.buggy = pick(r, slices.DeleteFunc(slices.Clone(j.nodes), func(n node) bool { return n.from == nil })).name, true, ""
	}
	if j.lies { // the one shape in which that matters
		j.nodes = []node{j.nodes[0], {"op0", shuffle, []string{"in0"}, 0}, {"op1", counter, []string{"op0"}, 4}}
	}
	for _, n := range slices.Clone(j.nodes) {
		if read := slices.ContainsFunc(j.nodes, func(m node) bool { return slices.Contains(m.from, n.name) }); !read || r.IntN(5) == 0 {
			j.nodes = append(j.nodes, node{name: n.name + "-out", kind: sink, from: []string{n.name}})
		}
		if n.kind == counter {
			j.nodes = append(j.nodes, node{name: n.name + "-audit", kind: audit, from: []string{n.name}})
		}
		j.barriers = j.barriers || n.kind == shuffle
	}
	return j
}

// widen gives every operator that has partitions enough for several groups of keepers.
func (j *job) widen(r *rand.Rand) {
	for n := range j.nodes {
		if j.nodes[n].kind == counter {
			j.nodes[n].partitions = 5 + r.IntN(3)
		}
	}
}

func (j *job) String() string {
	var parts []string
	for _, n := range j.nodes {
		parts = append(parts, fmt.Sprintf("%s:%s%v", n.name, n.kind, n.from))
	}
	return string(j.guarantee) + " " + strings.Join(parts, " ")
}

// describe returns a version of the topology. Its shapes differ in ways that
// leave the results alone: relays come and go on edges, barriers come and go
// behind operators, and so does a sink that nobody checks.
func (j *job) describe(version int, shape uint64) ([]byte, error) {
	if j.servers != nil {
		return j.servers.describe(version, shape)
	}
	if j.windows {
		return j.describeWindows(version, shape)
	}
	r := rand.New(rand.NewPCG(shape, 0))
	t := &topology.Topology{Name: "sim", Guarantee: j.guarantee, Weights: topology.Weights{CPU: 1}}
	vary := func() bool { return shape > 0 && r.IntN(6) == 0 }
	add := func(n node) *topology.Operator {
		op := &topology.Operator{Name: n.name, Browser: topology.BrowserNever}
		file := plantest.File("/"+n.name, n.name)
		switch n.kind {
		case fileSource:
			op.Source = file
		case sink, audit:
			op.Sink = file
		default:
			op.Script = &topology.Script{Hash: wire.BundleHash(code), Impure: n.kind == shuffle && !j.lies}
			op.Params, op.Timeout = encode(script{n.kind, version, n.name == j.buggy && !j.fixed, n.name == j.picky && !j.mended}), time.Second
			op.SkipErrors, op.KeepErrors = n.name == j.picky, n.name == j.picky
		}
		for _, from := range n.from {
			op.From = append(op.From, topology.Input{Operator: from})
		}
		t.Operators = append(t.Operators, op)
		return op
	}
	for _, n := range j.nodes {
		if j.shared && n.kind == sink {
			continue
		}
		if n.from = slices.Clone(n.from); n.kind != audit && len(n.from) > 0 && vary() {
			n.from[0] = add(node{name: n.name + "-relay", kind: relay, from: n.from[:1]}).Name
		}
		switch op := add(n); n.kind {
		case audit:
			op.From[0].Port = auditPort
		case sink:
			if j.views {
				op.View = &topology.View{Type: topology.ViewTable, Keep: 10_000}
			}
		case counter:
			op.Key, op.Partitions = "k", n.partitions
		case mapper, filter, flatMap:
			if vary() {
				op.Deterministic, j.barriers = new(false), true
			}
		}
	}
	if vary() {
		add(node{name: "extra", kind: sink, from: []string{j.nodes[0].name}})
	}
	return t.Encode()
}
