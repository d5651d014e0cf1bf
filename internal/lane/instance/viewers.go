package instance

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Viewers hold nothing up. What does not fit their budget is counted and left out.
const (
	maxTaps   = 32
	tapLease  = 3 * time.Second
	maxBudget = 8 << 20

	logBurst     = 4 << 20 // bytes of log lines at once
	logPerSecond = 1 << 20
	lineOverhead = 64
)

type tap struct {
	viewer  wire.Address
	port    string
	meta    bool
	budget  int
	skipped uint64
	expires time.Time
}

// viewerOf returns where the samples of a Tap go.
func viewerOf(sender wire.Address, m *wire.Tap) wire.Address {
	if m.ViewerPeer != "" {
		return wire.Address{Peer: m.ViewerPeer, Actor: m.ViewerActor}
	}
	return sender
}

func (i *Instance) renewTap(from wire.Address, m *wire.Tap) {
	viewer := viewerOf(from, m)
	i.expireTaps()
	n := slices.IndexFunc(i.taps, func(t *tap) bool { return t.viewer == viewer })
	if n < 0 {
		if n = len(i.taps); n == maxTaps {
			return
		}
		i.taps = append(i.taps, &tap{viewer: viewer})
	}
	t := i.taps[n]
	i.post(viewer, &wire.Sample{Skipped: t.skipped}) // and says that the tap is in place
	*t = tap{viewer: viewer, port: m.Port, meta: m.Meta, budget: int(min(m.Budget, maxBudget)), expires: i.now.Add(tapLease)}
}

func (i *Instance) expireTaps() {
	i.taps = slices.DeleteFunc(i.taps, func(t *tap) bool { return i.now.After(t.expires) })
}

// show gives the taps their share of some output, and measures it.
func (i *Instance) show(records []record.Record) {
	i.Observe(records)
	i.meter.emit(records, i.place.Topology.Priority.Follows(i.stage.Name))
	i.expireTaps()
	for _, t := range i.taps {
		var sample []record.Record
		for _, r := range records {
			switch {
			case r.Port != t.port:
			case t.budget > 0:
				t.budget -= r.Size()
				if sample = append(sample, record.Record{Data: r.Data, Time: r.Time}); t.meta {
					sample[len(sample)-1].Meta = r.Meta
				}
			default:
				t.skipped++
			}
		}
		if len(sample) > 0 {
			i.post(t.viewer, &wire.Sample{Records: wire.Pack(sample)})
		}
	}
}

// A logBudget is a token bucket for log lines, in bytes.
type logBudget struct {
	spent int
	at    time.Time
}

// log sends lines to the supervisor.
func (i *Instance) log(lines []work.Log) {
	if len(lines) == 0 {
		return
	}
	b := &i.logs
	b.spent -= int(min(i.now.Sub(b.at).Seconds()*logPerSecond, float64(b.spent)))
	b.at = i.now
	logs := &wire.Logs{Instance: i.ID}
	for n, line := range lines {
		over := b.spent > logBurst
		if over {
			line = work.Log{Level: "warn", Text: fmt.Sprintf("%d lines were dropped: an instance may log 1 MB a second", len(lines)-n)}
		}
		b.spent += len(line.Text) + lineOverhead
		logs.Lines = append(logs.Lines, &wire.LogLine{TimeMs: i.now.UnixMilli(), Level: line.Level, Text: text(line.Text)})
		if over {
			break
		}
	}
	i.tellSupervisor(logs)
}

// text makes s fit for a protobuf string. File names need not be UTF-8.
func text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// count adds outputs to c.
func count(c *wire.Counts, outputs ...record.Record) {
	for n := range outputs {
		if outputs[n].Port == record.ErrorsPort {
			c.Errors++
		} else if outputs[n].Port != record.WholePort {
			c.Out++
		}
	}
}
