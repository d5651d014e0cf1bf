package instance

import (
	"fmt"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	// awaitFor is how long a new topology holds its first records for those that were waiting for it.
	awaitFor = 10 * time.Second
	// maxSelected bounds what all channels together make of one run, so that a commit fits a message.
	maxSelected = 48 << 20
)

// A publisher keeps an operator's channels. It selects the records of each that
// has a subscriber into one log, and keeps them until all have acknowledged them.
//
// The log and the subscriptions are committed together, and nothing is said to a
// reader that is not committed. So one that has been replaced can mislead nobody.
type publisher struct {
	*holder
	plainRole
	wanter
	channels []*channel
	readers  []*reader
	lastID   uint64 // of a channel
	opened   uint64 // subscriptions, by this instance
	awaited  []string
	began    time.Time
	ticked   time.Time

	records     []record.Record // the log, from floor on
	bytes       int
	unsealed    int // bytes that are in no commit yet
	floor, next uint64
	watermark   *wire.Watermark // at next
	denials     []wire.Mail     // for after the next commit
	acked       bool            // since the last commit, which can wait

	sealing, durable edition
}

// An edition is the log as of one commit.
type edition struct {
	next      uint64
	watermark *wire.Watermark
	closed    bool
	readers   []*reader
	denials   []wire.Mail
}

func newPublisher(h *holder) *publisher {
	u, stored := h.units[0], &wire.Channels{}
	err := proto.Unmarshal(u.Checkpoint, stored)
	records := h.outputs[u.Name]
	records = records[lane.Before(records, u.Floor):]
	p := &publisher{
		holder: h, wanter: newWanter(h), lastID: stored.LastId, awaited: stored.Awaited, began: h.now, ticked: h.now,
		records: records, bytes: record.Size(records), floor: u.Floor, next: u.Next,
	}
	for i := 0; err == nil && i < len(stored.Channels); i++ {
		var c *channel
		c, err = p.compile(stored.Channels[i])
		p.channels = append(p.channels, c)
	}
	if err != nil {
		h.fail(fmt.Sprintf("the stored channels of %s are damaged: %v", h.stage.Op.Name, err))
		return p
	}
	for _, s := range stored.Subscribers {
		if stored.Era == h.place.Head.Era {
			p.readers = append(p.readers, &reader{Subscriber: s, durable: true})
		} else {
			p.awaited = append(p.awaited, awaitedName(s.Reader))
		}
	}
	p.durable = edition{next: u.Next}
	h.changed = true // the next edition knows the watermark, and whether the input has ended
	p.tidy()
	return p
}

func (p *publisher) full() bool { return p.bytes >= p.Limits.Outbox && !p.updating() }

func (p *publisher) proceed() {
	if p.failure != "" {
		return
	}
	if !p.now.Before(p.ticked.Add(probeEvery)) {
		p.tick()
	}
	// An update lifts the bound on the log, but a commit must still fit a message.
	for !p.full() && p.unsealed < p.Limits.Outbox && !p.crowded() && (len(p.awaited) == 0 || p.still()) && p.inbox.Pending() {
		runs := p.inbox.Peek(math.MaxInt)
		p.take(runs)
		p.advance(runs...)
	}
	if p.stage.Timed {
		p.watermark = p.follow()
	}
	if p.inbox.Ended() && !p.updating() {
		for _, c := range p.channels {
			c.finish()
		}
		if len(p.readers) == 0 {
			p.end()
		}
	}
	p.deliver()
}

func (p *publisher) take(runs []lane.Run) {
	if len(p.readers) == 0 {
		return
	}
	var calls []work.Call
	for _, run := range runs {
		calls = append(calls, run.Records...)
	}
	if !p.stage.Timed && len(calls) > 0 { // as a clock does for a source without `time:`
		at := p.clockOf(ownClock).Watermark
		for i := range calls {
			at = max(min(calls[i].Time, p.wall.now().UnixMilli()), at)
			calls[i].Time = at
		}
		p.passTime(at)
	}
	room := maxSelected
	for _, c := range slices.Clone(p.channels) {
		if !c.inUse() {
			continue
		}
		records := c.selected(calls, p.now)
		size := record.Size(records)
		if size > room {
			p.drop(func(r *reader) bool { return r.Channel == c.Id })
			continue
		}
		for _, r := range records {
			r.Offset = p.next
			p.next++
			p.records = append(p.records, r)
		}
		c.Records += uint64(len(records))
		p.bytes, p.unsealed, room = p.bytes+size, p.unsealed+size, room-size
	}
}

// wantedBy passes on that a reader's timer waits for a time, or serves it if the publisher is what keeps time.
func (p *publisher) wantedBy(at int64) {
	switch now := p.wall.now().Add(-travel).UnixMilli(); {
	case p.still():
	case p.stage.Timed:
		p.wantedAt = time.Time{} // the reader repeats it
		p.want(p.holder, at)
	case !p.inbox.Pending() && serves(now, p.watermark.At(), at):
		p.passTime(now)
		p.changed = true
	}
}

func (p *publisher) passTime(to int64) {
	k := p.clockOf(ownClock)
	k.Running, k.Watermark = true, max(k.Watermark, to)
	p.setClock(ownClock, k)
	p.watermark = k.Reading()
}

// tidy forgets the records and the channels that nobody needs.
func (p *publisher) tidy() {
	floor := p.next
	for _, r := range p.readers {
		floor = min(floor, r.Offset)
	}
	gone := p.records[:floor-p.floor]
	p.bytes -= record.Size(gone)
	clear(gone)
	p.records, p.floor = p.records[len(gone):], floor

	p.channels = slices.DeleteFunc(p.channels, func(c *channel) bool {
		if slices.ContainsFunc(p.readers, func(r *reader) bool { return r.Channel == c.Id }) {
			c.IdleMs = 0
		} else if c.inUse() {
			c.IdleMs = p.now.UnixMilli()
		}
		expired := !c.inUse() && p.now.Sub(time.UnixMilli(c.IdleMs)) >= lingerFor
		p.changed = p.changed || expired
		return expired
	})
}

func (p *publisher) seal(c *wire.Change) {
	stored := &wire.Channels{LastId: p.lastID, Era: p.place.Head.Era, Awaited: p.awaited}
	for _, channel := range p.channels {
		stored.Channels = append(stored.Channels, channel.Channel)
	}
	for _, r := range p.readers {
		stored.Subscribers = append(stored.Subscribers, r.Subscriber)
	}
	c.Outputs = wire.Pack(p.records[max(p.durable.next, p.floor)-p.floor:])
	c.Unit.Floor, c.Unit.Next, c.Unit.Checkpoint = p.floor, p.next, wire.Encode(stored)
	p.sealing = edition{p.next, p.watermark, p.inbox.Ended() && !p.updating(), slices.Clone(p.readers), p.denials}
	p.denials, p.acked, p.unsealed = nil, false, 0
}

func (p *publisher) sealed() {
	p.durable = p.sealing
	for _, r := range p.durable.readers {
		r.durable = true
	}
	p.out.Mail = append(p.out.Mail, p.durable.denials...)
}

func (p *publisher) busy() bool { return false }

func (p *publisher) wake() time.Time {
	switch {
	case p.failure != "":
	case len(p.readers)+len(p.awaited) > 0:
		return p.ticked.Add(probeEvery)
	case len(p.channels) > 0:
		return p.ticked.Add(lingerFor)
	}
	return time.Time{}
}
