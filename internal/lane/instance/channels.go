package instance

// Which channel a reader gets, and which records a channel has.

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Limits, for one operator.
const (
	maxChannels    = 32
	maxSubscribers = 256
	maxWarnings    = 16 // of a channel

	// lingerFor is how long a channel outlives its last subscriber.
	lingerFor = time.Hour
)

// A channel is a selection that runs.
type channel struct {
	*wire.Channel
	port     string         // of its records in the log
	program  *query.Program // nil if it selects all
	warnings []string
}

func selection(s *wire.Selection) query.Selection {
	return query.Selection{Filter: s.GetFilter(), Fields: s.GetFields()}
}

func (c *channel) covers(need *wire.Selection) bool {
	return c.Selection.GetPort() == need.Port && selection(c.Selection).Covers(selection(need))
}

func (c *channel) inUse() bool { return c.IdleMs == 0 }

// compile returns a channel that is ready to run.
func (p *publisher) compile(stored *wire.Channel) (c *channel, err error) {
	c = &channel{Channel: stored, port: strconv.FormatUint(stored.Id, 10)}
	if step := selection(stored.Selection).Step(); step != nil {
		step.Stream = p.place.Head.Name + "." + p.stage.Op.Name
		c.program, err = query.NewProgram(step, step.Stream, true)
	}
	return c, err
}

// channelFor returns the channel that serves a need from now on, and how it was come by.
// One that nobody reads is only reused, since a new one would send less.
func (p *publisher) channelFor(need *wire.Selection) (c *channel, how string, err error) {
	if i := slices.IndexFunc(p.channels, func(c *channel) bool { return proto.Equal(c.Selection, need) }); i >= 0 {
		return p.channels[i], "reused", nil
	}
	for _, other := range p.channels {
		if other.inUse() && other.covers(need) && (c == nil || c.covers(other.Selection)) {
			c = other
		}
	}
	if c != nil {
		return c, "built on", nil
	}
	for i, narrow := range p.channels {
		if wide, ok := selection(narrow.Selection).Widen(selection(need)); ok && narrow.inUse() && narrow.Selection.Port == need.Port {
			both := &wire.Selection{Port: need.Port, Filter: wide.Filter, Fields: wide.Fields}
			if c, err = p.compile(&wire.Channel{Id: narrow.Id, Selection: both, Since: p.next, Records: narrow.Records}); err == nil {
				p.channels[i] = c
			}
			return c, "widened", err
		}
	}
	if len(p.channels) >= maxChannels {
		i := slices.IndexFunc(p.channels, func(c *channel) bool { return !c.inUse() })
		if i < 0 {
			return nil, "", fmt.Errorf("%s already has %d channels, which is the limit; stop one of its readers, or read all of it, which later readers build on",
				p.stage.Op.Name, maxChannels)
		}
		p.channels = slices.Delete(p.channels, i, i+1)
	}
	p.lastID++
	if c, err = p.compile(&wire.Channel{Id: p.lastID, Selection: need, Since: p.next}); err == nil {
		p.channels = append(p.channels, c)
	}
	return c, "created", err
}

func (p *publisher) channel(id uint64) *channel {
	return p.channels[slices.IndexFunc(p.channels, func(c *channel) bool { return c.Id == id })]
}

// selected returns c's part of some records. One on which its filter fails goes
// whole, for each reader to treat as its own `on_error` says.
func (c *channel) selected(calls []work.Call, now time.Time) (records []record.Record) {
	calls = slices.DeleteFunc(slices.Clone(calls), func(call work.Call) bool { return call.Port != c.Selection.GetPort() })
	keep := func(call work.Call, data []byte) {
		records = append(records, record.Record{Data: data, Time: call.Time, Meta: call.Meta, Port: c.port})
	}
	for len(calls) > 0 {
		var result work.Result
		if c.program != nil {
			result = c.program.Run(work.Job{Calls: calls, Now: now.UnixMilli()})
		}
		for _, o := range result.Outputs {
			if call := calls[o.Call]; o.Port == "" {
				keep(call, o.Data)
			} else {
				keep(call, call.Data)
			}
		}
		if result.Done == 0 {
			keep(calls[0], calls[0].Data)
		}
		calls = calls[cmp.Or(result.Done, 1):]
		c.warn(result.Logs)
	}
	return records
}

// finish tells c's program that no more records come.
func (c *channel) finish() {
	if c.program != nil {
		c.warn(c.program.Run(work.Job{Last: true}).Logs)
	}
}

// warn keeps lines for the readers. A misspelled field in the filter leaves them no record to notice it in.
func (c *channel) warn(lines []work.Log) {
	for _, line := range lines {
		if len(c.warnings) < maxWarnings && !slices.Contains(c.warnings, text(line.Text)) {
			c.warnings = append(c.warnings, text(line.Text))
		}
	}
}
