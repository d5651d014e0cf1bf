package instance

// A publisher's side of subscriptions. It sends whatever is committed at once: a
// reader need hold no more than the log does, so that takes no credit.

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A subscription expires after so much silence: the first if the producer is held
// up for it, which is still long enough for a failover.
const (
	hinderFor = 30 * time.Second
	keepFor   = time.Hour
)

// A reader is a subscription, and what has been sent for it.
type reader struct {
	*wire.Subscriber
	durable bool
	silence time.Duration

	cursor uint64 // the first offset that it has not been sent
	pass   uint64 // 0 until it has spoken to this instance
	probed bool
	told   *wire.Watermark
	ended  bool // it has been sent the end
}

func awaitedName(r *wire.Reader) string { return r.Topology + "/" + r.Stage }

// order compares two instances of one reader by when they asked.
func order(a, b *wire.Reader) int {
	return cmp.Or(cmp.Compare(a.Instance, b.Instance), cmp.Compare(a.Attempt, b.Attempt))
}

func (p *publisher) step(from wire.Address, msg any) {
	if p.failure != "" || from.Peer != p.self.Peer && from.Peer != p.supervisor { // both check who is asking
		return
	}
	switch m := msg.(type) {
	case *wire.Subscribe:
		p.subscribe(m)
	case *wire.Listing:
		p.drop(func(r *reader) bool { return abandons(m, r.Reader) })
	}
}

// abandons reports whether a listing shows that a reader will never come back.
func abandons(l *wire.Listing, r *wire.Reader) bool {
	switch {
	case l.Name != r.Topology:
		return false
	case l.Incarnation != r.Incarnation:
		return l.Life > r.Life
	}
	return l.State.Over() || l.Revision > r.Revision && !slices.Contains(l.Reads, r.Stage)
}

func (p *publisher) subscribe(m *wire.Subscribe) {
	output, err := p.place.Output(m.Operator, m.Need.GetPort())
	if err != nil || output.Operator != p.stage.Op.Name {
		return
	}
	need := &wire.Selection{Port: output.Port, Filter: m.Need.GetFilter(), Fields: m.Need.GetFields()}
	var r *reader
	same := func(r *reader) bool {
		return r.Reader.Incarnation == m.Reader.Incarnation && r.Reader.Stage == m.Reader.Stage
	}
	if i := slices.IndexFunc(p.readers, same); i >= 0 {
		r = p.readers[i]
	}
	switch {
	case r != nil && order(m.Reader, r.Reader) < 0: // overtaken
	case m.Leaving:
		p.drop(same)
	case m.Serial == "" && (r == nil || order(m.Reader, r.Reader) > 0 && m.Reader.Attempt > 0):
		// Only a later attempt knows of a gap. A first one inherits the subscription
		// whose serial the last instance had no time to commit.
		if !p.updating() { // the next version may not publish this operator
			p.drop(same)
			p.open(m, need)
		}
	case m.Serial != "" && (r == nil || r.Serial != m.Serial):
		p.expire(m, "its subscription had expired, or "+m.Topology+" had started over")
	case !p.serves(r, need):
		p.drop(same)
		p.expire(m, "an update made it need more than its channel had kept")
	default:
		p.renew(r, m)
	}
}

// open starts a subscription at the end of the log.
func (p *publisher) open(m *wire.Subscribe, need *wire.Selection) {
	var c *channel
	var how string
	err := fmt.Errorf("%s already has %d subscribers, which is the limit; stop one of them", p.stage.Op.Name, maxSubscribers)
	if len(p.readers) < maxSubscribers {
		c, how, err = p.channelFor(need)
	}
	if err != nil {
		p.out.Mail = append(p.out.Mail, m.Deny(&wire.Denial{Reason: text(err.Error())}))
		return
	}
	p.opened++
	r := &reader{Subscriber: &wire.Subscriber{
		Reader: m.Reader, Serial: fmt.Sprint(p.place.Head.Incarnation, "/", p.ID, "/", p.opened), Channel: c.Id, Need: need, How: how, Offset: p.next,
	}}
	p.readers, p.changed = append(p.readers, r), true
	p.awaited = slices.DeleteFunc(p.awaited, func(name string) bool { return name == awaitedName(m.Reader) })
	p.renew(r, m)
}

// serves reports whether all that r has yet to read meets a need, which an update may have changed.
func (p *publisher) serves(r *reader, need *wire.Selection) bool {
	if proto.Equal(r.Need, need) {
		return true
	}
	c := p.channel(r.Channel)
	if !selection(r.Need).Covers(selection(need)) && (!c.covers(need) || c.Since > r.Offset) {
		return false
	}
	r.Need, r.How, p.changed = need, "built on", true
	return true
}

// expire tells a reader that it has no subscription, once a commit has shown that we would know.
func (p *publisher) expire(m *wire.Subscribe, why string) {
	if len(p.denials) < maxSubscribers {
		p.denials, p.changed = append(p.denials, m.Deny(&wire.Denial{Reason: why, Expired: true})), true
	}
}

func (p *publisher) renew(r *reader, m *wire.Subscribe) {
	known := m.Serial != "" // else its offsets are of another subscription
	if known && m.Committed > r.Offset && m.Committed <= p.next {
		r.Offset, p.acked = m.Committed, true
	}
	if r.pass == 0 || order(m.Reader, r.Reader) > 0 || m.Missed == r.pass {
		r.cursor, r.told, r.ended = r.Offset, nil, false
		if r.pass++; known {
			r.cursor = min(m.Received, p.next)
		}
	}
	r.Reader, r.silence, r.Timed = m.Reader, 0, m.Timed
	r.cursor, r.probed = max(r.cursor, r.Offset), r.probed || m.Probe
	if m.Wanted != nil {
		p.wantedBy(*m.Wanted)
	}
	p.tidy()
}

// drop ends the subscriptions that match.
func (p *publisher) drop(match func(*reader) bool) {
	before := len(p.readers)
	p.readers = slices.DeleteFunc(p.readers, match)
	p.changed = p.changed || len(p.readers) < before
	p.tidy()
}

// tick deals with those who are silent. Time in which we were not listening is not held against them.
func (p *publisher) tick() {
	passed := min(p.now.Sub(p.ticked), 4*probeEvery)
	p.ticked, p.changed = p.now, p.changed || p.acked
	if len(p.awaited) > 0 && p.now.Sub(p.began) >= awaitFor {
		p.awaited, p.changed = nil, true
	}
	for _, r := range p.readers {
		if r.silence += passed; r.silence > 2*probeEvery {
			p.post(wire.Address{Peer: p.self.Peer, Actor: wire.PeerActor}, Inquire{r.Reader.Topology})
		}
	}
	full, ended, floor := p.full(), p.inbox.Ended(), p.floor
	p.drop(func(r *reader) bool {
		return r.silence >= keepFor || r.silence >= hinderFor && (ended || full && r.Offset == floor)
	})
}

// deliver sends each reader its news, once for all on a peer that stand alike.
func (p *publisher) deliver() {
	e := p.durable
	var waiting []*reader
	for _, r := range p.readers {
		news := r.cursor < e.next || r.probed || r.ended != e.closed || r.Timed && !proto.Equal(r.told, e.watermark)
		if r.durable && r.pass > 0 && r.cursor <= e.next && news {
			waiting = append(waiting, r)
		}
	}
	for len(waiting) > 0 {
		first := *waiting[0]
		var recipients []*wire.Delivery_Recipient
		waiting = slices.DeleteFunc(waiting, func(r *reader) bool {
			if r.Reader.Peer != first.Reader.Peer || r.Channel != first.Channel || r.cursor != first.cursor {
				return false
			}
			recipients = append(recipients, &wire.Delivery_Recipient{
				Actor: r.Reader.Actor(), Attempt: r.Reader.Attempt, Serial: r.Serial, How: r.How, Floor: r.Offset, Pass: r.pass,
			})
			r.cursor, r.probed, r.told, r.ended = e.next, false, e.watermark, e.closed
			return true
		})
		p.send(&first, recipients)
	}
}

// send sends the log from r's cursor on to those who stand where r does.
func (p *publisher) send(r *reader, recipients []*wire.Delivery_Recipient) {
	c, e := p.channel(r.Channel), p.durable
	for at, last := r.cursor, false; !last; {
		d := &wire.Delivery{
			Recipients: recipients, Incarnation: p.place.Head.Incarnation, Host: p.self.Peer, Sender: p.ID,
			Channel: c.Id, Selection: c.Selection, From: at,
		}
		var records []record.Record
		for size := 0; at < e.next && size < p.Limits.Batch; at++ {
			if next := p.records[at-p.floor]; next.Port == c.port {
				next.Port = ""
				records, size = append(records, next), size+next.Size()
			}
		}
		d.To, d.Records = at, wire.Pack(records)
		if last = at == e.next; last {
			d.Watermark, d.End = e.watermark, e.closed
		}
		if last && (r.probed || d.End) {
			d.Warnings = slices.Clone(c.warnings)
		}
		p.post(wire.Address{Peer: r.Reader.Peer, Actor: wire.PeerActor}, d)
	}
}
