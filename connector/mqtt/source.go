package mqtt

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// window is how many messages the broker may send ahead of our acknowledgements,
// and so how many can share a commit. Mosquitto's default of 20 would make the
// disk set the pace.
const window = 4096

// forever is the session expiry that says never.
const forever = math.MaxUint32

type source struct {
	env    connector.Env
	broker *broker

	subscribed []byte   // its checkpoint, which the queue may have yet to pass on
	told       sync.Map // notices
}

// NewSource returns a source whose session outlasts it. The broker keeps what
// is published while it is away, and sends again what it has not acknowledged.
func NewSource(env connector.Env) (connector.Receiver, error) {
	b, err := newBroker(env.Spec)
	return &source{env: env, broker: b}, err
}

func (s *source) Receive(ctx context.Context, queue *connector.Queue) error {
	was, err := s.lastCheckpoint(queue)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	committed := make(chan uint16, window)
	l, answer, err := s.broker.connect(ctx, func(l *link) (*paho.Connack, error) {
		l.take, l.dense = s.taker(ctx, queue, committed), queue.Dense
		return l.hello(ctx, paho.ClientConfig{}, paho.Connect{ClientID: s.env.ClientID(), Properties: &paho.ConnectProperties{
			SessionExpiryInterval: new(s.expiry()), ReceiveMaximum: new(uint16(window)),
		}})
	})
	if err != nil {
		return err
	}
	defer context.AfterFunc(l.alive, stop)()
	var acknowledging sync.WaitGroup
	acknowledging.Go(func() { acknowledge(ctx, l, committed) })
	defer func() {
		_ = l.SetWriteDeadline(time.Now().Add(time.Second)) // which fails only if the link is dead
		stop()
		acknowledging.Wait()
		l.hangUp()
	}()

	if answer.SessionPresent { // then the answer to our subscription waits behind its messages
		s.env.Health.OK("")
	} else if len(was.Topics) > 0 && (was.Session == "" || was.Session == s.session()) {
		s.env.Health.Notice("the broker has lost the session of %s, and with it what was published while the source was away; "+
			"check that it stores its sessions, and for how long", s.env.ClientID())
	}
	if err = s.subscribe(ctx, l, answer, was); err == nil {
		s.env.Health.OK(s.describe(l, answer.Properties))
		if err = queue.Put(ctx, connector.Message{Checkpoint: s.subscribed}); err == nil {
			<-ctx.Done()
		}
	}
	return cmp.Or(context.Cause(l.alive), err)
}

// expiry is for how many seconds the broker should keep the session of a source that is away.
func (s *source) expiry() uint32 {
	if s.env.Temporary() {
		return uint32(connector.TemporaryFor.Seconds())
	}
	return forever
}

func (s *source) describe(l *link, broker *paho.ConnackProperties) string {
	text := "subscribed as " + s.env.ClientID()
	if l.v311 {
		text += ", by MQTT 3.1.1"
	}
	if broker != nil && broker.SessionExpiryInterval != nil && *broker.SessionExpiryInterval < s.expiry() {
		text += fmt.Sprintf("; the broker keeps its session for only %v", time.Duration(*broker.SessionExpiryInterval)*time.Second)
	}
	return text
}

// taker returns what hands a link's messages to the queue, and their ids back once they are committed.
// What the queue does not take, as the context ends, is not acknowledged, and so comes again.
func (s *source) taker(ctx context.Context, queue *connector.Queue, committed chan<- uint16) func(*packets.Publish) {
	var passingOver sync.Once
	var members []byte
	return func(p *packets.Publish) {
		var ack func()
		if id := p.PacketID; p.QoS > 0 {
			ack = func() {
				select {
				case committed <- id:
				case <-ctx.Done():
				}
			}
		}
		if s.wants(p) {
			if members = appendMeta(members[:0], p); len(members) > connector.MaxMeta {
				s.noticeOnce("properties of more than %d bytes as JSON are left out of a record's meta", connector.MaxMeta)
				members = appendMeta(members[:0], &packets.Publish{Retain: p.Retain, Properties: &packets.Properties{}})
			}
			_ = queue.Put(ctx, s.env.ParseWith(p.Topic, members, p.Payload, ack))
			return
		}
		passingOver.Do(func() {
			s.env.Health.Notice("it passes over messages, such as one on %s, that an earlier subscription of its session has brought; "+
				"if they keep coming, `wlsp2p remove` ends the session", record.Excerpt([]byte(p.Topic)))
		})
		_ = queue.Put(ctx, connector.Message{Ack: ack})
	}
}

// End replaces the session with one that ends with its connection.
func (s *source) End(ctx context.Context) error {
	l, _, err := s.broker.connect(ctx, func(l *link) (*paho.Connack, error) {
		return l.hello(ctx, paho.ClientConfig{}, paho.Connect{ClientID: s.env.ClientID(), CleanStart: true})
	})
	if err == nil {
		l.hangUp()
	}
	return err
}

// acknowledge writes at once all the acknowledgements that are due, and the last ones
// when the context ends.
func acknowledge(ctx context.Context, l *link, committed <-chan uint16) {
	var acks []byte
	add := func(id uint16) { acks = binary.BigEndian.AppendUint16(append(acks, packets.PUBACK<<4, 2), id) }
	for last := false; !last; acks = acks[:0] {
		select {
		case <-ctx.Done():
			last = true
		case id := <-committed:
			add(id)
		}
		for range len(committed) {
			add(<-committed)
		}
		if l.send(bytes.NewReader(acks)) != nil {
			return
		}
	}
}
