package instance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A guest reads what it sends from a fuzzer's bytes. It mostly names real lanes,
// hops and senders, or little would get past the first check.
type guest []byte

func (g *guest) below(n int) int {
	if len(*g) == 0 {
		return 0
	}
	b := (*g)[0]
	*g = (*g)[1:]
	return int(b) % n
}

func (g *guest) number(usually int) uint64 {
	wild := [...]uint64{1 << 31, 1 << 40, 1<<52 - 1, 1 << 53, 1 << 62, math.MaxInt64, 1 << 63, math.MaxUint64}
	if g.below(8) == 7 {
		return wild[g.below(len(wild))]
	}
	return uint64(g.below(usually))
}

func (g *guest) hops() map[uint32]uint64 {
	return map[uint32]uint64{0: g.number(6), 1: g.number(6), uint32(g.number(4)): g.number(6)}
}

func (g *guest) message() any {
	name := [...]string{"in/0", "in/0", "k/0", "k/1", "none"}[g.below(5)]
	epoch, hop, sender, from := g.number(5)/4, uint32(g.number(3)), g.number(6), g.number(8)
	to := from + g.number(8)
	switch g.below(5) {
	case 0:
		return &wire.Ack{Lane: name, Epoch: epoch, Sender: sender, Offset: to, Gaps: g.hops()}
	case 1:
		return &wire.Probe{Lane: name, Epoch: epoch, Hop: hop, Sender: sender, Offset: to}
	case 2:
		return &wire.Receipt{Lane: name, Epoch: epoch, Hop: hop, Sender: sender, From: from, To: to, BusyNs: int64(g.number(256)), BytesOut: g.number(256)}
	}
	var records []record.Record
	for offset := from; g.below(3) > 0; offset += uint64(g.below(2)) {
		data := [...]string{`{"k":1}`, `{"k":2}`, `{"k":70}`, `{"k":[1.0]}`, `7`, `{"k":"\u00e9"}`, "{\"k\":\"\xff\"}", "[\n]", `{"k":"\`}[g.below(9)]
		records = append(records, record.Record{Offset: offset, Data: []byte(data), Time: int64(g.number(9))})
	}
	return &wire.Batch{
		Lane: name, Epoch: epoch, Hop: hop, Sender: sender, From: from, To: to, End: g.below(4) == 0,
		Floor: g.number(2), Via: g.hops(), Revision: g.number(5) / 2, Records: wire.Pack(records),
	}
}

// serve answers all that the last step asked for, and all that follows from
// that. Whatever is sent must be fit for any peer.
func (r *rig) serve() {
	for pending, rounds := []Effects{r.last}, 0; len(pending) > 0; pending, rounds = pending[1:], rounds+1 {
		if rounds > 1000 {
			r.Fatal("it never comes to rest")
		}
		answer := func(msg any) {
			r.send(msg)
			pending = append(pending, r.last)
		}
		for _, mail := range pending[0].Mail {
			if b, ok := mail.Body.(lane.Batch); ok {
				if _, err := lane.Unpack(b.Pack()); err != nil {
					r.Fatalf("it sent %v: %v", b, err)
				}
			} else if _, err := proto.Marshal(mail.Body.(proto.Message)); err != nil {
				r.Fatalf("it sent %v: %v", mail.Body, err)
			}
			if c, ok := mail.Body.(*wire.Commit); ok {
				answer(&wire.Committed{Number: c.Number})
			}
		}
		for _, task := range pending[0].Tasks {
			switch t := task.(type) {
			case Open:
				answer(Opened{})
			case Read:
				if r.body.(*holder).origins[0].Next() < 40 {
					answer(chunk("more"))
				}
			case Write:
				answer(Wrote{})
			case Run:
				result := work.Result{Done: len(t.Job.Calls), Keys: t.Job.Keys}
				for n, call := range t.Job.Calls {
					result.Outputs = append(result.Outputs, work.Output{Call: n, Data: call.Data})
				}
				answer(Ran{ID: t.ID, Result: result})
			}
		}
	}
}

// Run it with -fuzzminimizetime 1x, or shortening inputs takes all the time.
func FuzzAGuestCannotBreakAnInstance(f *testing.F) {
	for seed := range 200 {
		script := make([]byte, 1<<10)
		_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(script) // it never fails
		f.Add(uint8(seed), script)
	}
	top := plantest.Topology("in:file s:pure<in k:keyed<s,in t:pure<k out:sink<t,k")
	f.Fuzz(func(t *testing.T, victim uint8, script []byte) {
		r := newRig(t, top, "in@a s@a k@a t@a out@a", uint64(victim%5+1), DefaultLimits)
		r.takeOver(false)
		r.serve()
		for g := guest(script); len(g) > 0; {
			msg := g.message()
			if b, ok := msg.(*wire.Batch); ok {
				var err error
				if msg, err = lane.Unpack(b); err != nil {
					continue
				}
			}
			r.send(msg)
			r.serve()
			if at := r.Wake(); !at.IsZero() {
				r.time = at
				r.send(wire.Tick{})
				r.serve()
				if again := r.Wake(); !again.IsZero() && !again.After(at) {
					t.Fatalf("after %v it wants ticks without end", msg)
				}
			}
		}
	})
}

func TestBatchesFromAPlanThatNeverComesHoldUpNoOthers(t *testing.T) {
	limits := DefaultLimits
	limits.Inbox = 1000
	r := newRig(t, plantest.Topology("in:file s:pure<in out:sink<s"), "in@a s@a out@a", 2, limits)
	r.takeOver(false)
	for range 2 * maxEarly {
		r.Step(r.time, wire.Address{Peer: "stranger"}, lane.Batch{Header: &wire.Batch{To: 1, Revision: 99}})
	}
	r.offer(0, 1)
	one[Run](r)
	if kept := len(r.body.(*stateless).early); kept > maxEarly {
		t.Errorf("it keeps %d", kept)
	}
}

func TestAWildReceiptDoesNotMakeAnOriginWaitForEver(t *testing.T) {
	r := newRig(t, plantest.Topology("in:file s:pure<in out:sink<s"), "in@a s@a out@a", 1, DefaultLimits)
	r.takeOver(false)
	r.send(Opened{})
	r.send(chunk("1"))
	r.send(chunk("2"))
	r.send(&wire.Receipt{Lane: "in/0", Sender: 2, To: 1, BusyNs: 1 << 60})
	r.time = r.time.Add(time.Minute)
	r.send(wire.Tick{})
	one[lane.Batch](r)
}

func TestNothingFollowsTheEndOfALane(t *testing.T) {
	r := newRig(t, plantest.Topology(keyedChain), keyedPlan, 2, DefaultLimits)
	r.takeOver(false)
	r.send(lane.Batch{Header: &wire.Batch{Lane: "in/0", Sender: 1, To: 1, End: true}})
	r.offer(1, 1)
	none[Run](r)
}

func TestRecordsGoOnlyToAnInstanceOfTheirHopAndNeverToADiscard(t *testing.T) {
	top := plantest.Topology("in:file s:pure<in t:pure<s")
	for _, c := range []struct {
		self, hop, next uint64
		want            string
	}{{2, 0, 3, "[1]"}, {2, 0, 2, "[]"}, {3, 1, 0, "[0]"}} {
		r := newRig(t, top, "in@a s@a t@a t#discard@a", c.self, DefaultLimits)
		r.takeOver(false)
		header := &wire.Batch{Lane: "in/0", Hop: uint32(c.hop), Sender: c.self - 1, To: 1, Via: map[uint32]uint64{1: c.next}}
		r.send(lane.Batch{Header: header, Records: chunk("").Records})
		r.echo()
		var sizes []int
		for _, b := range all[lane.Batch](r) {
			sizes = append(sizes, len(b.Records))
		}
		if fmt.Sprint(sizes) != c.want {
			t.Errorf("%+v: it sent batches of %v records", c, sizes)
		}
	}
}
