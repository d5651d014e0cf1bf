package mqtt

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"sync"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/wlsp2p/wlsp2p/connector"
)

// filtersInPacket is the most that AWS IoT takes in one SUBSCRIBE.
const filtersInPacket = 8

// When a subscription brings the retained messages.
const (
	retainedAlways = 0
	retainedIfNew  = 1
)

const checkpointVersion = 1

// A checkpoint lists a session's subscriptions, which MQTT cannot.
type checkpoint struct {
	Version int      `json:"version"`
	Session string   `json:"session,omitempty"` // a hash of its broker and client id; empty for the present one
	Topics  []string `json:"topics"`
	QoS     *int     `json:"qos,omitempty"`
}

// session names the source's, without the secrets that an address may come from.
func (s *source) session() string {
	sum := sha256.Sum256([]byte(s.broker.addr + " " + s.env.ClientID()))
	return hex.EncodeToString(sum[:8])
}

// lastCheckpoint returns what the source has subscribed to before, if it ever has.
func (s *source) lastCheckpoint(queue *connector.Queue) (was checkpoint, err error) {
	stored := s.subscribed
	if stored == nil {
		stored = queue.Checkpoint()
	}
	if len(stored) > 0 && (json.Unmarshal(stored, &was) != nil || was.Version > checkpointVersion) {
		return was, connector.Fatal(connector.ErrForeignCheckpoint)
	}
	return was, nil
}

// subscriptionID marks the messages that the source's filters bring, whatever a
// broker makes of their topics.
func (s *source) subscriptionID() int {
	const most = 1<<28 - 1
	return int(crc32.ChecksumIEEE([]byte(strings.Join(s.env.Spec.Topics, "\x00")))%most) + 1
}

// wants is false for what a subscription of an earlier topology brings.
func (s *source) wants(p *packets.Publish) bool {
	if slices.ContainsFunc(s.env.Spec.Topics, func(filter string) bool { return mayBring(filter, p.Topic) }) {
		return true
	}
	return p.Properties.SubscriptionIdentifier != nil && *p.Properties.SubscriptionIdentifier == s.subscriptionID()
}

// subscribe brings a session's subscriptions up to date.
func (s *source) subscribe(ctx context.Context, l *link, answer *paho.Connack, was checkpoint) error {
	client, broker, topics := l.client, answer.Properties, s.env.Spec.Topics
	wanted := topics
	// In MQTT 3.1.1 a subscription that is repeated brings the retained messages again.
	if l.v311 && answer.SessionPresent && was.Session == s.session() && was.QoS != nil && *was.QoS == s.env.Spec.QoS {
		wanted = slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return slices.Contains(was.Topics, topic) })
	}
	properties := &paho.SubscribeProperties{}
	if broker == nil || broker.SubIDAvailable {
		properties.SubscriptionIdentifier = new(s.subscriptionID())
	}
	parts := slices.Collect(slices.Chunk(wanted, filtersInPacket))
	failures := make([]error, len(parts))
	var asking sync.WaitGroup // all at once, since each answer may wait behind a backlog
	for i, part := range parts {
		request := &paho.Subscribe{Properties: properties}
		for _, topic := range part {
			// A topology that starts over inherits its session, and has yet to see them.
			options := paho.SubscribeOptions{Topic: topic, QoS: byte(s.env.Spec.QoS), RetainHandling: retainedAlways, RetainAsPublished: true}
			if slices.Contains(was.Topics, topic) {
				options.RetainHandling = retainedIfNew
			}
			request.Subscriptions = append(request.Subscriptions, options)
		}
		asking.Go(func() { failures[i] = s.ask(ctx, client, request) })
	}
	asking.Wait()
	if err := cmp.Or(failures...); err != nil {
		return err
	}
	for _, topic := range was.Topics {
		if slices.Contains(topics, topic) {
			continue
		}
		if _, err := client.Unsubscribe(ctx, &paho.Unsubscribe{Topics: []string{topic}}); err != nil {
			return fmt.Errorf("cannot end the subscription to %s: %w", topic, err)
		}
	}
	s.subscribed, _ = json.Marshal(checkpoint{checkpointVersion, s.session(), topics, &s.env.Spec.QoS}) // which cannot fail
	return nil
}

// ask sends one SUBSCRIBE, and reads what the broker grants.
func (s *source) ask(ctx context.Context, client *paho.Client, request *paho.Subscribe) error {
	answer, err := client.Subscribe(ctx, request)
	if errors.Is(err, paho.ErrInvalidArguments) { // the broker has said that it has no wildcards, or no shares
		return connector.Fatal(err)
	} else if answer == nil {
		return fmt.Errorf("cannot subscribe to %s: %w", request.Subscriptions[0].Topic, err)
	}
	for i, code := range answer.Reasons[:min(len(answer.Reasons), len(request.Subscriptions))] {
		switch asked := request.Subscriptions[i]; {
		case code < asked.QoS:
			s.noticeOnce("the broker grants only QoS %d for %s, so its messages are lost while the source is away or busy; raise the broker's highest QoS", code, asked.Topic)
		case code >= packets.SubackUnspecifiederror:
			reason := (&packets.Suback{Reasons: answer.Reasons}).Reason(i)
			if err = fmt.Errorf("the broker refuses a subscription to %s: %s", asked.Topic, reasonName(reason, code)); passes(code) {
				return err
			}
			return connector.Fatal(err)
		}
	}
	return err
}

// noticeOnce is for what each connection would find again.
func (s *source) noticeOnce(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if _, told := s.told.LoadOrStore(text, true); !told {
		s.env.Health.Notice("%s", text)
	}
}
