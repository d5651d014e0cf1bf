package ledger

import (
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/ledger/ledgertest"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func (b *book) publishNow(operator string, spared ...uint64) {
	b.Apply(&wire.Entry{Base: b.Head().Revision, Change: &wire.Entry_Publish{Publish: &wire.Publish{Operator: operator, Spared: spared}}})
}

func (b *book) wantPublished(operators ...string) {
	b.Helper()
	reopened, err := b.reopen()
	if err != nil {
		b.Fatal(err)
	}
	if got := reopened.Placement().Published; !slices.Equal(got, operators) {
		b.Errorf("%v are published, want %v", got, operators)
	}
}

func TestPublishingRestartsAllButTheSparedAndLosesNoPosition(t *testing.T) {
	b := newBook(t, plantest.Topology("in:script s:random<in out:sink<s copy:sink<in"))
	old := b.start("in@a out@a copy@a")
	b.reach(old[1], "in/0", 7)
	b.reach(old[2], "in/0", 3)
	late := b.next(old[1], func(*wire.Change) {})

	b.publishNow("s", old[0].Id)
	b.wantPublished("s")
	b.wantAt("s#barrier/0", "in/0", 7) // where the sink behind it was
	b.wantAt("copy/0", "in/0", 3)
	if !is[*wire.Fenced](b.Apply(late)) {
		t.Error("a sink that knows the old routes can still commit")
	}
	if !is[*wire.Committed](b.Apply(b.next(old[0], emit))) {
		t.Error("the script source was fenced, and so starts over")
	}
}

func TestNothingIsPublishedDuringAnUpdateOrAFailure(t *testing.T) {
	top := plantest.Topology("in:file a:sink<in b:sink<in")
	b := newBook(t, top)
	b.reach(b.start("a@a")[0], "in/0", 5)
	b.update(top)
	b.publishNow("in")
	b.endAs(wire.State_STATE_FAILED)
	b.publishNow("in")
	b.wantPublished()
}

func TestRule12ASubscriptionLivesInTheProducersLedgerThroughUpdates(t *testing.T) {
	const both = "in:file s:pure<in u:pure<in out:sink<s,u"
	b := newBook(t, plantest.Topology(both))
	for _, operator := range []string{"u", "s", "out", "nothing"} {
		b.publishNow(operator)
	}
	b.wantPublished("s", "u")
	b.Apply(b.next(b.start("s#channel@a")[0], func(c *wire.Change) {
		emit(c)
		c.Unit.Checkpoint = wire.Encode(&wire.Channels{Subscribers: []*wire.Subscriber{{Serial: "1"}}})
	}))

	b.update(plantest.Topology(both))
	b.wantPublished("s") // nobody reads u
	if len(b.Channels()["s"].Subscribers) != 1 || b.count(outputsTag) != 1 {
		t.Errorf("the update left %v and %d stored outputs", b.Channels(), b.count(outputsTag))
	}
	b.update(plantest.Topology("in:file out:sink<in"))
	b.wantPublished()
	if b.count(outputsTag) != 0 {
		t.Error("the records of a channel outlive its operator")
	}
}

func TestANewTopologyAwaitsThoseThatWereWaitingForIt(t *testing.T) {
	l, err := Found(ledgertest.Table{}, plantest.Install(t, plantest.Topology(keyedChain), "v0", ""), "a",
		&wire.Listing{Name: "waits", State: wire.State_STATE_RUNNING, Reads: []string{"t.k.side", "t.typo", "other.in"}},
		&wire.Listing{Name: "stopped", State: wire.State_STATE_REMOVED, Reads: []string{"t.in"}},
	)
	if err != nil {
		t.Fatal(err)
	}
	if got := l.Channels(); len(got) != 1 || !slices.Equal(got["k"].Awaited, []string{"waits/t.k.side"}) {
		t.Errorf("got %v", got)
	}
}

func TestABacklogThatWasCutForANarrowerNeedNeverMeetsTheNewVersion(t *testing.T) {
	needing := func(fields ...string) *topology.Topology {
		top := plantest.Topology("in:file out:sink<in")
		stream := &topology.Channel{Topology: "other", Input: topology.Input{Operator: "op"}, Need: query.Selection{Fields: fields}}
		top.Operators[0].Source = &topology.Connector{Type: topology.TypeChannel, Channel: stream, Format: topology.FormatJSONL}
		return top
	}
	behind := func() *book {
		b := newBook(t, needing("a", "b"))
		b.Apply(b.next(b.start("in@a")[0], emit))
		return b
	}

	b := behind()
	if b.update(needing("a")); b.Head().Update != nil || b.Head().Refusal != "" {
		t.Errorf("a narrower need is not in force at once: %v", b.Head())
	}

	b = behind()
	if b.update(needing("a", "b", "c")); b.Head().Update == nil {
		t.Fatal("the old version does not get to drain its backlog")
	}
	if b.reach(b.start("out@a")[0], "in/0", 1); b.Head().Update != nil || b.Head().Refusal != "" {
		t.Errorf("the update is not in force once it has: %v", b.Head())
	}

	b = behind()
	b.endAs(wire.State_STATE_FAILED)
	if b.update(needing("a", "b", "c")); !strings.Contains(b.Head().Refusal, "were left out") {
		t.Errorf("a failed topology answers %q", b.Head().Refusal)
	}
}
