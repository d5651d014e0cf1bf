package scheduler

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/load"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

func names(c load.Assignment) string {
	var names []string
	for _, p := range c.Peers {
		names = append(names, p.Name)
	}
	return strings.Join(names, " ")
}

func battery(percent float64) *wire.Metrics { return &wire.Metrics{Battery: &percent} }

func TestWhereAScriptGoes(t *testing.T) {
	for _, c := range []struct {
		name      string
		place     topology.Place
		adjust    func(a, b, c *wire.Peer)
		instances string
		manual    *wire.Choice
		want      string
	}{
		{name: "more cores", adjust: func(_, b, _ *wire.Peer) { b.Cores = 8 }, want: "b"},
		{name: "faster cores", adjust: func(_, _, c *wire.Peer) { c.Speed = 2 }, want: "c"},
		{name: "mains over a battery", adjust: func(a, b, _ *wire.Peer) { a.Metrics, b.Metrics = battery(60), battery(90) }, want: "c"},
		{name: "an idle one", adjust: func(a, _, c *wire.Peer) { a.Metrics, c.Metrics = &wire.Metrics{Load: 0.5}, &wire.Metrics{Load: 1} }, want: "b"},
		{name: "load alone blocks nothing", place: topology.Place{Allow: []string{"c"}}, adjust: func(_, _, c *wire.Peer) { c.Metrics = &wire.Metrics{Load: 1} }, want: "c"},
		{name: "a capability", place: topology.Place{Requires: []string{"camera"}}, adjust: func(_, _, c *wire.Peer) { c.Capabilities = []string{"camera"} }, want: "c"},
		{name: "a label", place: topology.Place{Allow: []string{"site=lab"}}, adjust: func(_, b, _ *wire.Peer) { b.Labels = map[string]string{"site": "lab"} }, want: "b"},
		{name: "a range", place: topology.Place{Allow: []string{"192.0.2.0/24"}}, adjust: func(_, _, c *wire.Peer) { c.Ips = []string{"192.0.2.7"} }, want: "c"},
		{name: "deny beats allow", place: topology.Place{Allow: []string{"a", "c"}, Deny: []string{"a"}}, want: "c"},
		{name: "no guest", adjust: func(a, b, _ *wire.Peer) { a.Role, b.Browser = wire.Role_ROLE_GUEST, true }, want: "c"},
		{name: "it stays", instances: "s@c", adjust: func(_, b, _ *wire.Peer) { b.Cores = 8 }, want: "c"},
		{name: "off a peer that leaves", instances: "s@a", adjust: func(a, b, _ *wire.Peer) { a.Leaving, b.Alive = true, false }, want: "c"},
		{name: "unless there is no other", instances: "s@a", place: topology.Place{Allow: []string{"a"}}, adjust: func(a, _, _ *wire.Peer) { a.Leaving = true }, want: "a"},
		{name: "off a low battery", instances: "s@a", adjust: func(a, b, _ *wire.Peer) { a.Metrics, b.Metrics = battery(19), battery(90) }, want: "c"},
		{name: "not off one that is only lowish", instances: "s@a", adjust: func(a, _, _ *wire.Peer) { a.Metrics = battery(21) }, want: "a"},
		{name: "nor onto one", adjust: func(a, b, c *wire.Peer) { a.Metrics, b.Metrics, c.Cores, c.Speed = battery(29), battery(29), 1, 0.1 }, want: "c"},
		{name: "a low battery rather than nowhere", place: topology.Place{Allow: []string{"a"}}, adjust: func(a, _, _ *wire.Peer) { a.Metrics = battery(5) }, want: "a"},
		{name: "a clone on a low battery goes", instances: "s@a s@b s@c", adjust: func(_, b, _ *wire.Peer) { b.Metrics = battery(5) }, want: "a c"},
		{name: "off heavy load", instances: "s@a", adjust: func(a, b, _ *wire.Peer) { a.Metrics, b.Metrics = &wire.Metrics{Load: 1}, &wire.Metrics{Load: 0.5} }, want: "c"},
		{name: "but not to nearly as heavy", instances: "s@a", place: topology.Place{Deny: []string{"c"}}, adjust: func(a, b, _ *wire.Peer) { a.Metrics, b.Metrics = &wire.Metrics{Load: 1}, &wire.Metrics{Load: 0.8} }, want: "a"},
		{name: "migrated to a low battery", instances: "s@a", manual: &wire.Choice{Peer: "c"}, adjust: func(_, _, c *wire.Peer) { c.Metrics = battery(5) }, want: "c"},
		{name: "migrated", instances: "s@a", manual: &wire.Choice{Peer: "c"}, want: "c"},
		{name: "migrated to one that is away", instances: "s@b", manual: &wire.Choice{Peer: "c"}, adjust: func(_, _, c *wire.Peer) { c.Alive = false }, want: "b"},
		{name: "scaled", instances: "s@c", manual: &wire.Choice{Peers: 2}, want: "a c"},
	} {
		top := plantest.Topology("in:file s:pure<in out:sink<s")
		top.Operator("s").Place = c.place
		p, peers := plantest.Place(t, top, c.instances), plantest.Peers("a", "b", "c")
		p.Head.Plan.Choices = map[string]*wire.Choice{"s": c.manual}
		if c.adjust != nil {
			c.adjust(peers[0], peers[1], peers[2])
		}
		if got := names(Place(p.Graph, p.Head.Plan, peers)["s"]); got != c.want {
			t.Errorf("%s: it goes to %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAGuestDaemonGetsNothingThatBrowsersMayRun(t *testing.T) {
	top := plantest.Topology("in:file s:pure<in")
	top.Operator("s").Browser = topology.BrowserAllow
	peers := plantest.Peers("a", "b")
	peers[1].Role, peers[1].Cores = wire.Role_ROLE_GUEST, 64
	if got := names(Place(plantest.Place(t, top, "").Graph, nil, peers)["s"]); got != "a" {
		t.Errorf("it goes to %q", got)
	}
}

func TestAFileStaysOnItsPeer(t *testing.T) {
	top := plantest.Topology("in:file out:sink<in")
	top.Operator("out").Place.Allow = []string{"b", "c"}
	g, peers := plantest.Place(t, top, "").Graph, plantest.Peers("a", "b", "c")
	if out := Place(g, nil, peers)["out"]; len(out.Peers) > 0 || !strings.Contains(out.Reason, "b does not share /data/out") {
		t.Errorf("got %v", out)
	}
	peers[1].Files, peers[2].Files = []string{"/data"}, []string{"/data"}
	peers[0].Alive, peers[2].Alive = false, false
	choices := Place(g, &wire.Plan{Pins: map[string]string{"out": "c"}}, peers)
	if in, out := choices["in"].Reason, choices["out"].Reason; in != "a has its file, and is away" || out != "c has its file, and is away" {
		t.Errorf("the reasons are %q and %q", in, out)
	}
}

func TestWhatATabMayRun(t *testing.T) {
	for want, adjust := range map[string]func(*topology.Operator, *wire.Peer){
		"":                            func(*topology.Operator, *wire.Peer) {},
		"has not opted in":            func(op *topology.Operator, _ *wire.Peer) { op.Browser = topology.BrowserNever },
		"only watches":                func(_ *topology.Operator, p *wire.Peer) { p.View = "t/s" },
		"is paused":                   func(_ *topology.Operator, p *wire.Peer) { p.Paused = true },
		"lends no cores":              func(_ *topology.Operator, p *wire.Peer) { p.Cores = 0 },
		"lacks the capability camera": func(op *topology.Operator, _ *wire.Peer) { op.Script, op.Source = nil, sensor("camera") },
	} {
		top, tab := plantest.Topology("s:script"), plantest.Peers("b")[0]
		top.Operators[0].Browser, tab.Browser, tab.Role, tab.Capabilities = topology.BrowserOnly, true, wire.Role_ROLE_GUEST, []string{"motion"}
		adjust(top.Operators[0], tab)
		g := plantest.Place(t, top, "").Graph
		if got := filter.Unfit(g, g.Stage("s"), "", tab); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAHelperKeepsToTheAllowListIfThatHasADaemon(t *testing.T) {
	for allow, want := range map[string]string{"a c": "a", "c": "b"} {
		top, peers := plantest.Topology("in:file s:random<in k:keyed<s"), plantest.Peers("a", "b", "c")
		top.Operator("s").Browser, top.Operator("s").Place.Allow = topology.BrowserOnly, strings.Fields(allow)
		peers[1].Cores, peers[2].Browser = 64, true
		if got := names(Place(plantest.Place(t, top, "").Graph, nil, peers)["s#barrier"]); got != want {
			t.Errorf("with %s allowed, it goes to %q", allow, got)
		}
	}
}

func sensor(kind string) *topology.Connector {
	return &topology.Connector{Type: topology.TypeSensor, Kind: kind}
}

func TestPartitionsAreDealtBySpeed(t *testing.T) {
	top, peers := plantest.Topology("in:file k:keyed<in"), plantest.Peers("a", "b", "c")
	top.Operator("k").Partitions, peers[0].Speed, peers[2].Speed = 8, 2.5, 0.01
	choice := Place(plantest.Place(t, top, "").Graph, &wire.Plan{Choices: map[string]*wire.Choice{"k": {Peers: 3}}}, peers)["k"]
	if got := fmt.Sprint(choice.Shares); got != "[{[0 3 4 5 6] 2} {[1 7] 2} {[2] 2}]" {
		t.Error(got)
	}
}

// Keepers are written as ids, a capital for a voter. Peers are marked - if away
// within the grace, x if away for longer, and > if leaving. The leader is a.
func TestWhoKeepsALedger(t *testing.T) {
	for _, c := range []struct{ name, keepers, peers, want string }{
		{"alone", "A", "a", "[a] []"},
		{"two", "A", "a b", "[a] [b]"},
		{"three", "A", "a b c d", "[a b c] []"},
		{"one is away", "A B C", "a b c- d", "[a b c] []"},
		{"one is lost", "A B C", "a b cx d", "[a b d] []"},
		{"lost, with no spare", "A B C", "a b cx", "[a b c] []"},
		{"one has left", "A B C", "a b", "[a] [b]"},
		{"one is leaving", "A B C", "a b> c d", "[a c d] []"},
		{"the leader is leaving", "A b", "a> b", "[b] []"},
		{"leaving, with nobody to take over", "A b", "a> b-", "[a] [b]"},
		{"all are leaving", "A B C", "a> b> c>", "[a b c] []"},
		{"a learner is away", "A b", "a b- c", "[a] [b c]"},
	} {
		var keepers []*wire.Keeper
		for id := range strings.FieldsSeq(c.keepers) {
			keepers = append(keepers, &wire.Keeper{Peer: strings.ToLower(id), Voter: id != strings.ToLower(id)})
		}
		var peers wire.Peers
		for word := range strings.FieldsSeq(c.peers) {
			p := plantest.Peers(word[:1])[0]
			p.Alive, p.Leaving = !strings.ContainsAny(word, "-x"), strings.Contains(word, ">")
			peers = append(peers, p)
		}
		voters, learners := Keepers(keepers, "a", peers, func(id string) bool { return strings.Contains(c.peers, id+"x") })
		if got := fmt.Sprint(voters, learners); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestOnlyALowBatteryOrHeavyLoadMakesARankNegative(t *testing.T) {
	for _, c := range []struct {
		metrics  *wire.Metrics
		negative bool
	}{{nil, false}, {battery(21), false}, {battery(19), true}, {&wire.Metrics{Battery: new(5.0), Charging: true}, false}, {&wire.Metrics{Load: 0.95}, true}} {
		if rank := rank.Default(&wire.Peer{Cores: 1, Speed: 0.1, Metrics: c.metrics}); rank < 0 != c.negative {
			t.Errorf("%v gives %v", c.metrics, rank)
		}
	}
}
