package ledger

import (
	"bytes"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestOnlyTheLatestLateRecordsAreKept(t *testing.T) {
	b := newBook(t, plantest.Topology("in:script a:sink<in"))
	sink := b.start("a@a")[0]
	for n := range uint64(10) {
		b.pass(sink, n+1, &wire.Reject{Stage: "q:group", Data: bytes.Repeat([]byte{'0' + byte(n)}, 10<<20), LateFor: &wire.Watermark{}})
	}
	page, err := b.ReadLate(0, 1)
	if err != nil || page.Entries[0].Reject.Data[0] != '4' || page.Entries[0].Operator != "q" || b.count(lateTag) != 6 || b.Rejects().Total() != 0 {
		t.Errorf("it keeps %d, and gives %v", b.count(lateTag), err)
	}
	b.haltAs(removed, false)
	if b.endAs(removed); b.Head().State != removed || b.count(lateTag) != 0 {
		t.Errorf("it is %v, with %d", b.Head().State, b.count(lateTag))
	}
}

func TestAFixThatMayChangeKeysIsRefusedWhilePartitionsStandApart(t *testing.T) {
	const chain = "in:file s:pure<in k:keyed<s out:sink<k"
	for changed, refused := range map[string]bool{"s": true, "k": false} {
		b := newBook(t, plantest.Topology(chain))
		b.reach(b.start("k/0@a k/1@b")[0], "in/0", 5)
		b.endAs(wire.State_STATE_FAILED)
		fix := plantest.Topology(chain)
		fix.Operator(changed).Params = []byte(`{"fixed":true}`)
		if b.update(fix); strings.Contains(b.Head().Refusal, "partitions of k stopped at different records") != refused {
			t.Errorf("a fix to %s is answered with %q", changed, b.Head().Refusal)
		}
	}
}
