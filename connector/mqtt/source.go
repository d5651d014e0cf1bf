package mqtt

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	"github.com/eclipse/paho.golang/paho/session/state"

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

// A silent session leaves the acknowledging to us. Paho's own way of holding it
// back searches a list for each message, and sends on a timer.
type silent struct{ *state.State }

func (silent) Ack(*packets.Publish) error { return nil }

func (s *source) Receive(ctx context.Context, queue *connector.Queue) error {
	was, err := s.lastCheckpoint(queue)
	if err != nil {
		return err
	}
	l, err := s.broker.dial(ctx)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(l.alive, stop)()

	committed := make(chan uint16, window)
	config := paho.ClientConfig{
		Session:           silent{state.NewInMemory()},
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){s.taker(ctx, l, queue, committed)},
	}
	answer, err := l.hello(ctx, config, paho.Connect{ClientID: s.env.ClientID(), Properties: &paho.ConnectProperties{
		SessionExpiryInterval: new(s.expiry()), ReceiveMaximum: new(uint16(window)),
	}})
	if err != nil {
		return err
	}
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
	if err = s.subscribe(ctx, l.client, answer.Properties, was); err == nil {
		s.env.Health.OK(s.describe(answer.Properties))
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

func (s *source) describe(broker *paho.ConnackProperties) string {
	text := "subscribed as " + s.env.ClientID()
	if broker != nil && broker.SessionExpiryInterval != nil && *broker.SessionExpiryInterval < s.expiry() {
		text += fmt.Sprintf("; the broker keeps its session for only %v", time.Duration(*broker.SessionExpiryInterval)*time.Second)
	}
	return text
}

// taker returns what hands a link's messages to the queue, and their ids back once they are committed.
func (s *source) taker(ctx context.Context, l *link, queue *connector.Queue, committed chan<- uint16) func(paho.PublishReceived) (bool, error) {
	var passingOver sync.Once
	return func(r paho.PublishReceived) (bool, error) {
		// Mosquitto 2.0.11 overruns the window once it has an acknowledgement, and
		// QoS 0 has none. So what bounds our memory is that we stop reading.
		l.paused.Lock()
		defer l.paused.Unlock()
		var ack func()
		if id := r.Packet.PacketID; r.Packet.QoS > 0 {
			ack = func() {
				select {
				case committed <- id:
				case <-ctx.Done():
				}
			}
		}
		if s.wants(r.Packet) {
			return true, queue.Take(ctx, r.Packet.Topic, r.Packet.Payload, ack)
		}
		passingOver.Do(func() {
			s.env.Health.Notice("it passes over messages, such as one on %s, that an earlier subscription of its session has brought; "+
				"if they keep coming, `wlsp2p remove` ends the session", record.Excerpt([]byte(r.Packet.Topic)))
		})
		return true, queue.Put(ctx, connector.Message{Ack: ack})
	}
}

// End replaces the session with one that ends with its connection.
func (s *source) End(ctx context.Context) error {
	l, err := s.broker.dial(ctx)
	if err != nil {
		return err
	}
	if _, err := l.hello(ctx, paho.ClientConfig{}, paho.Connect{ClientID: s.env.ClientID(), CleanStart: true}); err != nil {
		return err
	}
	l.hangUp()
	return nil
}

// acknowledge writes at once all the acknowledgements that are due, and the last ones
// when the context ends.
func acknowledge(ctx context.Context, l *link, committed <-chan uint16) {
	for last := false; !last; {
		var acks []io.WriterTo
		select {
		case <-ctx.Done():
			last = true
		case id := <-committed:
			acks = append(acks, &packets.Puback{PacketID: id})
		}
		for range len(committed) {
			acks = append(acks, &packets.Puback{PacketID: <-committed})
		}
		if l.send(acks...) != nil {
			return
		}
	}
}
