package kafka

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

const (
	defaultMessageBytes = 1_000_000 // within Kafka's own default, for a topic that does not say
	framing             = 128       // bytes that a batch of one message has beside its key, value and headers
	maxTopics           = 1000      // that one client remembers
)

// A producer is what the two kinds of sink share.
type producer struct {
	dialer  dialer
	format  *format
	topic   connector.Topic
	key     *template.Field
	headers []header

	client *client // nil unless it is connected
	limits *sync.Map
	topics int // in limits
}

type header struct {
	name  string
	value template.Template
}

// NewSink returns a sink that has not yet connected.
func NewSink(env connector.Env) (_ connector.Sender, err error) {
	p := &producer{topic: topicRule.Topic(env.Spec)}
	if p.dialer, err = newDialer(env); err != nil {
		return nil, err
	}
	if p.format, err = newFormat(env); err != nil {
		return nil, err
	}
	if name := env.Option("key"); name != "" {
		p.key = new(template.ParseField(name))
	}
	for _, name := range slices.Sorted(maps.Keys(env.Spec.Headers)) {
		p.headers = append(p.headers, header{name, env.Spec.Template(env.Spec.Headers[name])})
	}
	if env.Option("transactions") == "false" {
		return &plainSink{producer: p}, nil
	}
	return connector.OnceInBulk(env, &transactor{producer: p}), nil
}

func (p *producer) connect(options ...kgo.Opt) (err error) {
	_ = p.Close() // which cannot fail
	limits := &sync.Map{}
	p.limits, p.topics = limits, 0
	p.client, err = p.dialer.dial(append(options,
		kgo.AllowAutoTopicCreation(), kgo.UnknownTopicRetries(8), // a new topic takes a moment to be known
		kgo.MaxBufferedRecords(1<<20), // the engine bounds them
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 {
			limit, _ := limits.LoadOrStore(topic, defaultMessageBytes)
			return int32(limit.(int))
		}),
	)...)
	return err
}

func (p *producer) Close() error {
	if p.client != nil {
		p.client.close()
		p.client = nil
	}
	return nil
}

// limitOf returns the most bytes of a message in a topic.
func (p *producer) limitOf(ctx context.Context, topic string) int {
	if limit, ok := p.limits.Load(topic); ok {
		return limit.(int)
	}
	limit := defaultMessageBytes
	described, _ := p.client.admin.DescribeTopicConfigs(ctx, topic) // the user may lack the right, and the topic may be new
	for _, resource := range described {
		for _, config := range resource.Configs {
			if n, err := strconv.Atoi(config.MaybeValue()); err == nil && config.Key == "max.message.bytes" {
				limit = min(max(n, 512), 2*record.MaxSize)
			}
		}
	}
	p.limits.Store(topic, limit)
	p.topics++
	return limit
}

// messages returns those of the items, up to the first that makes none.
func (p *producer) messages(ctx context.Context, items []connector.Item) ([]*kgo.Record, error) {
	all, messages := make([]kgo.Record, len(items)), make([]*kgo.Record, 0, len(items))
	limit := 0
	for i := range items {
		m := &all[i]
		if err := p.fill(ctx, m, items[i].Record); err != nil {
			return messages, err
		}
		if i == 0 || m.Topic != all[i-1].Topic {
			limit = p.limitOf(ctx, m.Topic)
		}
		size := framing + len(m.Key) + len(m.Value)
		for _, h := range m.Headers {
			size += len(h.Key) + len(h.Value) + 8
		}
		if size > limit {
			return messages, connector.Rejected(fmt.Errorf("its message has %d bytes, and the topic %s takes %d", size, m.Topic, limit))
		}
		messages = append(messages, m)
	}
	return messages, nil
}

func (p *producer) fill(ctx context.Context, m *kgo.Record, r record.Record) (err error) {
	if m.Topic, err = p.topic.Of(r); err != nil {
		return err
	}
	if p.key != nil {
		value, err := p.key.Value(r)
		if err != nil {
			return connector.Rejected(fmt.Errorf("the key cannot be made: %w", err))
		}
		m.Key = keyOf(value)
	}
	for _, h := range p.headers {
		text, err := h.value.Fill(r, template.Text)
		if err != nil {
			return connector.Rejected(fmt.Errorf("the header %s cannot be made: %w", h.name, err))
		}
		m.Headers = append(m.Headers, kgo.RecordHeader{Key: h.name, Value: []byte(text)})
	}
	m.Value, err = p.format.encode(ctx, m.Topic, r)
	return err
}

// keyOf gives null no key, and takes bytes back as a source's meta spells them.
func keyOf(value template.Value) []byte {
	if text, ok := strings.CutPrefix(string(value), `{"base64":"`); ok {
		if key, err := base64.StdEncoding.DecodeString(strings.TrimSuffix(text, `"}`)); err == nil {
			return key
		}
	}
	if value[0] == 'n' {
		return nil
	}
	return append([]byte{}, value.Text()...)
}

// produce returns a verdict on each message: nil if the brokers have it.
func (p *producer) produce(ctx context.Context, messages []*kgo.Record) []error {
	verdicts := make([]error, len(messages))
	if results := p.client.ProduceSync(ctx, messages...); results.FirstErr() != nil {
		errs := map[*kgo.Record]error{} // they come in any order
		for _, result := range results {
			errs[result.Record] = result.Err
		}
		for i, m := range messages {
			verdicts[i] = p.blame(m, errs[m])
		}
	}
	return verdicts
}

// blame marks an error as Rejected if it is the fault of some message in a batch.
func (p *producer) blame(m *kgo.Record, err error) error {
	if err == nil {
		return nil
	}
	code, _ := errors.AsType[*kerr.Error](err)
	err = fmt.Errorf("cannot write to the topic %s: %w", m.Topic, err)
	if slices.Contains([]*kerr.Error{kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord}, code) || p.topic.Varies() &&
		slices.Contains([]*kerr.Error{kerr.UnknownTopicOrPartition, kerr.InvalidTopicException, kerr.TopicAuthorizationFailed}, code) {
		return connector.Rejected(err)
	}
	return err
}

// A plainSink writes without transactions, and so at least once.
type plainSink struct {
	*producer
	pipeline connector.Pipeline
	alone    int // messages that are to go one by one, since a broker refuses a batch for any one of them
}

func (s *plainSink) Connect(ctx context.Context) error {
	if err := s.connect(); err != nil {
		return err
	}
	return s.client.within(ctx, s.client.Ping)
}

func (s *plainSink) Send(ctx context.Context, items []connector.Item) (n int, err error) {
	if s.topics > maxTopics {
		if err := s.connect(); err != nil {
			return 0, err
		}
	}
	if s.alone > 0 {
		items, s.alone = items[:1], s.alone-1
	}
	err = s.client.within(ctx, func(ctx context.Context) error {
		n, err = s.pipeline.Send(items, func(items []connector.Item) []error { return s.send(ctx, items) })
		return err
	})
	return n, err
}

func (s *plainSink) send(ctx context.Context, items []connector.Item) []error {
	messages, failure := s.messages(ctx, items)
	if len(messages) == 0 {
		return []error{failure}
	}
	for i, m := range messages {
		m.Headers = append(m.Headers, kgo.RecordHeader{Key: "id", Value: []byte(items[i].ID)})
	}
	verdicts := s.produce(ctx, messages)
	for i, verdict := range verdicts {
		if connector.IsRejected(verdict) && len(messages) > 1 {
			verdicts[i], s.alone = errors.New(verdict.Error()), len(messages)
		}
	}
	return verdicts
}
