package supervise

import (
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestTheFirstReaderHasAnOperatorPublished(t *testing.T) {
	d := newDesk(t, "in@a s@a out@a", plantest.Peers("a", "b"))
	m := &wire.Subscribe{Reader: &wire.Reader{Peer: "b"}, Operator: "s"}
	if mail := d.tell("b", m); len(mail) > 0 {
		t.Errorf("a message that has passed no host gives %v", mail)
	}
	if got := plantest.Bodies[ledger.Proposal](d.tell("a", m)); len(got) != 1 || got[0].Entry.GetPublish().GetOperator() != "s" {
		t.Errorf("got %v", got)
	}
}

// deskOf is newDesk for any topology.
func deskOf(t *testing.T, top *topology.Topology, instances string, peers wire.Peers) *desk {
	d := &desk{T: t, Supervisor: NewSupervisor("a", 0), place: plantest.Place(t, top, instances)}
	d.place.Head.Keepers = []*wire.Keeper{{Id: 1, Peer: "a", Voter: true}}
	d.tell("a", peers)
	d.tell("a", ledger.View{Placement: d.place, Term: 1})
	return d
}

func TestNothingIsPublishedIfThatWouldHarmTheProducer(t *testing.T) {
	for want, change := range map[string]func(*topology.Operator, *wire.Peer){
		"t is waiting for a peer": func(s *topology.Operator, _ *wire.Peer) { s.Place.Deny = []string{"a", "b"} },
		"it would be waiting for a peer": func(s *topology.Operator, b *wire.Peer) {
			s.Browser, s.Place.Deny, b.Browser, b.Role = topology.BrowserOnly, []string{"a"}, true, wire.Role_ROLE_GUEST
		},
	} {
		top, peers := plantest.Topology(chain), plantest.Peers("a", "b")
		change(top.Operator("s"), peers[1])
		mail := deskOf(t, top, "in@a s@b out@a", peers).tell("a", &wire.Subscribe{Reader: &wire.Reader{Peer: "a"}, Operator: "s"})
		if got := plantest.Bodies[*wire.Denial](mail); len(mail) != 1 || len(got) != 1 || !strings.Contains(got[0].Reason, want) {
			t.Errorf("got %v, want %q", mail, want)
		}
	}
}

func TestPublishingSparesTheScriptSourcesThatRunOnDaemons(t *testing.T) {
	top, peers := plantest.Topology("here:script there:script in:file out:sink<here,there,in"), plantest.Peers("a", "tab")
	top.Operator("here").Browser, top.Operator("there").Browser = topology.BrowserAllow, topology.BrowserOnly
	peers[1].Browser, peers[1].Role = true, wire.Role_ROLE_GUEST
	d := deskOf(t, top, "here@a there@tab in@a out@a", peers)
	got := plantest.Bodies[ledger.Proposal](d.tell("a", &wire.Subscribe{Reader: &wire.Reader{Peer: "a"}, Operator: "in"}))
	if len(got) != 1 || !slices.Equal(got[0].Entry.GetPublish().GetSpared(), []uint64{1}) {
		t.Errorf("got %v", got)
	}
}
