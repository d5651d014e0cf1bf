package instance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A rig plays everything around one instance. All is on peer a.
type rig struct {
	*testing.T
	*Instance
	last Effects
	time time.Time
}

func newRig(t *testing.T, top *topology.Topology, instances string, id uint64, limits Limits) *rig {
	r := &rig{T: t, Instance: New(Config{ID: id, Limits: limits, Workers: func() int { return 1 }}), time: time.Unix(1, 0)}
	r.send(Assigned{Placement: plantest.Place(t, top, instances), Supervisor: "a", Term: 1})
	return r
}

func (r *rig) send(msg any) { r.last = r.Step(r.time, wire.Address{Peer: "a"}, msg) }

func all[T any](r *rig) []T {
	found := plantest.Bodies[T](r.last.Mail)
	for _, task := range r.last.Tasks {
		if t, ok := task.(T); ok {
			found = append(found, t)
		}
	}
	return found
}

// one returns the one message or task of type T that the last step gave.
func one[T any](r *rig) T {
	r.Helper()
	found := all[T](r)
	if len(found) != 1 {
		r.Fatalf("want one %T, and got %+v", *new(T), r.last)
	}
	return found[0]
}

func none[T any](r *rig) {
	r.Helper()
	if found := all[T](r); len(found) > 0 {
		r.Fatalf("it is too early for %T %+v", found[0], found[0])
	}
}

func (r *rig) page(p *wire.Page) {
	r.Helper()
	p.Ticket = one[*wire.Load](r).Ticket
	r.send(p)
}

// takeOver brings an active instance to work, on empty units.
func (r *rig) takeOver(eager bool) {
	r.Helper()
	if r.stage.Script() != nil {
		r.page(&wire.Page{})
	}
	one[Prepare](r)
	r.send(Prepared{})
	if r.stage.Op.Key != "" {
		r.page(&wire.Page{Index: 1})
	}
	if r.stage.Partitions > 0 {
		one[*wire.Claim](r)
		grant := &wire.Grant{CaughtUp: true}
		for _, name := range r.place.Units(r.self) {
			grant.Units = append(grant.Units, &wire.Unit{Name: name, Generation: 1, Eager: eager})
		}
		r.send(grant)
	}
}

// offer sends a batch from instance 1, with a record for each key.
func (r *rig) offer(from uint64, keys ...int) {
	b := lane.Batch{Header: &wire.Batch{Lane: "in/0", Sender: 1, From: from, To: from + uint64(len(keys))}}
	for n, key := range keys {
		b.Records = append(b.Records, record.Record{Offset: from + uint64(n), Data: fmt.Appendf(nil, `{"k":%d}`, key)})
	}
	r.send(b)
}

// echo answers the job as a script that emits its input and gives each key a state.
func (r *rig) echo() {
	r.Helper()
	run := one[Run](r)
	result := work.Result{Done: len(run.Job.Calls)}
	for n, call := range run.Job.Calls {
		result.Outputs = append(result.Outputs, work.Output{Call: n, Data: call.Data})
	}
	for _, k := range run.Job.Keys {
		result.Keys = append(result.Keys, work.KeyState{Key: k.Key, State: []byte("true")})
	}
	r.send(Ran{ID: run.ID, Result: result, Took: time.Millisecond})
}

const keyedChain, keyedPlan = "in:file k:keyed<in out:sink<k", "in@a k@a out@a"

func TestAKeyedOperatorCommitsAllItsPartitionsAtOnceBeforeItEmits(t *testing.T) {
	r := newRig(t, plantest.Topology(keyedChain), keyedPlan, 2, DefaultLimits)
	r.takeOver(false)
	r.offer(0, 1, 2, 3, 70, 80, 90)
	r.echo()
	none[lane.Batch](r)
	none[*wire.Ack](r)
	commit := one[*wire.Commit](r)
	for _, c := range commit.Changes {
		if c.Unit.Inputs["in/0"].Offset != 6 || len(c.Keys) == 0 || len(c.Outputs.Sizes) != len(c.Keys) {
			t.Errorf("a change lacks its position, keys or outputs: %v", c)
		}
	}
	r.send(&wire.Committed{Number: commit.Number})
	if len(commit.Changes) != 2 || len(all[lane.Batch](r)) != 2 || one[*wire.Ack](r).Offset != 6 {
		t.Errorf("after %v it did %+v", commit, r.last)
	}
}

func TestAtLeastOnceEmitsFirstAndStillAcknowledgesLast(t *testing.T) {
	r := newRig(t, plantest.Topology(keyedChain), keyedPlan, 2, DefaultLimits)
	r.takeOver(true)
	r.offer(0, 1)
	r.echo()
	one[lane.Batch](r)
	one[*wire.Commit](r)
	none[*wire.Ack](r)
}

func TestASlowCommitIsSentAgainOnlyIfTheLeaderAsks(t *testing.T) {
	r := newRig(t, plantest.Topology("in:file k:keyed<in"), "in@a k@a", 2, DefaultLimits)
	r.takeOver(false)
	r.offer(0, 1)
	r.echo()
	commit := one[*wire.Commit](r)
	wait := func() {
		r.time = r.request.due
		r.send(wire.Tick{})
	}
	for range 2 {
		for range 3 {
			wait()
			if none[*wire.Commit](r); one[*wire.CommitProbe](r).Number != commit.Number {
				t.Fatal("another commit is probed")
			}
		}
		if r.send(&wire.Deferred{Number: commit.Number}); one[*wire.Commit](r) != commit {
			t.Fatal("another commit is sent")
		}
	}
}

func TestAFencedInstanceDoesNothingMore(t *testing.T) {
	r := newRig(t, plantest.Topology(keyedChain), keyedPlan, 2, DefaultLimits)
	r.takeOver(false)
	r.offer(0, 1)
	r.echo()
	r.send(&wire.Fenced{})
	r.send(&wire.Committed{Number: 1})
	if len(r.last.Mail) > 0 || !r.Wake().IsZero() {
		t.Errorf("it did %+v", r.last)
	}
}

func TestAStandbyLoadsFirstAndThenOnlyCatchesUp(t *testing.T) {
	top := plantest.Topology(keyedChain)
	r := newRig(t, top, "in@a k@a? out@a", 2, DefaultLimits)
	r.page(&wire.Page{})
	r.send(Prepared{})
	r.page(&wire.Page{Index: 40, Cursor: []byte("more"), Keys: []*wire.KeyState{{Key: "1", State: []byte("10")}, {Key: "2", State: []byte("20")}}})
	r.page(&wire.Page{Index: 45, Keys: []*wire.KeyState{{Key: "3", State: []byte("30")}}})
	none[*wire.Claim](r)
	if !one[*wire.Report](r).Ready {
		t.Fatal("it is not ready")
	}

	r.send(Assigned{Placement: plantest.Place(t, top, keyedPlan), Supervisor: "a", Term: 1})
	if claim := one[*wire.Claim](r); claim.Since != 40 {
		t.Errorf("it claims %v, and its oldest page is of index 40", claim)
	}
	r.send(&wire.Grant{Units: []*wire.Unit{{Name: "k/0"}, {Name: "k/1"}}, CaughtUp: true, Keys: []*wire.KeyState{{Key: "1", State: []byte("11")}, {Key: "2"}}})
	none[*wire.Load](r)
	r.offer(0, 1, 2, 3)
	if got := fmt.Sprintf("%s", []any{one[Run](r).Job.Keys[0].State, one[Run](r).Job.Keys[1].State, one[Run](r).Job.Keys[2].State}); got != "[11  30]" {
		t.Errorf("the states are %s", got)
	}
}

func TestAFailureCommitsExactlyTheRecordsBeforeIt(t *testing.T) {
	r := newRig(t, plantest.Topology(keyedChain), keyedPlan, 2, DefaultLimits)
	r.takeOver(false)
	r.offer(0, 1, 2, 3, 4)
	r.send(Ran{Result: work.Result{Done: 2, Failure: "oops"}})
	r.echo()
	if commit := one[*wire.Commit](r); commit.Changes[0].Unit.Inputs["in/0"].Offset != 2 || one[*wire.Report](r).Failure != "oops" {
		t.Errorf("it did %+v", r.last)
	}
	none[Run](r)

	r.time = r.Wake() // that report may be lost
	if r.send(wire.Tick{}); one[*wire.Report](r).Failure != "oops" {
		t.Errorf("it did %+v", r.last)
	}
}

func TestStatePastItsLimitFailsTheTopologyAndIsNotCommitted(t *testing.T) {
	for want, limits := range map[string]Limits{
		"limit of 2 keys":  {Limits: lane.DefaultLimits, Keys: 2, State: 1 << 20},
		"MB of state on o": {Limits: lane.DefaultLimits, Keys: 100, State: 12},
	} {
		r := newRig(t, plantest.Topology(keyedChain), keyedPlan, 2, limits)
		r.takeOver(false)
		r.offer(0, 1, 2, 1)
		r.echo()
		r.send(&wire.Committed{Number: 1})
		r.offer(3, 3)
		r.echo()
		none[*wire.Commit](r)
		if failure := one[*wire.Report](r).Failure; !strings.Contains(failure, want) {
			t.Errorf("it failed with %q, want %q", failure, want)
		}
	}
}

func TestAJobCarriesOnlySoMuchState(t *testing.T) {
	limits := DefaultLimits
	limits.Outbox = 1000
	r := newRig(t, plantest.Topology("in:file k:keyed<in"), "in@a k@a", 2, limits)
	r.takeOver(false)
	for key := range 5 {
		r.body.(*holder).keys.load([]*wire.KeyState{{Key: fmt.Sprint(key), State: make([]byte, 600)}})
	}
	r.offer(0, 0, 0, 1, 2, 3, 4)
	if job := one[Run](r).Job; len(job.Keys) != 2 || len(job.Calls) != 3 {
		t.Errorf("the job has %d keys and %d calls", len(job.Keys), len(job.Calls))
	}
	r.echo()
	if at := one[*wire.Commit](r).Changes[0].Unit.Inputs["in/0"]; at.Offset != 3 {
		t.Errorf("it commits %v", at)
	}
}

func chunk(checkpoint string) work.Chunk {
	return work.Chunk{Records: []record.Record{{Data: []byte("1")}}, Checkpoint: []byte(checkpoint)}
}

func TestRule5AFileCommitsItsFingerprintFirstAndThenOnlyItsPosition(t *testing.T) {
	r := newRig(t, plantest.Topology("in:file out:sink<in"), "in@a out@a", 1, DefaultLimits)
	r.takeOver(false)
	r.send(Opened{Checkpoint: []byte("fingerprint")})
	none[Read](r)
	r.send(&wire.Committed{Number: one[*wire.Commit](r).Number})
	one[Read](r)
	r.send(chunk("after one"))
	one[lane.Batch](r)
	none[*wire.Commit](r)
	r.send(chunk("after two"))

	r.send(&wire.Ack{Lane: "in/0", Sender: 2, Offset: 1})
	if c := one[*wire.Commit](r).Changes[0]; string(c.Unit.Checkpoint) != "after one" || c.Unit.Next != 1 || c.Outputs != nil {
		t.Errorf("it commits %v", c)
	}
}

func TestRule5ASourceThatCannotBeReadAgainCommitsBeforeItSends(t *testing.T) {
	r := newRig(t, plantest.Topology("in:script out:sink<in"), "in@a out@a", 1, DefaultLimits)
	r.takeOver(false)
	r.send(Opened{})
	r.send(chunk("state"))
	none[lane.Batch](r)
	if c := one[*wire.Commit](r).Changes[0]; string(c.Outputs.GetData()) != "1" || string(c.Unit.Checkpoint) != "state" {
		t.Errorf("it commits %v", c)
	}
	r.send(&wire.Committed{Number: 1})
	one[lane.Batch](r)
}

func TestRule9ASinkLocksThenLoadsThenCutsAndSyncsBeforeItCommits(t *testing.T) {
	r := newRig(t, plantest.Topology("in:file out:sink<in"), "in@a out@a", 2, DefaultLimits)
	one[Prepare](r)
	none[*wire.Claim](r)
	r.send(Prepared{})
	one[*wire.Claim](r)
	none[Open](r)
	r.send(&wire.Grant{Units: []*wire.Unit{{Name: "out/0", Checkpoint: []byte("7 bytes"), Inputs: map[string]*wire.Position{"in/0": {Offset: 1}}}}})
	if open := one[Open](r); string(open.Checkpoint) != "7 bytes" {
		t.Errorf("it opens at %q", open.Checkpoint)
	}
	r.send(Opened{Checkpoint: []byte("7 bytes")})
	r.offer(0, 1, 2)
	if write := one[Write](r); len(write.Records) != 1 {
		t.Errorf("it writes %v", write)
	}
	none[*wire.Commit](r)
	r.send(Wrote{Checkpoint: []byte("14 bytes")})
	if u := one[*wire.Commit](r).Changes[0].Unit; string(u.Checkpoint) != "14 bytes" || u.Inputs["in/0"].Offset != 2 {
		t.Errorf("it commits %v", u)
	}
}

func TestOnlyACommitThatWouldFollowAtOnceWaits(t *testing.T) {
	r := newRig(t, plantest.Topology(keyedChain), keyedPlan, 2, DefaultLimits)
	r.takeOver(false)
	r.offer(0, 1)
	r.echo()
	r.send(&wire.Committed{Number: one[*wire.Commit](r).Number})
	r.offer(1, 1)
	r.echo()
	second := one[*wire.Commit](r)
	r.offer(2, 1)
	r.echo()
	r.send(&wire.Committed{Number: second.Number})
	none[*wire.Commit](r)
	if wait := r.Wake().Sub(r.time); wait != DefaultLimits.CommitEvery {
		t.Errorf("it waits for %s", wait)
	}
	r.time = r.Wake()
	r.send(wire.Tick{})
	one[*wire.Commit](r)
}

func TestASinkThatBeginsANewFileCommitsAndThenWritesTheSameRecords(t *testing.T) {
	r := newRig(t, plantest.Topology("in:file out:sink<in"), "in@a out@a", 2, DefaultLimits)
	r.takeOver(false)
	r.send(Opened{})
	r.offer(0, 1)
	one[Write](r)
	r.send(Opened{Checkpoint: []byte("new")})
	none[Write](r)
	commit := one[*wire.Commit](r)
	r.offer(1, 2)
	r.send(&wire.Committed{Number: commit.Number})
	if u, write := commit.Changes[0].Unit, one[Write](r); string(u.Checkpoint) != "new" || u.Counts.GetIn() != 0 || len(write.Records) != 1 {
		t.Errorf("it commits %v, and writes %v", u, write)
	}
}

func TestASinkPutsOffTheCommitOfATrickle(t *testing.T) {
	r := newRig(t, plantest.Topology("in:file out:sink<in"), "in@a out@a", 2, DefaultLimits)
	r.takeOver(false)
	r.send(Opened{})
	r.offer(0, 1)
	r.send(Wrote{})
	r.send(&wire.Committed{Number: one[*wire.Commit](r).Number})
	r.offer(1, 1)
	r.send(Wrote{})
	none[*wire.Commit](r)
	r.offer(2, 1)
	one[Write](r)

	r.time = r.Wake()
	r.send(wire.Tick{})
	commit := one[*wire.Commit](r)
	r.send(&wire.Committed{Number: commit.Number})
	r.send(Wrote{})
	r.offer(3, make([]int, DefaultLimits.Batch/record.Record{}.Size())...)
	r.send(Wrote{})
	if first, second := commit.Changes[0].Unit, one[*wire.Commit](r).Changes[0].Unit; first.Inputs["in/0"].Offset != 2 || second.Counts.In < 1000 {
		t.Errorf("it commits %v, and then %v", first, second)
	}
}

// An origin that has no room waits for the commit, however little the sink has written.
func TestASinkCommitsAtOnceWhatMayFillItsOrigin(t *testing.T) {
	buffered := plantest.Topology("in:file out:sink<in")
	buffered.Operators[1].Buffer = &topology.Buffer{Max: 1000}
	for name, c := range map[string]struct {
		top             *topology.Topology
		instances, lane string
		offsets         uint64 // that leave one record
	}{
		"behind a filter": {plantest.Topology("in:file out:sink<in"), "in@a out@a", "in/0", 1000},
		"behind a buffer": {buffered, "out#buffer@a out@a in@a", "out#buffer/0", 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.top, c.instances, 2, DefaultLimits)
			r.takeOver(false)
			r.send(Opened{})
			for from := uint64(0); from < 3*c.offsets; from += c.offsets {
				header := &wire.Batch{Lane: c.lane, Sender: 1, From: from, To: from + c.offsets}
				r.send(lane.Batch{Header: header, Records: []record.Record{{Offset: from, Data: []byte("1")}}})
				r.send(Wrote{})
				r.send(&wire.Committed{Number: one[*wire.Commit](r).Number})
			}
		})
	}
}

func TestAStatelessInstanceRunsAndCountsARepeatedBatchOnce(t *testing.T) {
	r := newRig(t, plantest.Topology("in:file s:pure<in out:sink<s"), "in@a s@a out@a", 2, DefaultLimits)
	r.takeOver(false)
	r.offer(0, 1, 2)
	first := r.last
	r.offer(0, 1, 2) // while it runs
	none[Run](r)
	r.last = first
	r.echo()
	none[Run](r)

	r.offer(0, 1, 2) // its output may have been lost, so it is computed again
	r.echo()
	one[lane.Batch](r)
	r.send(Dismissed{})
	if counts := one[*wire.Report](r).Counts; counts.In != 2 || counts.Out != 2 {
		t.Errorf("it counts %v", counts)
	}
}

func TestAnIdleInstanceWantsNoTicks(t *testing.T) {
	r := newRig(t, plantest.Topology(keyedChain), keyedPlan, 2, DefaultLimits)
	r.takeOver(false)
	if at := r.Wake(); !at.IsZero() {
		t.Errorf("it wants one at %v", at)
	}
}

func TestATapSkipsWhatDoesNotFitAndSaysHowMuch(t *testing.T) {
	r := newRig(t, plantest.Topology("in:file s:pure<in out:sink<s"), "in@a s@a out@a", 2, DefaultLimits)
	r.takeOver(false)
	r.send(&wire.Tap{Budget: 1})
	r.offer(0, 1, 2, 3)
	r.echo()
	if shown, passed := one[*wire.Sample](r).Records.Sizes, one[lane.Batch](r).Records; len(shown) != 1 || len(passed) != 3 {
		t.Errorf("it showed %d records and passed on %d", len(shown), len(passed))
	}
	r.send(&wire.Tap{Budget: 1})
	if skipped := one[*wire.Sample](r).Skipped; skipped != 2 {
		t.Errorf("it says that it skipped %d", skipped)
	}
}

func TestATapSendsRecordsWithTheirTimesToTheViewerThatItNames(t *testing.T) {
	r := newRig(t, plantest.Topology("in:script"), "in@a in#discard@a", 1, DefaultLimits)
	r.takeOver(false)
	r.send(Opened{})
	r.send(&wire.Tap{Budget: 100, ViewerPeer: "tab", ViewerActor: "view"})
	r.send(work.Chunk{Records: []record.Record{{Data: []byte("1"), Time: 42}}})
	if to := r.last.Mail[0].To; to != (wire.Address{Peer: "tab", Actor: "view"}) || one[*wire.Sample](r).Records.Times[0] != 42 {
		t.Errorf("it did %+v", r.last)
	}
}

func TestASourceThatKeepsItsRecordsCommitsOnlyWhatIsAcknowledged(t *testing.T) {
	r := newRig(t, plantest.Topology("in:script out:sink<in"), "in@a out@a", 1, DefaultLimits)
	r.Tab = true
	r.takeOver(true)
	r.send(Opened{})
	r.send(chunk("after one"))
	one[lane.Batch](r)
	none[*wire.Commit](r)
	r.send(chunk("after two"))
	r.send(Exhausted{})
	none[*wire.Commit](r)

	r.send(&wire.Ack{Lane: "in/0", Sender: 2, Offset: 1})
	if c := one[*wire.Commit](r).Changes[0]; string(c.Unit.Checkpoint) != "after one" || c.Unit.Floor != 1 || c.Unit.Next != 1 || c.Unit.Ended || c.Outputs != nil {
		t.Errorf("it commits %v", c)
	}
	r.send(&wire.Committed{Number: 1})
	r.send(&wire.Ack{Lane: "in/0", Sender: 2, Offset: 2})
	none[lane.Batch](r)
	if c := one[*wire.Commit](r).Changes[0]; c.Unit.Counts.Out != 2 || c.Unit.Floor != 2 || c.Unit.Next != 3 || !c.Unit.Ended || c.Outputs != nil {
		t.Errorf("it commits %v", c)
	}
	if r.send(&wire.Committed{Number: 2}); !one[lane.Batch](r).Header.End {
		t.Errorf("it did %+v", r.last)
	}
}

func TestAHolderReportsItsMeterUntilItIsIdle(t *testing.T) {
	r := newRig(t, plantest.Topology(keyedChain), keyedPlan, 2, DefaultLimits)
	r.takeOver(false)
	r.time = r.time.Add(time.Second)
	if r.offer(0, 1, 1); one[*wire.Report](r).Meter.Running != 1 {
		t.Errorf("it did %+v", r.last)
	}
	r.time = r.time.Add(3 * time.Second)
	r.echo()
	want := &wire.Meter{UptimeUs: 4e6, BusyUs: 3e6, Handled: 2, Produced: 2, StateBytes: uint64(len("1true")), Emitted: 2, EmittedBytes: 14}
	if got := one[*wire.Report](r).Meter; !proto.Equal(got, want) {
		t.Errorf("it reports %v, want %v", got, want)
	}

	r.send(&wire.Committed{Number: 1})
	r.send(&wire.Ack{Lane: one[lane.Batch](r).Header.Lane, Sender: 3, Offset: 2})
	none[*wire.Report](r)
	r.time = r.Wake()
	if r.send(wire.Tick{}); one[*wire.Report](r).Meter.Delivered != 2 || !r.Wake().IsZero() {
		t.Errorf("it did %+v, and wants a tick at %v", r.last, r.Wake())
	}
}
