package ledger

import (
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestOnlyTheLatestSourcesAreKeptAndOutlastTheEnd(t *testing.T) {
	b := newBook(t, plantest.Topology(keyedChain))
	if archive := b.Sources().Archive; archive != nil {
		t.Errorf("a topology without sources has %q", archive)
	}
	for _, hash := range []string{"first", "second"} {
		top := plantest.Topology(keyedChain)
		top.Sources = hash
		install := plantest.Install(t, top, hash, b.Head().LastDeploy)
		install.Code[hash] = []byte("the " + hash)
		b.Apply(&wire.Entry{Change: &wire.Entry_Install{Install: install}})
	}
	b.endAs(wire.State_STATE_REMOVED)
	from, to := Range([]byte(codeTag))
	if archive, keys := b.Sources().Archive, keysIn(b.store, from, to, 0); string(archive) != "the second" || len(keys) != 1 {
		t.Errorf("got the archive %q, among %q", archive, keys)
	}
}
