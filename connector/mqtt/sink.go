package mqtt

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	"github.com/eclipse/paho.golang/paho/session/state"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

type sink struct {
	env     connector.Env
	broker  *broker
	topic   connector.Topic
	encoder connector.Encoder

	link      *link
	session   *state.State
	window    int // how many messages the broker lets await its answer
	maxPacket int
	pipeline  connector.Pipeline
}

// NewSink returns a sink that publishes a message for each record.
func NewSink(env connector.Env) (connector.Sender, error) {
	b, err := newBroker(env.Spec)
	return &sink{env: env, broker: b, topic: topicRule.Topic(env.Spec), encoder: connector.NewEncoder(env.Spec, template.Text)}, err
}

func (s *sink) Connect(ctx context.Context) error {
	_ = s.Close() // which cannot fail
	id := s.env.ClientID()
	if s.env.Spec.ClientID == "" { // it has no session to find, and so need not meet another mesh's
		id += "." + rand.Text()[:8]
	}
	l, answer, err := s.broker.connect(ctx, func(l *link) (*paho.Connack, error) {
		s.session = state.NewInMemory()
		return l.hello(ctx, paho.ClientConfig{Session: s.session}, paho.Connect{ClientID: id, CleanStart: true})
	})
	if err != nil {
		return err
	}
	s.link, s.window, s.maxPacket = l, connector.MaxItems, math.MaxInt
	if p := answer.Properties; p != nil && p.ReceiveMaximum != nil {
		s.window = max(int(*p.ReceiveMaximum), 1)
	}
	if p := answer.Properties; p != nil && p.MaximumPacketSize != nil {
		s.maxPacket = int(min(*p.MaximumPacketSize, math.MaxInt32))
	}
	if l.v311 && s.env.Spec.Option(keyPropertiesFrom) != "" {
		s.env.Health.OK("MQTT 3.1.1, which has no properties, so none are sent")
	}
	return s.allows(answer.Properties)
}

// allows says what a broker lacks that the sink needs. It would only hang up on such a message.
func (s *sink) allows(broker *paho.ConnackProperties) error {
	switch spec := s.env.Spec; {
	case broker == nil:
	case broker.MaximumQoS != nil && int(*broker.MaximumQoS) < spec.QoS:
		return fmt.Errorf("the broker at %s takes only QoS 0, which confirms nothing; raise its highest QoS, or write `qos: 0`", s.broker.addr)
	case (spec.Retain || spec.Option(keyRetainFrom) != "") && !broker.RetainAvailable:
		return fmt.Errorf("the broker at %s retains no messages; allow that, or remove `retain:` and `retain_from:`", s.broker.addr)
	}
	return nil
}

func (s *sink) Send(ctx context.Context, items []connector.Item) (int, error) {
	l := s.link
	defer context.AfterFunc(ctx, func() { l.fail(ctx.Err()) })()
	return s.pipeline.Send(items, s.send)
}

// send keeps as many messages under way as the broker allows, until one fails, and
// returns a verdict on each. Paho's Publish would wait for each, or lose their order.
func (s *sink) send(items []connector.Item) (verdicts []error) {
	l := s.link
	watchdog := time.AfterFunc(s.broker.timeout, func() { l.fail(fmt.Errorf("it has confirmed nothing for %v", s.broker.timeout)) })
	defer watchdog.Stop()
	defer context.AfterFunc(l.alive, func() { _ = l.Close() })() // which ends a write that is stuck

	var answers []<-chan packets.ControlPacket
	var unsent error // about the item behind the last that was sent
	for i, end := 0, len(items); i < end; i++ {
		// Answers come in bursts. The room that one makes is filled with one write.
		if i == len(answers) || len(answers[i]) == 0 {
			var burst []io.WriterTo
			for len(answers) < min(end, i+s.window) {
				packet, answer, err := s.prepare(items[len(answers)])
				if err != nil {
					end, unsent = len(answers), err
					break
				}
				burst, answers = append(burst, packet), append(answers, answer)
			}
			if err := l.send(burst...); err != nil {
				return append(verdicts, err)
			} else if i == end {
				break
			}
		}
		if verdicts = append(verdicts, s.verdict(answers[i])); verdicts[i] != nil {
			end = len(answers)
		}
		watchdog.Reset(s.broker.timeout)
	}
	if unsent != nil {
		verdicts = append(verdicts, unsent)
	}
	return verdicts
}

// prepare returns an item's packet, and where the broker's answer will come. At QoS 0 none will.
func (s *sink) prepare(item connector.Item) (p *packets.Publish, answer <-chan packets.ControlPacket, err error) {
	spec := s.env.Spec
	p = &packets.Publish{QoS: byte(spec.QoS)}
	if err := decorate(p, spec, item); err != nil {
		return nil, nil, err
	}
	if p.Topic, err = s.topic.Of(item.Record); err != nil {
		return nil, nil, err
	}
	if p.Payload, err = s.encoder.Encode(item.Record); err != nil {
		return nil, nil, err
	}
	if s.maxPacket < math.MaxInt && size(p) > s.maxPacket {
		return nil, nil, connector.Rejected(fmt.Errorf("a record of %d bytes does not fit in the broker's packets of %d", len(p.Payload), s.maxPacket))
	}
	if p.QoS > 0 {
		if answer, err = s.session.AddToSession(s.link.alive, p); err != nil {
			s.link.fail(err)
			return nil, nil, context.Cause(s.link.alive)
		}
	}
	return p, answer, nil
}

// size returns the bytes of a packet on the wire.
func size(p *packets.Publish) int {
	n, _ := p.WriteTo(io.Discard) // what cannot be encoded fails when it is sent
	return int(n)
}

func (s *sink) verdict(answer <-chan packets.ControlPacket) error {
	if answer == nil {
		return nil
	}
	var packet packets.ControlPacket
	select {
	case packet = <-answer:
	case <-s.link.alive.Done():
		if len(answer) > 0 {
			packet = <-answer
		}
	}
	ack, ok := packet.Content.(*packets.Puback)
	if !ok {
		s.link.fail(errors.New("a message was not confirmed"))
		return context.Cause(s.link.alive)
	}
	if ack.ReasonCode < packets.PubackUnspecifiedError {
		return nil
	}
	err := fmt.Errorf("the broker at %s refuses a message: %s", s.broker.addr, reasonName(ack.Reason(), ack.ReasonCode))
	// Without the right to a fixed topic, it would refuse any record.
	if passes(ack.ReasonCode) || ack.ReasonCode == packets.PubackNotAuthorized && !s.topic.Varies() {
		return err
	}
	return connector.Rejected(err)
}

func (s *sink) Close() error {
	if s.link != nil {
		s.link.hangUp()
		s.link = nil
	}
	return nil
}
