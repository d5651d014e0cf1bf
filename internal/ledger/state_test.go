package ledger

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/internal/wire/delta"
)

// put commits one key of the instance's stage.
func (b *book) put(in *wire.Instance, k *wire.KeyState) {
	stage := b.place.Stage(in.Stage)
	b.Apply(b.next(in, func(c *wire.Change) {
		if c.Unit.Name == stage.Unit(record.Partition(k.Key, stage.Partitions)) {
			c.Keys = []*wire.KeyState{k}
		}
	}))
}

// read returns all the pages of a part, which are so small that each holds a key or two.
func (b *book) read(in *wire.Instance, part wire.Load_Part) (keys []*wire.KeyState) {
	for cursor, more := []byte(nil), true; more; more = len(cursor) > 0 {
		page, err := b.Load(in.Peer, &wire.Load{Instance: in.Id, Part: part, Cursor: cursor}, 50)
		if err != nil {
			b.Fatal(err)
		}
		keys, cursor = append(keys, page.Keys...), page.Cursor
	}
	return keys
}

func TestKeysReadAsTheyWereCommittedWholeOrAsPatches(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		b := newBook(t, plantest.Topology(keyedChain))
		in, model := b.start("k@a")[0], map[string]*wire.KeyState{}
		for range rapid.IntRange(1, 80).Draw(rt, "commits") {
			key := rapid.SampledFrom([]string{`1`, `12`, `"a"`, `"b"`, `null`}).Draw(rt, "key")
			old, next := model[key], &wire.KeyState{Key: key, TimerMs: rapid.Int64Range(-2, 3).Draw(rt, "timer")}
			change := &wire.KeyState{Key: key, TimerMs: next.TimerMs, OldTimerMs: old.GetTimerMs()}
			switch how := rapid.IntRange(0, 9).Draw(rt, "how"); {
			case how == 0:
			case how == 1 || len(old.GetState()) == 0:
				next.State = bytes.Repeat([]byte(key), 100)
				change.State = next.State
			default:
				next.State = append(slices.Clone(old.State), byte(how))
				change.Patch = delta.Diff(old.State, next.State)
			}
			if b.put(in, change); len(next.State) > 0 || next.TimerMs != 0 {
				model[key] = next
			} else {
				delete(model, key)
			}
			if rapid.IntRange(0, 9).Draw(rt, "reopens") == 0 {
				var err error
				if b.Ledger, err = b.reopen(); err != nil {
					rt.Fatal(err)
				}
			}
		}
		same := func(a, b *wire.KeyState) bool {
			return a.Key == b.Key && a.TimerMs == b.TimerMs && bytes.Equal(a.State, b.State)
		}
		byKey := func(a, b *wire.KeyState) int { return cmp.Compare(a.Key, b.Key) }
		want := slices.SortedFunc(maps.Values(model), byKey)
		if got := slices.SortedFunc(slices.Values(b.read(in, wire.Load_PART_KEYS)), byKey); !slices.EqualFunc(got, want, same) {
			rt.Fatalf("the keys are %v, want %v", got, want)
		}
		want = slices.DeleteFunc(want, func(k *wire.KeyState) bool { return k.TimerMs == 0 })
		slices.SortStableFunc(want, func(a, b *wire.KeyState) int { return cmp.Compare(a.TimerMs, b.TimerMs) })
		if got := b.read(in, wire.Load_PART_TIMERS); !slices.EqualFunc(got, want, same) || b.count(timerTag) != len(want) {
			rt.Fatalf("the timers are %v, with %d marks, want %v", got, b.count(timerTag), want)
		}
		if b.count(patchTag) > 30*len(model) {
			rt.Fatalf("%d keys have %d patches", len(model), b.count(patchTag))
		}
	})
}

func TestTheTimersOfTheFirstFormatAreIndexedAsItOpens(t *testing.T) {
	b := newBook(t, plantest.Topology(keyedChain))
	in := b.start("k@a")[0]
	b.put(in, &wire.KeyState{Key: "1", TimerMs: 9})
	b.put(in, &wire.KeyState{Key: "2", TimerMs: 5})
	b.Save()
	b.table.DeleteRange(Range([]byte(timerTag)))
	b.table.Delete([]byte(indexedTag))
	var err error
	if b.Ledger, err = Open(b.table); err != nil {
		t.Fatal(err)
	}
	b.put(in, &wire.KeyState{Key: "2", TimerMs: 12}) // as its log has them: with no word of the old timer
	if got := b.read(in, wire.Load_PART_TIMERS); len(got) != 2 || got[0].TimerMs != 9 || got[1].TimerMs != 12 {
		t.Errorf("the timers are %v", got)
	}
}

func TestOutputThatIsDeliveredBeforeASaveNeverReachesTheStore(t *testing.T) {
	b := newBook(t, plantest.Topology("in:script out:sink<in"))
	in := b.start("in@a")[0]
	b.Apply(b.next(in, emit))
	b.Save()
	for range 100 {
		b.Apply(b.next(in, func(c *wire.Change) { c.Unit.Floor = c.Unit.Next; emit(c) }))
	}
	if _, torn := b.Unsaved(); torn || len(b.store.pending) != 3 {
		t.Errorf("it holds %d writes, want the unit, the last output, and the deletion of the first", len(b.store.pending))
	}
}

func TestACommitOfTentativeBatchesFollowsItsOriginsOrIsUndone(t *testing.T) {
	b := newBook(t, plantest.Topology("in:script k:keyed<in out:sink<k"))
	instances := b.start("in@a k@a")
	origin, consumer := instances[0], instances[1]
	ahead := func(offset uint64) *wire.Entry {
		e := b.next(consumer, func(c *wire.Change) { setInput(c.Unit, "in/0", &wire.Position{Offset: offset}) })
		e.GetCommit().After = map[string]uint64{"in/0": 1}
		return e
	}
	if first := ahead(1); !is[*wire.Deferred](b.Apply(first)) || !is[*wire.Committed](b.Apply(b.next(origin, emit))) || !is[*wire.Committed](b.Apply(first)) {
		t.Fatal("a commit does not wait for its origin's, and then apply")
	}

	lost := ahead(2)
	plan := plantest.Plan(b.place.Graph, b.Head().Plan.LastInstance+1, "in@b")
	plan.Instances = append(plan.Instances, consumer)
	b.Apply(&wire.Entry{Base: b.Head().Revision, Change: &wire.Entry_Replan{Replan: plan}})
	b.claimBy(plan.Instances[0])
	b.Apply(b.next(plan.Instances[0], emit)) // another record, under the same offset
	for range 2 {
		if grant, ok := b.Apply(lost).(*wire.Grant); !ok || grant.Units[0].Generation != 2 {
			t.Fatalf("the answer is %v, want a grant of generation 2", grant)
		}
	}
	b.wantAt("k/0", "in/0", 1)
	b.reach(consumer, "in/0", 2)
	b.wantAt("k/0", "in/0", 2)
}
