package mqtt

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	"github.com/eclipse/paho.golang/paho/session/state"

	"github.com/wlsp2p/wlsp2p/internal/connector"
)

// window is how many messages the broker may send ahead of our acknowledgements,
// and so how many can share a commit. Mosquitto's default of 20 would make the
// disk set the pace.
const window = 4096

const checkpointVersion = 1

// A checkpoint lists the session's subscriptions, which MQTT cannot.
type checkpoint struct {
	Version int      `json:"version"`
	Topics  []string `json:"topics"`
}

type source struct {
	env    connector.Env
	broker *broker
}

// NewSource returns a source whose session outlasts it. The broker keeps what
// is published while it is away, and sends again what it has not acknowledged.
func NewSource(env connector.Env) (connector.Receiver, error) {
	b, err := newBroker(env.Spec)
	return &source{env, b}, err
}

// A silent session leaves the acknowledging to us. Paho's own way of holding it
// back searches a list for each message, and sends on a timer.
type silent struct{ *state.State }

func (silent) Ack(*packets.Publish) error { return nil }

func (s *source) Receive(ctx context.Context, intake *connector.Intake) error {
	l, err := s.broker.dial(ctx)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(l.alive, stop)()

	committed := make(chan uint16, window)
	take := func(r paho.PublishReceived) (bool, error) {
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
		if !s.wants(r.Packet.Topic) {
			return true, intake.Put(ctx, connector.Message{Ack: ack})
		}
		return true, intake.Take(ctx, r.Packet.Topic, r.Packet.Payload, ack)
	}
	session := silent{state.NewInMemory()}
	answer, err := l.hello(ctx,
		paho.ClientConfig{Session: session, OnPublishReceived: []func(paho.PublishReceived) (bool, error){take}},
		paho.Connect{ClientID: s.env.ClientID(), Properties: &paho.ConnectProperties{
			SessionExpiryInterval: new(uint32(math.MaxUint32)), ReceiveMaximum: new(uint16(window)),
		}})
	if err != nil {
		return err
	}
	var acknowledging sync.WaitGroup
	acknowledging.Go(func() { acknowledge(ctx, l, committed) })
	defer acknowledging.Wait()
	defer l.hangUp()
	defer stop()

	if answer.SessionPresent { // then the answer to our subscription waits behind its messages
		s.env.Health.OK("")
	}
	if err = s.subscribe(ctx, l.client, intake); err == nil {
		s.env.Health.OK("subscribed as " + s.env.ClientID())
		<-ctx.Done()
	}
	if lost := context.Cause(l.alive); lost != nil {
		return lost
	}
	return err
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

// acknowledge writes at once all the acknowledgements that are due.
func acknowledge(ctx context.Context, l *link, committed <-chan uint16) {
	for {
		select {
		case <-ctx.Done():
			return
		case id := <-committed:
			acks := []io.WriterTo{&packets.Puback{PacketID: id}}
			for range len(committed) {
				acks = append(acks, &packets.Puback{PacketID: <-committed})
			}
			if l.send(acks...) != nil {
				return
			}
		}
	}
}

// subscribe brings the session's subscriptions up to date.
func (s *source) subscribe(ctx context.Context, client *paho.Client, intake *connector.Intake) error {
	const retainedIfNew = 1 // or each connection would bring the retained messages again
	topics := s.env.Spec.Topics
	var all paho.Subscribe // in one packet, since each answer may wait behind a backlog
	for _, topic := range topics {
		all.Subscriptions = append(all.Subscriptions, paho.SubscribeOptions{Topic: topic, QoS: byte(s.env.Spec.QoS), RetainHandling: retainedIfNew})
	}
	if answer, err := client.Subscribe(ctx, &all); err != nil {
		for i := 0; answer != nil && i < min(len(answer.Reasons), len(topics)); i++ {
			if code := answer.Reasons[i]; code >= packets.SubackUnspecifiederror {
				reason := (&packets.Suback{Reasons: answer.Reasons}).Reason(i)
				return connector.Fatal(fmt.Errorf("the broker refuses a subscription to %s: %s", topics[i], brief(reason, code)))
			}
		}
		return fmt.Errorf("cannot subscribe to %s: %w", strings.Join(topics, ", "), err)
	}

	var was checkpoint
	if stored := intake.Checkpoint(); len(stored) > 0 && (json.Unmarshal(stored, &was) != nil || was.Version > checkpointVersion) {
		return connector.Fatal(connector.ErrForeignCheckpoint)
	}
	for _, topic := range was.Topics {
		if slices.Contains(topics, topic) {
			continue
		}
		if _, err := client.Unsubscribe(ctx, &paho.Unsubscribe{Topics: []string{topic}}); err != nil {
			return fmt.Errorf("cannot end the subscription to %s: %w", topic, err)
		}
	}
	now, _ := json.Marshal(checkpoint{checkpointVersion, topics}) // which cannot fail
	return intake.Put(ctx, connector.Message{Checkpoint: now})
}

// wants is false for what a subscription of an earlier topology brings.
func (s *source) wants(topic string) bool {
	return slices.ContainsFunc(s.env.Spec.Topics, func(filter string) bool { return matches(filter, topic) })
}

func matches(filter, topic string) bool {
	if shared, ok := strings.CutPrefix(filter, "$share/"); ok {
		_, filter, _ = strings.Cut(shared, "/")
	}
	for {
		want, filters, moreWanted := strings.Cut(filter, "/")
		level, levels, more := strings.Cut(topic, "/")
		switch {
		case want == "#":
			return true
		case want != "+" && want != level:
			return false
		case !more || !moreWanted:
			return more == moreWanted || filters == "#"
		}
		filter, topic = filters, levels
	}
}
