package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/ledger/ledgertest"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// signedWith returns an install whose deploy has been changed.
func signedWith(t *testing.T, install *wire.Install, change func(*wire.Deploy)) *wire.Install {
	d := &wire.Deploy{}
	if err := proto.Unmarshal(install.Deploy.Payload, d); err != nil {
		t.Fatal(err)
	}
	change(d)
	install.Deploy.Payload = wire.Encode(d)
	return install
}

func (b *book) resetting(top *topology.Topology, operators ...string) *wire.Install {
	b.versions++
	install := plantest.Install(b, top, fmt.Sprint("v", b.versions), b.Head().LastDeploy)
	return signedWith(b.T, install, func(d *wire.Deploy) { d.ResetOperators = operators })
}

func (b *book) deploy(install *wire.Install) {
	b.Apply(&wire.Entry{Protocol: wire.Protocol, Change: &wire.Entry_Install{Install: install}})
}

func TestTheHistoryIsBoundedAndKeepsTheCodeOfEachVersion(t *testing.T) {
	b := newBook(t, plantest.Topology(keyedChain))
	for n := 2; n <= 30; n++ {
		top, code := plantest.Topology(keyedChain), fmt.Appendf(nil, "code %d", n)
		top.Operator("k").Script.Hash = wire.BundleHash(code)
		for range 2 { // a repeat is no version
			install := b.resetting(top)
			install.Code[wire.BundleHash(code)] = code
			b.deploy(install)
		}
	}
	l, err := b.reopen()
	if err != nil {
		t.Fatal(err)
	}
	versions := l.History().Versions
	if len(versions) != 21 || versions[0].Number != 10 || versions[20].Number != 30 || l.Version(9).Deploy != nil {
		t.Fatalf("it keeps %v", versions)
	}
	for _, v := range versions {
		install := l.Version(v.Number)
		g, err := plan.Read(install.Deploy)
		if err != nil || string(install.Code[g.Stage("k").Script().Hash]) != fmt.Sprint("code ", v.Number) {
			t.Errorf("version %d is %v, %v", v.Number, install, err)
		}
	}
	if got := b.count(codeTag); got != 21+20 {
		t.Errorf("it has %d bundles and past deploys", got)
	}
}

const twoKeyed = "in:file k:keyed<in m:keyed<in out:sink<k,m"

func withState(t *testing.T) *book {
	b := newBook(t, plantest.Topology(twoKeyed))
	for _, in := range b.start("k@a m@a") {
		b.Apply(b.next(in, setKey("1")))
	}
	return b
}

func TestAResetDiscardsOneOperatorsStateAlone(t *testing.T) {
	for name, key := range map[string]string{"with the same key": "", "with another": "other"} {
		b, next := withState(t), plantest.Topology(twoKeyed)
		if key != "" {
			next.Operator("k").Key = key
		}
		b.deploy(b.resetting(next, "k"))
		if h := b.Head(); h.Refusal != "" || h.Discarded.GetKeys() != 2 || b.count(keysTag+"k/") != 0 || b.count(keysTag+"m/") != 2 {
			t.Fatalf("%s, it leaves %d keys and the head %v", name, b.count(keysTag), h)
		}
		b.Apply(b.next(b.start("k@a")[0], setKey("2")))
		b.Apply(&wire.Entry{Protocol: wire.Protocol, Base: b.Head().Revision, Change: &wire.Entry_Publish{Publish: &wire.Publish{Operator: "k"}}})
		if b.update(next); b.count(keysTag) != 4 || b.Head().Discarded != nil {
			t.Errorf("%s, it is reset again", name)
		}
	}
}

func TestARefusalAndARehearsalNameWhatToReset(t *testing.T) {
	b, next := withState(t), plantest.Topology(twoKeyed)
	next.Operator("k").Key, next.Operator("m").Key = "other", "other"
	head := b.Head()
	r := b.Rehearse(b.resetting(next, "k").Deploy)
	if b.Head() != head || !slices.Equal(r.Obstacles, []string{"m"}) || !slices.Equal(r.Stateful, []string{"k", "m"}) || !strings.Contains(r.Refusal, "--reset m;") {
		t.Errorf("the rehearsal gives %v", r)
	}
	if b.update(next); !strings.Contains(b.Head().Refusal, "their state alone, deploy with --reset k --reset m; to start over") || b.count(keysTag) != 4 {
		t.Errorf("the refusal is %q", b.Head().Refusal)
	}
}

func TestStateIsReadInPages(t *testing.T) {
	b := withState(t)
	var keys []string
	for req := (&wire.ReadState{Operator: "m"}); len(keys) == 0 || req.Cursor != nil; {
		page, err := b.ReadState(req, 1)
		if err != nil || len(page.Keys) != 1 {
			t.Fatalf("a page is %v, %v", page, err)
		}
		keys, req.Cursor = append(keys, page.Keys[0].State.Key), page.Cursor
	}
	if !slices.Equal(keys, []string{"m/0", "m/1"}) {
		t.Errorf("it reads %q", keys)
	}
}

func TestARestoredLedgerGoesOnFromItsBackup(t *testing.T) {
	b := withState(t)
	k := b.start("k@a")[0]
	b.reach(k, "in/0", 7)
	b.Apply(b.next(k, emit))
	b.Apply(&wire.Entry{Notes: &wire.Notes{Term: 1, Serial: 1, Tallies: []*wire.Tally{{Stage: "s", Instance: k.Id, Counts: &wire.Counts{In: 5}}}}})
	b.Save()

	to := &book{T: t, table: ledgertest.Table{}}
	var err error
	founding := signedWith(t, plantest.Install(t, plantest.Topology(twoKeyed), "r", ""), func(d *wire.Deploy) { d.Restores = true })
	if to.Ledger, err = Found(to.table, founding, "z"); err != nil {
		t.Fatal(err)
	}
	var head *wire.Head
	var entries []*wire.Entry
	for backup := (Backup{Store: b.table}); !backup.Page.GetLast(); {
		to.Apply(&wire.Entry{Change: &wire.Entry_Resume{Resume: &wire.Resume{Turn: 1}}})
		if to.update(plantest.Topology(twoKeyed)); to.Head().State != wire.State_STATE_STOPPED {
			t.Fatal("it runs on a part of its backup")
		}
		if err := cmp.Or(backup.Next(1), CheckPage(backup.Page)); err != nil {
			t.Fatal(err)
		}
		if backup.Page.Number == 1 {
			head = backup.Page.Head
			continue
		}
		backup.Page.Head = head
		entries = append(entries, &wire.Entry{Change: &wire.Entry_Restore{Restore: backup.Page}})
		to.Apply(entries[len(entries)-1])
	}
	if to.Head().State != wire.State_STATE_RUNNING || to.count(keysTag) != 4 || to.count(outputsTag) != 2 || to.Head().Plan.Retired["s"].GetIn() != 5 {
		t.Fatalf("it has %d keys, %d outputs and the head %v", to.count(keysTag), to.count(outputsTag), to.Head())
	}
	to.wantAt("k/1", "in/0", 7)
	to.reach(to.start("k@z")[0], "in/0", 9)
	for _, late := range entries {
		to.Apply(late)
	}
	if to.Ledger, err = to.reopen(); err != nil {
		t.Fatal(err)
	}
	to.wantAt("k/1", "in/0", 9)
}

func TestTheStoredLogIsBoundedAndTakesEachLineOnce(t *testing.T) {
	b := newBook(t, plantest.Topology(keyedChain))
	line := func(n uint64) *wire.LogLine { return &wire.LogLine{Text: fmt.Sprintf("%01000d", n)} }
	for n := uint64(1); n < 3000; n++ {
		b.Apply(&wire.Entry{Notes: &wire.Notes{Term: 1, Serial: n, Lines: []*wire.LogLine{line(n - 1), line(n)}, NextLine: n + 1}})
	}
	l, err := b.reopen()
	if err != nil {
		t.Fatal(err)
	}
	chunks := l.chunksFrom(0)
	if len(chunks) < 900 || len(chunks) > 1000 || len(chunks) != b.count(chunkTag) || len(l.chunksFrom(2998)) != 2 {
		t.Fatalf("it reads %d of %d chunks", len(chunks), b.count(chunkTag))
	}
	for i, chunk := range chunks {
		if len(chunk.Lines) != 1 || chunk.Lines[0].Text != line(uint64(3000-len(chunks)+i)).Text {
			t.Fatalf("chunk %d is %v", i, chunk)
		}
	}
}
