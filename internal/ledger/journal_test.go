package ledger

import (
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func rollingTo(path string) *topology.Topology {
	top := plantest.Topology("in:script out:sink<in")
	sink := top.Operator("out").Sink
	sink.Path, sink.Written, sink.Abilities.Rolls = path, path, true
	return top
}

func publishes(n uint64) func(*wire.Change) {
	return func(c *wire.Change) {
		c.Unit.Counts, c.Unit.Inputs = &wire.Counts{In: 1, Out: n}, map[string]*wire.Position{"in/0": {Offset: 1}}
	}
}

// holding returns a ledger whose sink has taken a record, and not published it.
func holding(t *testing.T) (*book, *wire.Instance) {
	b := newBook(t, rollingTo("/a"))
	in := b.start("in@a out@a")
	b.Apply(b.next(in[0], emit))
	b.Apply(b.next(in[1], publishes(0)))
	return b, in[1]
}

func TestWhatASinkHasYetToPublishIsOwed(t *testing.T) {
	b, sink := holding(t)
	if b.Drained() || b.Owed() != 1 {
		t.Errorf("%d records are owed", b.Owed())
	}
	if b.Apply(b.next(sink, publishes(1))); !b.Drained() {
		t.Error("it has not drained")
	}
}

func TestAnUpdateWaitsForASinkToPublish(t *testing.T) {
	b, _ := holding(t)
	if b.update(rollingTo("/b")); b.Head().Update == nil {
		t.Fatal("it has not waited")
	}
	if b.Apply(b.next(b.start("in@a out@a")[1], publishes(1))); b.Head().Update != nil || b.Head().Refusal != "" {
		t.Errorf("it is not in force, and says %q", b.Head().Refusal)
	}
}

func TestAnUpdateThatCannotWaitLeavesAJournalItsPath(t *testing.T) {
	b, _ := holding(t)
	b.update(rollingTo("/b"))
	b.Apply(&wire.Entry{Base: b.Head().Revision, Change: &wire.Entry_Cutover{Cutover: &wire.Cutover{}}})
	if refusal := b.Head().Refusal; !strings.Contains(refusal, "yet to publish") {
		t.Errorf("it says %q", refusal)
	}
}
