package lane

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A postbox collects mail.
type postbox []wire.Mail

func (p *postbox) post(to wire.Address, body any) { *p = append(*p, wire.Mail{To: to, Body: body}) }

func (p *postbox) take() []wire.Mail {
	mail := *p
	*p = nil
	return mail
}

// newInbox returns the inbox of the last of some instances, all on peer a.
func newInbox(t *testing.T, operators, instances string, limits Limits) (*Inbox, *postbox) {
	p := plantest.Place(t, plantest.Topology(operators), instances)
	box := new(postbox)
	in := NewInbox(p, p.Instance(p.Head.Plan.LastInstance), []*wire.Unit{{}}, limits, box.post)
	box.take()
	return in, box
}

// batch covers [from, to) of a lane with one record for each offset.
func batch(lane string, sender uint64, hop uint32, from, to uint64) Batch {
	b := Batch{Header: &wire.Batch{Lane: lane, Sender: sender, Hop: hop, From: from, To: to}}
	for offset := from; offset < to; offset++ {
		b.Records = append(b.Records, record.Record{Offset: offset, Data: []byte("0")})
	}
	return b
}

// drain applies all that is ready, and returns it as "input:offset" words.
func drain(in *Inbox, limit int) (words []string) {
	for in.Pending() {
		for _, run := range in.Peek(limit) {
			for _, r := range run.Records {
				words = append(words, fmt.Sprint(r.Input, ":", r.Offset))
			}
			in.Advance(run)
		}
	}
	return words
}

func wantWords(t *testing.T, got []string, want string) {
	t.Helper()
	if strings.Join(got, " ") != want {
		t.Errorf("got %v, want [%s]", got, want)
	}
}

func TestRule3AcksNameOnlyCommittedPositionsAndAnswerEveryDuplicate(t *testing.T) {
	in, box := newInbox(t, "in:file out:sink<in", "in@a out@a", DefaultLimits)
	in.Offer("a", batch("in/0", 1, 0, 0, 5))
	drain(in, 100)
	if mail := box.take(); len(mail) > 0 {
		t.Fatalf("it acknowledged %v before any commit", mail)
	}
	in.Committed(map[string]*wire.Position{"in/0": {Offset: 3}})
	in.Offer("a", batch("in/0", 1, 0, 0, 5))
	in.Offer("a", batch("in/0", 1, 0, 1, 2))
	acks := plantest.Bodies[*wire.Ack](box.take())
	if len(acks) != 3 || slices.ContainsFunc(acks, func(a *wire.Ack) bool { return a.Offset != 3 }) {
		t.Errorf("got %v, want three of offset 3", acks)
	}
}

func TestRule6RoutesMergeByOffsetAndSplitOnlyBetweenOffsets(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		const length = 12
		in, _ := newInbox(t, "in:file l:pure<in r:pure<in out:sink<l,r", "in@a l@a r@a out@a", DefaultLimits)
		offer := func(route, from, to uint64) {
			b := batch("in/0", 2+route, uint32(1+2*route), from, to)
			if route == 0 { // a flat-map
				b.Records = slices.Repeat(b.Records, 2)
				slices.SortFunc(b.Records, func(a, b record.Record) int { return int(a.Offset) - int(b.Offset) })
			}
			in.Offer("a", b)
		}
		var got, want []string
		for range rapid.IntRange(0, 30).Draw(r, "batches") {
			from := rapid.Uint64Max(length-1).Draw(r, "from")
			offer(rapid.Uint64Max(1).Draw(r, "route"), from, rapid.Uint64Range(from+1, length).Draw(r, "to"))
			for _, run := range in.Peek(rapid.IntRange(1, 5).Draw(r, "limit")) {
				if len(run.Records) != 3*int(run.To.Offset-run.From) {
					r.Fatalf("a run of [%d, %d) has %d records", run.From, run.To.Offset, len(run.Records))
				}
			}
			if rapid.Bool().Draw(r, "drain") {
				got = append(got, drain(in, 2)...)
			}
		}
		offer(0, 0, length)
		offer(1, 0, length)
		got = append(got, drain(in, math.MaxInt)...)
		for n := range length {
			want = append(want, fmt.Sprint("l:", n), fmt.Sprint("l:", n), fmt.Sprint("r:", n))
		}
		if !slices.Equal(got, want) || in.bytes != 0 {
			r.Fatalf("got %v, and %d bytes are left", got, in.bytes)
		}
	})
}

func TestRule7AFullInboxAdmitsEachRoutesNextBatchAndAsksForTheRestAgain(t *testing.T) {
	in, box := newInbox(t, "x:file y:file out:sink<x,y", "x@a y@a out@a", Limits{Batch: 1000, Inbox: 1})
	in.Offer("a", batch("x/0", 1, 0, 2, 4)) // early, and it fills the inbox
	in.Offer("a", batch("x/0", 1, 0, 4, 6)) // dropped
	in.Offer("a", batch("y/0", 2, 0, 0, 1))
	wantWords(t, drain(in, 100), "y:0") // one lane does not wait for another
	box.take()

	in.Offer("a", batch("x/0", 1, 0, 0, 2))
	wantWords(t, drain(in, 100), "x:0 x:1 x:2 x:3")
	in.Probe("a", &wire.Probe{Lane: "x/0", Sender: 1, Offset: 6})
	if acks := plantest.Bodies[*wire.Ack](box.take()); len(acks) == 0 || acks[len(acks)-1].Gaps[0] != 4 {
		t.Errorf("got %v, want a gap from 4", acks)
	}
}

func TestRule8ANewEpochStartsAtTheFloorAndAnOldOneIsIgnored(t *testing.T) {
	in, _ := newInbox(t, "in:script out:sink<in", "in@a out@a", DefaultLimits)
	in.Offer("a", batch("in/0", 1, 0, 0, 4))
	drain(in, 100)

	again := batch("in/0", 1, 0, 2, 5)
	again.Header.Epoch, again.Header.Floor = 1, 2
	in.Offer("a", again)
	in.Offer("a", batch("in/0", 1, 0, 5, 9))
	wantWords(t, drain(in, 100), "in:2 in:3 in:4")
}

func TestBatchesAreTakenOnlyFromThePeersThatThePlanNames(t *testing.T) {
	in, _ := newInbox(t, "in:file s:pure<in out:sink<s", "in@a s@b out@a", DefaultLimits)
	in.Offer("c", batch("in/0", 2, 1, 0, 1))    // another peer
	in.Offer("a", batch("in/0", 1, 1, 0, 1))    // an instance of another stage
	in.Offer("b", batch("in/0", 9, 1, 0, 1))    // one that is not in the plan
	in.Offer("b", batch("in/0", 2, 7, 0, 1))    // no such hop
	in.Offer("b", batch("other/0", 2, 1, 0, 1)) // no such lane
	wantWords(t, drain(in, 100), "")
	in.Offer("b", batch("in/0", 2, 1, 0, 1))
	wantWords(t, drain(in, 100), "s:0")
}

func TestSpansAgreeWithASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var spans Spans
		var set [20]bool
		span := func() (from, to uint64) {
			from = rapid.Uint64Max(19).Draw(t, "from")
			return from, rapid.Uint64Range(from+1, min(from+5, 20)).Draw(t, "to")
		}
		for range 10 {
			from, to := span()
			spans.Add(from, to)
			for n := from; n < to; n++ {
				set[n] = true
			}
			if from, to = span(); spans.Covers(from, to) == slices.Contains(set[from:to], false) {
				t.Fatalf("%v is wrong about [%d, %d)", spans, from, to)
			}
		}
	})
}

func TestACombinedBatchIsTakenWholeOrNotAtAll(t *testing.T) {
	p := plantest.Place(t, plantest.Queried(t, "SELECT k, COUNT(*) AS n FROM f GROUP BY k EMIT FINAL", nil), "f@a q:read@a q@a")
	rapid.Check(t, func(r *rapid.T) {
		const length = 12
		starts := rapid.SliceOfN(rapid.Uint64Max(length/2), 2, 2).Draw(r, "starts")
		var units []*wire.Unit
		for _, start := range starts {
			units = append(units, &wire.Unit{Inputs: map[string]*wire.Position{"f/0": {Offset: start}}})
		}
		box := new(postbox)
		in := NewInbox(p, p.Instance(3), units, DefaultLimits, box.post)
		var seen [2][length]int // by unit and offset
		offer := func(from, to uint64, combined bool) {
			b := batch("f/0", 2, 1, from, to)
			if b.Header.Combinable = combined; combined {
				b.Records = []record.Record{{Offset: from, Data: make([]byte, to-from)}}
			}
			in.Offer("a", b)
		}
		apply := func(limit int) {
			for _, run := range in.Peek(limit) {
				for _, call := range run.Records {
					for unit, start := range starts {
						for n := 0; n < len(call.Data) && call.Offset >= start; n++ {
							seen[unit][int(call.Offset)+n]++
						}
					}
				}
				in.Advance(run)
			}
		}
		for range rapid.IntRange(0, 12).Draw(r, "batches") {
			from := rapid.Uint64Max(length-1).Draw(r, "from")
			offer(from, rapid.Uint64Range(from+1, length).Draw(r, "to"), rapid.Bool().Draw(r, "combined"))
			apply(rapid.IntRange(1, 3).Draw(r, "limit"))
		}
		offer(0, length, false)
		apply(math.MaxInt)
		for unit, start := range starts {
			if slices.ContainsFunc(seen[unit][start:], func(n int) bool { return n != 1 }) {
				r.Fatalf("from %d on, a unit has seen the offsets %v times", start, seen[unit])
			}
		}
	})
}
