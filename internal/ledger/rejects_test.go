package ledger

import (
	"bytes"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const fork = "in:script s:pure<in a:sink<s b:sink<s"

func refusedAt(offset uint64, data string) *wire.Reject {
	return &wire.Reject{Stage: "s", Input: "in", Cause: "no", Data: []byte(data), Lane: "in/0", Offset: offset}
}

// pass has a consumer commit a position with some rejects.
func (b *book) pass(in *wire.Instance, offset uint64, rejects ...*wire.Reject) *wire.Entry {
	e := b.next(in, func(c *wire.Change) { setInput(c.Unit, "in/0", &wire.Position{Offset: offset}) })
	e.GetCommit().Rejects = rejects
	b.Apply(e)
	return e
}

func (b *book) entries() []*wire.KeptReject {
	page, err := b.ReadRejects(0, 1<<20)
	if err != nil {
		b.Fatal(err)
	}
	return page.Entries
}

func (b *book) take(deploy string, serial, upTo uint64) {
	b.Apply(&wire.Entry{Change: &wire.Entry_TakeRejects{TakeRejects: &wire.TakeRejects{
		Deploy: deploy, Takes: []*wire.TakeRejects_Take{{Serial: serial, UpTo: upTo}},
	}}})
}

func TestARejectCountsOnceHoweverManyConsumersBringIt(t *testing.T) {
	b := newBook(t, plantest.Topology(fork))
	sinks := b.start("a@a b@a")
	b.Apply(b.pass(sinks[0], 5, refusedAt(1, "1"), refusedAt(1, "1"), refusedAt(3, "1"))) // by two routes, and repeated
	if entries := b.entries(); len(entries) != 1 || entries[0].Count != 2 {
		t.Fatalf("it keeps %v", entries)
	}
	b.take("", 1, 2)

	// The slow one brings what was dropped meanwhile, and one that only its computation refused.
	b.pass(sinks[1], 5, refusedAt(1, "1"), refusedAt(3, "1"), refusedAt(4, "2"))
	if entries := b.entries(); len(entries) != 1 || string(entries[0].Reject.Data) != "2" || b.Rejects().Total() != 1 || b.count(countedTag) != 0 {
		t.Errorf("it keeps %v and %d marks", entries, b.count(countedTag))
	}
	if reopened, err := b.reopen(); err != nil || reopened.Rejects().Total() != 1 {
		t.Errorf("it opens with %v", err)
	}
}

func TestOtherDataInOnePlaceIsAnotherRejectOnlyWhereAGuestMayHaveForgedIt(t *testing.T) {
	for browser, want := range map[topology.Browser]uint64{topology.BrowserNever: 1, topology.BrowserAllow: 2} {
		top := plantest.Topology(fork)
		top.Operator("s").Browser = browser
		b := newBook(t, top)
		sinks := b.start("a@a b@a")
		b.pass(sinks[0], 5, refusedAt(1, "1"))
		if b.pass(sinks[1], 5, refusedAt(1, "2")); b.Rejects().Total() != want {
			t.Errorf("with browser: %s, it keeps %v", browser, b.entries())
		}
	}
}

func TestARetryMovesRejectsIntoALaneOnce(t *testing.T) {
	b := newBook(t, plantest.Topology(fork))
	in := b.start("in@a a@a")
	b.Apply(b.next(in[0], emit))
	b.Apply(b.next(in[0], emit))
	b.pass(in[1], 2, refusedAt(0, "7"), refusedAt(1, "7"))
	b.take("another version", 1, 2)
	b.take("v0", 1, 1)
	b.take("v0", 1, 1)
	if !is[*wire.Fenced](b.Apply(b.next(in[0], emit))) {
		t.Error("the lane's old holder may go on")
	}
	heir := b.start("in@a")[0]
	page, _ := b.Load("a", &wire.Load{Instance: heir.Id, Part: wire.Load_PART_OUTPUTS, Holding: true}, 1000)
	records, _ := page.Outputs[len(page.Outputs)-1].Outputs.Unpack()
	if len(records) != 1 || records[0].Offset != 2 || records[0].Port != lane.RetryPort("s", "in") || b.Rejects().Total() != 1 {
		t.Errorf("the lane ends with %v, and %d rejects are left", records, b.Rejects().Total())
	}
}

func TestARejectOfAFiniteFileSaysWhyItCannotBeRetried(t *testing.T) {
	b := newBook(t, plantest.Topology(strings.Replace(fork, "script", "file", 1)))
	b.pass(b.start("a@a")[0], 1, refusedAt(0, "7"))
	if b.take("v0", 1, 1); !strings.Contains(b.entries()[0].Obstacle, "finite file") {
		t.Errorf("it keeps %v", b.entries())
	}
}

func TestOnlyACommitWithRejectsWaitsWhileTheyAreFull(t *testing.T) {
	b := newBook(t, plantest.Topology("in:script s:pure<in a:sink<s"))
	sink := b.start("a@a")[0]
	var last *wire.Entry
	for n := uint64(0); b.Rejects().Bytes < MaxRejects; n++ {
		r := refusedAt(n, "")
		r.Data = bytes.Repeat([]byte{'a' + byte(n)}, 16<<20)
		last = b.pass(sink, n+1, r)
	}
	next := b.next(sink, func(*wire.Change) {}).GetCommit()
	plain := b.HasRoom(next)
	if next.Rejects = last.GetCommit().Rejects; !plain || b.HasRoom(next) || !b.HasRoom(last.GetCommit()) {
		t.Error("the wrong commit waits")
	}
	if b.take("", 1, 1); !b.HasRoom(next) {
		t.Error("dropping makes no room")
	}
}

func TestAnUpdateWaitsForARetryThatItWouldLeaveWithoutAWay(t *testing.T) {
	b := newBook(t, plantest.Topology("in:script s:pure<in a:sink<s"))
	in := b.start("in@a a@a")
	b.Apply(b.next(in[0], emit))
	b.pass(in[1], 1, refusedAt(0, "7"))
	b.take("v0", 1, 1)
	if b.update(plantest.Topology("in:script a:sink<in")); !strings.Contains(b.Head().Refusal, "on their way back to s") {
		t.Errorf("it answers %q", b.Head().Refusal)
	}
}

func TestAGuestBringsOnlyItsOwnRejectsAndThoseOfItsWay(t *testing.T) {
	top := plantest.Topology("in:script s:pure<in k:keyed<s aside:pure<in a:sink<aside")
	top.Operator("k").KeepErrors = true
	b := newBook(t, top)
	k := b.start("k@a")[0]
	for r, sound := range map[*wire.Reject]bool{
		{Stage: "k"}:      true,
		refusedAt(0, "1"): true,
		{Stage: "a"}:      false,
		{Stage: "invented", Input: "in", Lane: "in/0"}:      false,
		{Stage: "aside", Input: "in", Lane: "in/0", Hop: 2}: false,
		{Stage: "s", Input: "in", Lane: "nowhere"}:          false,
	} {
		c := b.next(k, func(*wire.Change) {}).GetCommit()
		if c.Rejects = []*wire.Reject{r}; b.Sound(c) != sound {
			t.Errorf("%v is sound: %v", r, !sound)
		}
	}
}
