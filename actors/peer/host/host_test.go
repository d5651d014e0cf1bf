package host

import (
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const chain = "in:file s:pure<in out:sink<s"

var now = time.Unix(1, 0)

// newHost returns the host on b, to which the deployer has a role.
func newHost(role wire.Role) *Host {
	h := New("b", func(s *wire.Signed) (string, wire.Role, error) { return string(s.Credential), role, nil })
	h.Step(now, wire.Address{Peer: "b"}, plantest.Peers("a", "b"))
	return h
}

func starts(h *Host, head *wire.Head, term uint64) int {
	return len(plantest.Bodies[Start](h.Step(now, wire.Address{Peer: "a"}, &wire.Assign{Head: head, Term: term})))
}

func TestAHostRunsOnlyWhatAnAdminHasSigned(t *testing.T) {
	head := func() *wire.Head { return plantest.Place(t, plantest.Topology(chain), "s@b").Head }
	forged, foreign, stale := head(), head(), head()
	forged.Deploy.Credential = []byte("c") // as if a had deployed it, to reach a's files
	foreign.Incarnation = "y"
	stale.Plan.Instances[0].PeerStartedMs = 1
	revived, later := head(), head()
	revived.Era, later.Life = 9, 9
	denied := plantest.Topology(chain)
	denied.Operator("s").Place.Deny = []string{"b"}
	stopped := newHost(wire.Role_ROLE_ADMIN)
	stopped.Step(now, wire.Address{Peer: "b"}, ledger.Listed{New: &wire.Listing{Name: "t", Incarnation: "x", Life: 1, State: wire.State_STATE_REMOVED}})
	for name, n := range map[string]int{
		"after a stop":          starts(stopped, revived, 1),
		"in a later life":       starts(newHost(wire.Role_ROLE_ADMIN), later, 1),
		"that is denied here":   starts(newHost(wire.Role_ROLE_ADMIN), plantest.Place(t, denied, "s@b").Head, 1),
		"signed by a host":      starts(newHost(wire.Role_ROLE_HOST), head(), 1),
		"in another's name":     starts(newHost(wire.Role_ROLE_ADMIN), forged, 1),
		"for another topology":  starts(newHost(wire.Role_ROLE_ADMIN), foreign, 1),
		"for the daemon's past": starts(newHost(wire.Role_ROLE_ADMIN), stale, 1),
	} {
		if n != 0 {
			t.Errorf("it starts an instance %s", name)
		}
	}
	if h := newHost(wire.Role_ROLE_ADMIN); starts(h, head(), 1) != 1 || starts(h, head(), 2) != 0 {
		t.Error("it does not start an instance exactly once")
	}
}

func TestAPeerThatComesBackStopsWhatIsNoLongerItsOwn(t *testing.T) {
	head := plantest.Place(t, plantest.Topology(chain), "s@b").Head
	for name, listing := range map[string]*wire.Listing{
		"moved":        {Name: "t", Incarnation: "x", Life: 1, Revision: 2, Hosts: []string{"a"}},
		"recovered":    {Name: "t", Incarnation: "x", Life: 1, Era: 1},
		"started over": {Name: "t", Incarnation: "y", Life: 2, Hosts: []string{"b"}},
	} {
		h := newHost(wire.Role_ROLE_ADMIN)
		starts(h, head, 1)
		if len(plantest.Bodies[instance.Dismissed](h.Step(now, wire.Address{Peer: "b"}, ledger.Listed{New: listing}))) != 1 {
			t.Errorf("%s: the instance goes on", name)
		}
		if starts(h, head, 1) != 0 {
			t.Errorf("%s: a deposed supervisor starts it again", name)
		}
	}
}

func TestADaemonDismissesATabOnlyOnNewerKnowledge(t *testing.T) {
	held := &wire.Listing{Name: "t", Incarnation: "x", Life: 1, Term: 1, Revision: 5}
	for name, c := range map[string]struct {
		listing *wire.Listing
		want    int
	}{
		"unknown":      {&wire.Listing{Name: "other"}, 0},
		"behind":       {&wire.Listing{Name: "t", Incarnation: "x", Life: 1, Term: 2, Revision: 4}, 0},
		"still a host": {&wire.Listing{Name: "t", Incarnation: "x", Life: 1, Revision: 6, Hosts: []string{"tab"}}, 0},
		"moved":        {&wire.Listing{Name: "t", Incarnation: "x", Life: 1, Revision: 6}, 1},
		"started over": {&wire.Listing{Name: "t", Incarnation: "y", Life: 2, Hosts: []string{"tab"}}, 1},
	} {
		h := newHost(wire.Role_ROLE_ADMIN)
		h.Step(now, wire.Address{Peer: "b"}, ledger.Listed{New: c.listing})
		if got := len(plantest.Bodies[*wire.Dismiss](h.Step(now, wire.Address{Peer: "tab"}, &wire.Hosting{Listing: held}))); got != c.want {
			t.Errorf("%s: %d dismissals", name, got)
		}
	}
}
