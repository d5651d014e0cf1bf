package instance

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A stateless instance runs batches on several workers at once, and passes them
// on in the order they came. It promises nothing: origins send again whatever
// it drops or dies with.
type stateless struct {
	*Instance
	early      []letter // from a plan that we have not been told yet
	earlyBytes int
	queue      []*queued
	bytes      int
	running    int
	jobs       uint64
	counts     wire.Counts
	passed     map[route]*progress
	opensQuery bool
}

const maxEarly = 256

type letter struct {
	peer  string
	batch lane.Batch
}

type queued struct {
	lane.Batch
	input string
	job   uint64      // 0 until it starts
	calls []work.Call // of the job, while it runs
	ran   *Ran
}

type route struct {
	lane string
	hop  uint32
}

// progress is what has been passed on of a route, so that a range that is
// computed again is not counted, logged or shown again.
type progress struct {
	epoch uint64
	spans lane.Spans
}

func newStateless(i *Instance) *stateless {
	return &stateless{Instance: i, passed: map[route]*progress{}, opensQuery: i.place.OpensQuery(i.stage)}
}

func (s *stateless) replan() {
	early := s.early
	s.early, s.earlyBytes = nil, 0
	for _, l := range early {
		s.offer(l.peer, l.batch)
	}
}

func (s *stateless) step(from wire.Address, msg any) {
	switch m := msg.(type) {
	case lane.Batch:
		s.offer(from.Peer, m)
	case Ran:
		s.running--
		if n := slices.IndexFunc(s.queue, func(q *queued) bool { return q.job == m.ID }); n >= 0 {
			q := s.queue[n]
			spareCalls.Put(new(emptied(q.calls)))
			q.ran, q.calls = &m, nil
		}
	}
}

func (s *stateless) offer(peer string, b lane.Batch) {
	h := b.Header
	if s.failure != "" || s.bytes >= s.Limits.Inbox || len(s.queue) >= lane.MaxWaiting {
		return
	}
	if h.Revision > s.place.Head.Revision {
		s.postpone(letter{peer, b})
		return
	}
	hop, ok := lane.Admit(s.place, s.stage, peer, h)
	if !ok {
		return
	}
	for _, q := range s.queue {
		if held := q.Header; held.Lane == h.Lane && held.Hop == h.Hop && held.Epoch == h.Epoch && held.From <= h.From && h.To <= held.To {
			// We are slow, not dead. Only the way onward may have changed.
			q.Header = proto.CloneOf(held)
			if q.Header.Via, q.Header.Revision = h.Via, h.Revision; !slices.Equal(held.Only, h.Only) {
				q.Header.Only = nil
			}
			return
		}
	}
	s.queue = append(s.queue, &queued{Batch: b, input: hop.Input})
	s.bytes += b.Size()
}

// postpone keeps a batch for the next plan. Any member can claim to know a later
// plan, so these have room of their own, and the oldest give way.
func (s *stateless) postpone(l letter) {
	for len(s.early) >= maxEarly || s.earlyBytes >= s.Limits.Outbox {
		s.earlyBytes -= s.early[0].batch.Size()
		s.early = slices.Delete(s.early, 0, 1)
	}
	s.early = append(s.early, l)
	s.earlyBytes += l.batch.Size()
}

func (s *stateless) proceed() {
	for s.failure == "" && len(s.queue) > 0 && (s.queue[0].ran != nil || !s.needsJob(s.queue[0])) {
		s.passOn()
	}
	if s.failure != "" || !s.prepared {
		return
	}
	// Results wait for the batches before them, so only a few may run ahead.
	workers := int(max(s.self.Workers, 1))
	for _, q := range s.queue[:min(len(s.queue), 2*workers)] {
		overtakes := q.Header.End && s.stage.Step() != nil && s.running > 0 // a step must hear of the end last
		if q.job == 0 && s.needsJob(q) && s.running < workers && !overtakes {
			calls := slices.Grow(*spareCalls.Get().(*[]work.Call), len(q.Records))[:len(q.Records)]
			q.calls = calls
			for n := range q.Records {
				calls[n].Record, calls[n].Input = q.Records[n], q.input
			}
			s.jobs++
			s.running++
			q.job = s.jobs
			job := work.Job{Calls: calls}
			if s.stage.Step() != nil {
				job.Now, job.Last = s.now.UnixMilli(), q.Header.End
			}
			if from, _ := s.place.Lane(q.Header.Lane); q.Header.Combinable {
				job.Combine = from.Origin.Combines(int(q.Header.Hop))
			}
			s.do(Run{q.job, job})
		}
	}
}

// needsJob reports whether there is work in q. A step also hears of a lane's end,
// since it then warns of the fields that it never saw.
func (s *stateless) needsJob(q *queued) bool {
	return len(q.Records) > 0 || q.Header.End && s.stage.Step() != nil
}

// passOn forwards the head of the queue, or as many whole offsets of it as the
// script got through.
func (s *stateless) passOn() {
	q := s.queue[0]
	ran, done := q.ran, q.Batch
	if ran == nil {
		ran = &Ran{}
	}
	if result := ran.Result; result.Done < len(q.Records) {
		stop := q.Records[result.Done].Offset
		switch {
		case result.Failure != "":
			s.failOn(q.Records[result.Done].Data, result.Failure)
		case stop == q.Records[0].Offset:
			s.fail(tooMuch(s.stage.Name, q.Records[0]))
		}
		if stop == q.Header.From {
			s.log(result.Logs)
			return
		}
		done, q.Batch = q.Split(stop)
		q.job, q.ran = 0, nil
		s.bytes -= done.Contents()
	} else {
		s.queue = slices.Delete(s.queue, 0, 1)
		s.bytes -= done.Size()
	}

	outputs := s.derive(done.Records, ran.Result.Outputs)
	h := done.Header
	if s.firstTime(h) {
		s.counts.In += uint64(len(done.Records))
		count(&s.counts, outputs...)
		s.countCombined(outputs)
		s.log(ran.Result.Logs)
		s.show(outputs)
	} else {
		s.meter.emit(outputs, false) // it has counted the calls, and the two make a ratio
	}
	lane.Forward(s.place, s.ID, lane.Batch{Header: h, Records: outputs}.WithRejects(s.rejectsOf(q, done.Records, ran.Result.Outputs)), s.post)
	from, _ := s.place.Lane(h.Lane)
	if origin := s.place.Holder(from); origin != nil {
		s.post(s.place.Address(origin), &wire.Receipt{
			Lane: h.Lane, Epoch: h.Epoch, From: h.From, To: h.To, Hop: h.Hop, Sender: s.ID,
			BusyNs: int64(ran.Took), BytesOut: uint64(record.Size(outputs)),
		})
	}
}

// derive returns as records the outputs of the calls that took inputs.
func (s *stateless) derive(inputs []record.Record, outputs []work.Output) []record.Record {
	records := make([]record.Record, len(outputs))
	for n := range outputs {
		o, r := &outputs[n], &records[n]
		if o.Call >= len(inputs) {
			return records[:n]
		}
		in := &inputs[o.Call]
		r.Data, r.Port, r.Time, r.Offset, r.Meta = o.Data, o.Port, cmp.Or(o.Time, in.Time), in.Offset, in.Meta
		if s.opensQuery && in.Meta != "" && o.Port == "" {
			r.Meta = withOriginal(in)
		}
	}
	return records
}

func (s *stateless) firstTime(h *wire.Batch) bool {
	key := route{h.Lane, h.Hop}
	p := s.passed[key]
	if p == nil || p.epoch != h.Epoch {
		p = &progress{epoch: h.Epoch}
		s.passed[key] = p
	}
	p.spans.Add(0, h.Floor) // closes the gaps that other clones filled
	defer p.spans.Add(h.From, h.To)
	return !p.spans.Covers(h.From, h.To)
}

func (s *stateless) describe(r *wire.Report) {
	r.Ready, r.Busy = s.prepared, len(s.queue) > 0 && s.failure == ""
	r.Counts = s.counts.Plus(nil)
}

func (s *stateless) wake() time.Time { return time.Time{} }

// spareCalls holds emptied calls. All instances share it, since few of a long chain's have a job at any moment.
var spareCalls = sync.Pool{New: func() any { return new([]work.Call) }}

// emptied returns the calls of a job that has ended, for the next to use. Fresh
// memory for each costs about as much as a simple step's work.
func emptied(calls []work.Call) []work.Call {
	clear(calls)
	return calls[:0]
}

func tooMuch(operator string, cause record.Record) string {
	return fmt.Sprintf("operator %s makes more than %d MB of output and state from one record of its source; emit less at a time: %s",
		operator, work.MaxResult>>20, record.Excerpt(cause.Data))
}
