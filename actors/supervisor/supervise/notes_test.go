package supervise

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/ledger/ledgertest"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// An office is a supervisor with a real ledger, of which it is told when that takes notes.
type office struct {
	*testing.T
	*Supervisor
	ledger  *ledger.Ledger
	clock   time.Time
	term    uint64
	reports uint64
	syncs   int // notes that were stored by themselves
	mail    []wire.Mail
}

func newOffice(t *testing.T) *office {
	l, err := ledger.Found(ledgertest.Table{}, plantest.Install(t, plantest.Topology(chain), "v0", ""), "a")
	if err != nil {
		t.Fatal(err)
	}
	l.Apply(&wire.Entry{Base: 1, Change: &wire.Entry_Replan{Replan: plantest.Plan(l.Placement().Graph, 1, "in@a s@a out@a")}})
	o := &office{T: t, ledger: l, clock: time.Unix(1000, 0)}
	o.succeed()
	return o
}

// succeed replaces the supervisor.
func (o *office) succeed() {
	o.Supervisor, o.term = NewSupervisor("a", 0), o.term+1
	o.tell(plantest.Peers("a"))
	o.tell(o.ledger.View(o.term))
}

func (o *office) tell(msg any) {
	mail := o.Step(o.clock, wire.Address{Peer: "a"}, msg)
	o.mail = append(o.mail, mail...)
	for _, p := range plantest.Bodies[ledger.Proposal](mail) {
		if p.Entry.GetCommit() != nil {
			o.syncs++
			o.ledger.Apply(p.Entry)
			o.tell(o.ledger.View(o.term))
		}
	}
}

func (o *office) wait(d time.Duration) {
	end := o.clock.Add(d)
	for at := o.Wake(); !at.IsZero() && !at.After(end); at = o.Wake() {
		o.clock = at
		o.tell(wire.Tick{})
	}
	o.clock = end
}

func (o *office) report(instance uint64, r *wire.Report) {
	o.reports++
	r.Instance, r.Term, r.Round, r.Number, r.Ready = instance, o.term, o.assigner.round, o.reports, true
	o.tell(r)
}

func (o *office) ask(c *wire.Command) *wire.Reply {
	o.mail = nil
	o.tell(o.ledger.Query(wire.Address{Peer: "a"}, c))
	return plantest.Bodies[*wire.Reply](o.mail)[0]
}

func (o *office) count() uint64 {
	return o.ask(&wire.Command{Verb: &wire.Command_Count_{Count: &wire.Command_Count{}}}).Status.Operators[1].Counts.In
}

func (o *office) log() (texts []string) {
	for read := (&wire.Command_ReadLogs{}); ; {
		reply := o.ask(&wire.Command{Verb: &wire.Command_ReadLogs_{ReadLogs: read}})
		if len(reply.Lines) == 0 {
			return texts
		}
		for _, line := range reply.Lines {
			texts = append(texts, line.Text)
		}
		read = &wire.Command_ReadLogs{Term: o.term, From: reply.NextLine}
	}
}

func (o *office) print(text string) {
	o.tell(&wire.Logs{Instance: 2, Lines: []*wire.LogLine{{Text: text}}})
}

func TestACountThatWasShownNeverFalls(t *testing.T) {
	o := newOffice(t)
	o.report(2, &wire.Report{Counts: &wire.Counts{In: 1729}})
	shown := o.count()
	o.succeed()
	if got := o.count(); shown != 1729 || got != shown {
		t.Fatalf("it shows %d, and its successor %d", shown, got)
	}
	o.ledger.Apply(&wire.Entry{Base: o.head().Revision, Change: &wire.Entry_Replan{Replan: plantest.Plan(o.view.Graph, 4, "in@a s@a out@a")}})
	o.succeed()
	if o.report(5, &wire.Report{Counts: &wire.Counts{In: 1}}); o.count() != 1730 {
		t.Errorf("with a new instance it shows %d", o.count())
	}
}

func TestNotesAreStoredUnaskedAndThenNothingIs(t *testing.T) {
	o := newOffice(t)
	o.report(2, &wire.Report{Counts: &wire.Counts{In: 7}})
	o.print("one")
	if o.wait(notePatience - tick); o.syncs != 0 {
		t.Error("they do not wait for a commit")
	}
	if o.wait(time.Minute); o.syncs != 1 || !o.noter.wake().IsZero() {
		t.Errorf("it has stored them %d times, and wakes at %v", o.syncs, o.noter.wake())
	}
	o.succeed()
	if o.print("two"); o.count() != 7 || !slices.Equal(o.log(), []string{"one", "two"}) {
		t.Errorf("its successor has the count %d and the log %q", o.count(), o.log())
	}
}

func TestOfAFloodOfLinesTheLatestAreStored(t *testing.T) {
	o := newOffice(t)
	for n := range 3000 { // for 30 s
		o.print(fmt.Sprintf("%0960d", n))
		o.wait(10 * time.Millisecond)
	}
	o.wait(time.Minute)
	o.succeed()
	lines := o.log()
	gaps := slices.ContainsFunc(lines, func(line string) bool { return strings.HasSuffix(line, "no longer kept") })
	if most := (storedBurst + 45*storedRate) >> 10; len(lines) < storedBurst>>10 || len(lines) > most || !gaps || !strings.HasSuffix(lines[len(lines)-1], "2999") {
		t.Errorf("%d lines are stored, of which the last is %s", len(lines), lines[len(lines)-1])
	}
}

func TestAConnectorIsAnnouncedAsDownOnceAndOnlyIfThatLasts(t *testing.T) {
	o := newOffice(t)
	be := func(state wire.Health_State, d time.Duration) {
		o.report(3, &wire.Report{Health: &wire.Health{State: state, LastError: "refused"}})
		o.wait(d)
	}
	o.mail = nil
	be(wire.Health_STATE_RETRYING, downAfter-tick)
	be(wire.Health_STATE_OK, time.Second)
	be(wire.Health_STATE_RETRYING, downAfter)
	be(wire.Health_STATE_CONNECTING, time.Second)
	be(wire.Health_STATE_RETRYING, 2*downAfter)
	be(wire.Health_STATE_OK, time.Second)
	var told []string
	for _, e := range plantest.Bodies[*wire.Event](o.mail) {
		told = append(told, e.Kind+": "+e.Text)
	}
	if want := []string{"down: out is down, and tries again: refused", "up: out works again"}; !slices.Equal(told, want) {
		t.Errorf("it tells %q", told)
	}
}
