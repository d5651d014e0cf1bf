package instance

import (
	"cmp"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query/value"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A meter measures an instance by the tasks that it gives out and gets back,
// so the figures mean the same whatever carries the tasks out.
type meter struct {
	started, at time.Time
	busy        time.Duration // up to at
	running     int
	writing     int // records in the Write that is under way
	handled     uint64

	emitted, emittedBytes uint64
	latest                *float64
}

// observe notes a message, before the instance acts on it.
func (m *meter) observe(now time.Time, msg any) {
	if m.started.IsZero() {
		m.started, m.at = now, now
	}
	m.busy += time.Duration(m.running) * now.Sub(m.at)
	m.at = now
	switch msg := msg.(type) {
	case Ran:
		m.handled += uint64(msg.Result.Done)
	case Wrote:
		m.handled += uint64(m.writing - msg.Left)
	case Opened, Failed:
	default:
		return
	}
	m.running = max(m.running-1, 0) // other tasks fail too
}

func (m *meter) begin(task Task) {
	switch t := task.(type) {
	case Run:
		m.running++
	case Write:
		m.running, m.writing = m.running+1, len(t.Records)
	}
}

// emit notes some output. If the topology's priority follows that, it keeps the
// last number: a record that is one, or has one in its field `priority`.
func (m *meter) emit(records []record.Record, setsPriority bool) {
	m.emitted += uint64(len(records))
	for n := range records {
		r := &records[n]
		m.emittedBytes += uint64(len(r.Data))
		if !setsPriority || r.Port != "" {
			continue
		}
		text := value.Trim(value.String(r.Data))
		if n := value.Parse(cmp.Or(value.Member(text, "priority"), text)); n.IsNumber() {
			m.latest = new(n.Float())
		}
	}
}

func (m *meter) read() *wire.Meter {
	return &wire.Meter{
		UptimeUs: m.at.Sub(m.started).Microseconds(), BusyUs: m.busy.Microseconds(),
		Running: uint32(m.running), Handled: m.handled, Emitted: m.emitted, EmittedBytes: m.emittedBytes, Latest: m.latest,
	}
}

// stirred reports whether a reading says more than that time has passed since another.
func stirred(a, b *wire.Meter) bool {
	return a.Handled != b.Handled || a.Produced != b.Produced || a.Delivered != b.Delivered ||
		a.Throttled != b.Throttled || (a.Running > 0) != (b.Running > 0)
}
