package instance

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestASourceReadsOnWhileItCommitsAndAcknowledgesOnlyAfter(t *testing.T) {
	for _, eager := range []bool{false, true} {
		r := newRig(t, plantest.Topology("in:mqtt out:mqtt<in"), "in@a out@a", 1, DefaultLimits)
		r.Limits.CommitEvery = 0
		r.takeOver(eager)
		r.send(Opened{})
		chunk := work.Chunk{Records: []record.Record{{Data: []byte("1")}}}
		r.send(chunk)
		first := one[*wire.Commit](r)
		for _, next := range []work.Chunk{chunk, {}} { // one without records is owed its answer too
			one[Read](r)
			none[Acknowledge](r)
			r.send(next)
		}
		r.send(&wire.Committed{Number: first.Number})
		if got := one[Acknowledge](r).Chunks; got != 1 {
			t.Errorf("it acknowledges %d chunks, and one is committed", got)
		}
		r.send(&wire.Committed{Number: one[*wire.Commit](r).Number})
		none[Acknowledge](r) // which would overtake the first
		r.send(Acknowledged{})
		if got := one[Acknowledge](r).Chunks; got != 3 {
			t.Errorf("it acknowledges %d chunks of 3", got)
		}
	}
}

func TestAStandbyDoesNotConnect(t *testing.T) {
	r := newRig(t, plantest.Topology("in:mqtt out:mqtt<in"), "in@b out@a in@a?", 3, DefaultLimits)
	r.send(Prepared{})
	if none[Open](r); !one[*wire.Report](r).Ready {
		t.Error("it is not ready to take over")
	}
}

func TestASinkCommitsTheWholeOffsetsThatItHasWritten(t *testing.T) {
	r := newRig(t, plantest.Topology("in:mqtt out:mqtt<in"), "in@a out@a", 2, DefaultLimits)
	r.takeOver(false)
	r.send(Opened{})
	b := lane.Batch{Header: &wire.Batch{Lane: "in/0", Sender: 1, To: 3}}
	for _, offset := range []uint64{0, 0, 1, 2, 2} {
		b.Records = append(b.Records, record.Record{Offset: offset, Data: []byte("1")})
	}
	r.send(b)
	places := one[Write](r).Places
	if got := fmt.Sprint(places); got != "[{in/0@0.0 0 0 0} {in/0@0.0 0 0 1} {in/0@0.0 0 1 0} {in/0@0.0 0 2 0} {in/0@0.0 0 2 1}]" {
		t.Errorf("the places are %s", got)
	}
	r.send(Wrote{Left: 3})
	if again := one[Write](r).Places; !slices.Equal(again, places[2:]) {
		t.Errorf("the rest is written as %v", again)
	}
	r.send(&wire.Committed{Number: one[*wire.Commit](r).Number})
	r.send(Wrote{Left: 1, Failure: "refused"})
	none[Write](r)
	if u := one[*wire.Commit](r).Changes[0].Unit; u.Inputs["in/0"].Offset != 2 || u.Counts.Out != 3 {
		t.Errorf("after a failure within offset 2 it commits %v", u)
	}
}

func TestASinkCommitsARejectBeforeItWritesPastIt(t *testing.T) {
	top := plantest.Topology("in:mqtt out:mqtt<in")
	top.Operator("out").KeepErrors = true
	r := newRig(t, top, "in@a out@a", 2, DefaultLimits)
	r.takeOver(false)
	r.send(Opened{})
	r.offer(0, 1, 2, 3)
	r.send(Wrote{Left: 1, Refused: []work.Refusal{{Record: 1, Cause: "no"}}})
	none[Write](r)
	commit := one[*wire.Commit](r)
	if r.send(&wire.Committed{Number: commit.Number}); len(commit.Rejects) != 1 || !commit.Urgent || len(one[Write](r).Records) != 1 {
		t.Errorf("it has committed %v", commit)
	}
}

// A shelf plays the ledger and the consumer of a buffer.
type shelf struct {
	*rig
	keys      map[string][]byte
	counts    *wire.Counts
	acked     uint64 // by the buffer
	delivered []string
	sent      uint64
}

func newShelf(t *testing.T, buffer topology.Buffer) *shelf {
	top := plantest.Topology("in:file out:sink<in")
	top.Operators[1].Buffer = &buffer
	s := &shelf{rig: newRig(t, top, "in@a out#buffer@a out@a", 2, DefaultLimits), keys: map[string][]byte{}}
	s.takeOver(false)
	return s
}

// settle answers the buffer's requests until it has none.
func (s *shelf) settle() {
	for {
		for _, b := range all[lane.Batch](s.rig) {
			for _, r := range b.Records {
				s.delivered = append(s.delivered, string(r.Data))
			}
			s.sent = b.Header.To
		}
		for _, ack := range all[*wire.Ack](s.rig) {
			s.acked = ack.Offset
		}
		switch request := cmp.Or(s.request.body, s.loading.body).(type) {
		case *wire.Commit:
			s.counts = request.Changes[0].Unit.Counts
			for _, k := range request.Changes[0].Keys {
				if s.keys[k.Key] = k.State; k.State == nil {
					delete(s.keys, k.Key)
				}
			}
			s.send(&wire.Committed{Number: request.Number})
		case *wire.Load:
			key := string(request.Cursor)
			s.send(&wire.Page{Ticket: request.Ticket, Keys: []*wire.KeyState{{Key: key, State: s.keys[key]}}})
		default:
			return
		}
	}
}

func (s *shelf) fill(records int) {
	for from := 0; from < records; from += 60 {
		keys := make([]int, 60)
		for n := range keys {
			keys[n] = from + n
		}
		s.offer(uint64(from), keys...)
		s.settle()
	}
}

func (s *shelf) drain() {
	for acked := uint64(0); acked < s.sent; s.settle() {
		acked = s.sent
		s.send(&wire.Ack{Lane: "out#buffer/0", Sender: 3, Offset: acked})
	}
}

func TestAFullBufferBlocksAndThenDeliversAllInOrder(t *testing.T) {
	s := newShelf(t, topology.Buffer{Max: 8000})
	s.fill(300)
	b := s.body.(*holder).role.(*buffer)
	if s.acked < 90 || s.acked > 110 || !b.backlog().Full { // a record counts about 80 bytes
		t.Fatalf("it has acknowledged %d records, and holds %v", s.acked, b.backlog())
	}
	if len(b.oldest)+len(b.newest) > 0 || len(s.delivered) > 30 {
		t.Errorf("its backlog is in memory, or its window has %d records", len(s.delivered))
	}
	s.drain()
	for n, data := range s.delivered {
		if data != fmt.Sprintf(`{"k":%d}`, n) {
			t.Fatalf("record %d is %s", n, data)
		}
	}
	if len(s.delivered) != 300 || len(s.keys) > 0 || s.counts.BytesDone != 0 {
		t.Errorf("it has delivered %d records, and the ledger is left with %d keys and %v", len(s.delivered), len(s.keys), s.counts)
	}
}

func TestABufferThatDropsKeepsTheNewestAndCountsTheRest(t *testing.T) {
	s := newShelf(t, topology.Buffer{Max: 8000, DropOldest: true})
	s.fill(300)
	if s.acked != 300 || s.counts.BytesDone > 8000 {
		t.Fatalf("it has acknowledged %d records, and holds %v", s.acked, s.counts)
	}
	s.drain()
	if n := len(s.delivered); n+int(s.counts.Errors) != 300 || n < 90 || n > 110 || s.delivered[n-60] != `{"k":240}` {
		t.Errorf("with %v it has delivered %v", s.counts, s.delivered)
	}
}
