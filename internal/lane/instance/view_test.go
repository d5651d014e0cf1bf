package instance

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// viewRig returns the keeper of a table with a key, whose ledger has some rows.
func viewRig(t *testing.T, source string, stored ...*wire.KeyState) *rig {
	top := plantest.Topology("in:" + source)
	top.Operators[0].View = &topology.View{Type: topology.ViewTable, Key: "k", Keep: 1}
	r := newRig(t, top, "in@a in#view@a", 2, DefaultLimits)
	r.takeOver(false)
	r.page(&wire.Page{Keys: stored})
	return r
}

// sampled describes the one sample of the last step, as its number and its rows.
func sampled(r *rig) string {
	r.Helper()
	sample := one[*wire.Sample](r)
	rows, err := sample.Records.Unpack()
	if err != nil {
		r.Fatal(err)
	}
	text := fmt.Sprint(sample.Number, ":")
	for _, row := range rows {
		text += " " + string(row.Data)
	}
	return text
}

func wantSample(r *rig, want string) {
	r.Helper()
	if got := sampled(r); got != want {
		r.Errorf("the sample is %s, and should be %s", got, want)
	}
}

func TestAWatcherGetsAllTheRowsAndThenWhatChanges(t *testing.T) {
	r := viewRig(t, "mqtt")
	r.offer(0, 1, 2, 1)
	commit := one[*wire.Commit](r)
	if keys := commit.Changes[0].Keys; len(keys) != 2 || !commit.Patient {
		t.Errorf("a trickle should commit its two rows in no hurry: %v", commit)
	}
	r.send(&wire.Tap{Budget: 1})
	wantSample(r, `1: {"k":2} {"k":1}`)

	r.offer(3, 3, 2, 3) // it is out of budget
	none[*wire.Sample](r)
	r.send(&wire.Tap{Budget: 1000})
	wantSample(r, `2: {"k":2} {"k":3}`)
	r.offer(6, 4)
	wantSample(r, `3: {"k":4}`)
	r.send(&wire.Tap{Budget: 1000})
	wantSample(r, `4:`)

	const whole = `1: {"k":1} {"k":2} {"k":3} {"k":4}`
	r.send(&wire.Tap{Budget: 1000, Restarts: 1})
	wantSample(r, whole)
	r.time = r.time.Add(2 * tapLease) // it has slept
	r.send(&wire.Tap{Budget: 1000, Restarts: 1})
	wantSample(r, whole)

	successor := viewRig(t, "mqtt", commit.Changes[0].Keys...)
	successor.send(&wire.Tap{Budget: 1000, Restarts: 1})
	wantSample(successor, `1: {"k":2} {"k":1}`)
}

func TestAWatcherStartsAnewIfAKeyHasGivenWayUnseen(t *testing.T) {
	r := viewRig(t, "mqtt")
	r.offer(0, 0)
	r.send(&wire.Tap{Budget: 1})
	keys := make([]int, 1+r.stage.Op.View.Keys()) // 0 changes, and is then pushed out
	for n := range keys {
		keys[n] = n
	}
	r.offer(1, keys...)
	if r.send(&wire.Tap{Budget: 1}); one[*wire.Sample](r).Number != 1 {
		t.Error("the watcher keeps its old row of the key 0")
	}
}

func TestAViewOfAFileDoesNotWaitForOtherSyncs(t *testing.T) {
	r := viewRig(t, "file")
	r.offer(0, 1)
	if commit := one[*wire.Commit](r); commit.Patient {
		t.Errorf("it would hold its file up: %v", commit)
	}
}

func texts(r *viewRows) (rows []string) {
	for _, row := range r.after(0) {
		rows = append(rows, string(row.Data))
	}
	return rows
}

func TestTheRowsOfAViewAreTheLatestAndSurviveInTheLedger(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		view := &topology.View{Type: topology.ViewLine, Key: "k", Keep: rapid.IntRange(1, 4).Draw(t, "depth")}
		rows, ledger := newViewRows(view), map[string]*wire.KeyState{}
		type row struct {
			key  int
			text string
		}
		var want []row // oldest first
		for n, key := range rapid.SliceOfN(rapid.IntRange(-4, 15), 0, 200).Draw(t, "keys, or commits") {
			if key >= 0 {
				want = append(want, row{key, fmt.Sprintf(`{"k":%d,"n":%d}`, key, n)})
				rows.add([]byte(want[len(want)-1].text), 1)

				counts, quietest := map[int]int{}, 0
				for i, r := range slices.Backward(want) {
					if counts[r.key]++; counts[r.key] == 1 {
						quietest = r.key
					} else if counts[r.key] > view.Keep {
						want = slices.Delete(want, i, i+1)
					}
				}
				want = slices.DeleteFunc(want, func(r row) bool { return len(counts) > view.Keys() && r.key == quietest })
				continue
			}
			for _, k := range rows.flush() {
				if ledger[k.Key] = k; k.State == nil {
					delete(ledger, k.Key)
				}
			}
			if key == -1 { // another instance takes over
				rows = newViewRows(view)
				if err := rows.load(slices.Collect(maps.Values(ledger))); err != nil {
					t.Fatal(err)
				}
			}
			if len(ledger) != len(want) || rows.slots > view.Keys()*view.Keep {
				t.Fatalf("the ledger has %d rows in %d slots, and should have %d", len(ledger), rows.slots, len(want))
			}
		}
		if got := texts(rows); !slices.EqualFunc(got, want, func(a string, b row) bool { return a == b.text }) {
			t.Fatalf("it has %v, and should have %v", got, want)
		}
	})
}

func TestLargeRowsGiveWayInTheLongestKeyFirst(t *testing.T) {
	rows := newViewRows(&topology.View{Type: topology.ViewLine, Key: "k", Keep: 600})
	rows.add([]byte(`{"k":"quiet"}`), 1)
	large := fmt.Appendf(nil, `{"k":"busy","padding":"%s"}`, strings.Repeat("x", maxViewBytes/10))
	for range 30 {
		rows.add(large, 1)
	}
	if got := texts(rows); len(got) != 10 || got[0] != `{"k":"quiet"}` || rows.partial {
		t.Errorf("it has %d rows, and the first is %.20s", len(got), got[0])
	}
	huge := record.Record{Data: fmt.Appendf(nil, `"%s"`, strings.Repeat("x", maxViewBytes))}
	if rows.add(huge.Data, 1); rows.bytes != huge.Size() || !rows.partial {
		t.Errorf("it has %d bytes", rows.bytes)
	}
}
