package supervise

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const chain = "in:file s:pure<in out:sink<s"

// A desk is a supervisor on a, whose ledger takes each plan that it proposes.
type desk struct {
	*testing.T
	*Supervisor
	place   *plan.Placement
	reports uint64
}

func newDesk(t *testing.T, instances string, peers wire.Peers) *desk {
	d := &desk{T: t, Supervisor: NewSupervisor("a", 0), place: plantest.Place(t, plantest.Topology(chain), instances)}
	d.place.Head.Keepers = []*wire.Keeper{{Id: 1, Peer: "a", Voter: true}, {Id: 2, Peer: "b"}}[:min(len(peers), 2)]
	d.tell("a", peers)
	d.tell("a", ledger.View{Placement: d.place, Term: 1})
	return d
}

func (d *desk) tell(from string, msg any) []wire.Mail {
	mail := d.Step(time.Unix(1, 0), wire.Address{Peer: from}, msg)
	for _, p := range plantest.Bodies[ledger.Proposal](mail) {
		if next := p.Entry.GetReplan(); next != nil {
			head := proto.CloneOf(d.place.Head)
			head.Plan, head.Revision = next, head.Revision+1
			d.place = plan.Place(d.place.Graph, head)
			d.tell("a", ledger.View{Placement: d.place, Term: 1})
		}
	}
	return mail
}

func (d *desk) ready(stage string) {
	for _, in := range d.place.Head.Plan.Instances {
		if in.Stage == stage {
			d.reports++
			d.tell(in.Peer, &wire.Report{Instance: in.Id, Term: 1, Round: d.assigner.round, Number: d.reports, Ready: true})
		}
	}
}

func (d *desk) command(peer string, c *wire.Command) *wire.Reply {
	return plantest.Bodies[*wire.Reply](d.tell("a", ledger.Query{From: wire.Address{Peer: peer}, Command: c}))[0]
}

func (d *desk) wantPlan(want string) {
	d.Helper()
	var words []string
	for _, in := range d.place.Head.Plan.Instances {
		words = append(words, fmt.Sprint(in.Stage, "@", in.Peer, map[bool]string{true: "?"}[in.Standby]))
	}
	if got := strings.Join(words, " "); got != want {
		d.Fatalf("the plan is %q, want %q", got, want)
	}
}

func migrate(operator, peer string) *wire.Command {
	return &wire.Command{Verb: &wire.Command_Choose_{Choose: &wire.Command_Choose{Operator: operator, Choice: &wire.Choice{Peer: peer}}}}
}

func TestNothingStartsUntilEveryOperatorHasConfirmed(t *testing.T) {
	d := newDesk(t, "", plantest.Peers("a"))
	d.ready("in")
	d.ready("out")
	d.wantPlan("in@a? s@a? out@a?")
	d.ready("s")
	d.wantPlan("in@a s@a out@a")
}

func TestAMoveKeepsTheOldInstanceUntilTheNewIsReady(t *testing.T) {
	d := newDesk(t, "in@a s@a out@a", plantest.Peers("a", "b"))
	d.command("a", migrate("s", "b"))
	d.wantPlan("in@a s@a s@b? out@a")
	d.ready("s")
	d.wantPlan("in@a s@b out@a")
}

func TestAnInstanceIsReplacedWhenItsPeerDiesOrRestarts(t *testing.T) {
	for want, change := range map[string]func(*wire.Peer){
		"in@a s@a? out@a": func(p *wire.Peer) { p.Alive = false },
		"in@a s@b? out@a": func(p *wire.Peer) { p.StartedMs++ },
	} {
		d, peers := newDesk(t, "in@a s@b out@a", plantest.Peers("a", "b")), plantest.Peers("a", "b")
		change(peers[1])
		d.tell("a", peers)
		d.wantPlan(want)
	}
}

func TestAFailedTopologyTakesChoicesForItsNextStart(t *testing.T) {
	d := newDesk(t, "in@a s@a out@a", plantest.Peers("a", "b"))
	d.place.Head.State, d.place.Head.Plan.Instances = wire.State_STATE_FAILED, nil
	if reply := d.command("a", migrate("s", "b")); reply.Error != "" || d.place.Head.Plan.Choices["s"].GetPeer() != "b" {
		t.Errorf("it answers %q, and plans %v", reply.Error, d.place.Head.Plan)
	}
	d.wantPlan("")
}

func TestCommandsThatAreRefused(t *testing.T) {
	peers := plantest.Peers("a", "b")
	peers[1].Role = wire.Role_ROLE_HOST
	d := newDesk(t, "in@a s@a out@a", peers)
	for want, reply := range map[string]*wire.Reply{
		"only an admin may change":   d.command("b", &wire.Command{Verb: &wire.Command_Halt{Halt: &wire.Halt{Turn: 1}}}),
		"joined with":                d.command("b", migrate("s", "b")),
		`no operator "z"`:            d.command("a", migrate("z", "b")),
		"b, which does not have its": d.command("a", migrate("out", "b")),
	} {
		if !strings.Contains(reply.Error, want) {
			t.Errorf("got %q, want %q", reply.Error, want)
		}
	}
	d.wantPlan("in@a s@a out@a")
}

func TestLogsAreBoundedAndSayWhatIsGone(t *testing.T) {
	var ring logRing
	for range 5000 {
		ring.add(&wire.LogLine{Text: strings.Repeat("x", 1024-lineOverhead)})
	}
	if lines, next := ring.read(0); lines[0].Text != "904 earlier lines are no longer kept" || next != 904+1024 || len(ring.lines) != 4096 {
		t.Errorf("it reads %q up to line %d, of %d kept", lines[0].Text, next, len(ring.lines))
	}
}
