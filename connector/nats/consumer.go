package nats

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/wlsp2p/wlsp2p/connector"
)

const (
	window = 8192 // messages that may await our acknowledgement
	suffix = 8    // random characters in a consumer's name

	// madeBy is a consumer's description, which later releases will read too.
	madeBy = "wlsp2p: instance %d of incarnation %s"

	// windowTooLarge is JetStream's code for a max_ack_pending over the limit of the
	// server, the account or the stream.
	windowTooLarge = 10121
)

// prefix is what the names of all this source's consumers start with.
func (s *source) prefix() string { return strings.ReplaceAll(s.ClientID(), ".", "~") + "~" }

// replaceConsumer makes a consumer for this link alone. An old one would send
// what it had under way only after a delay, and out of order.
func (s *source) replaceConsumer(l *link, stream jetstream.Stream) (jetstream.Consumer, error) {
	old, err := s.consumers(l, stream)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(old, s.isLater); i >= 0 {
		return nil, fmt.Errorf("a later instance of the source has made %s; if none is running, as after a restore from a backup, delete that consumer", old[i].Name)
	}

	// Where acknowledging deletes, the consumer must hold on to all that is not
	// yet committed. A work queue admits one consumer at a time, and a stream
	// with interest retention drops its messages when it has none.
	retention := stream.CachedInfo().Config.Retention
	if retention == jetstream.InterestPolicy {
		consumer, err := s.createConsumer(l, stream, jetstream.ConsumerConfig{})
		if err != nil {
			return nil, err
		}
		return consumer, deleteConsumers(l, stream, old...)
	}
	if err := deleteConsumers(l, stream, old...); err != nil {
		return nil, err
	}
	if retention == jetstream.WorkQueuePolicy || s.at.Sequence == 0 {
		return s.createConsumer(l, stream, jetstream.ConsumerConfig{})
	}
	return s.seek(l, stream)
}

// seek makes a consumer that starts at the source's position: by time, since a stream that
// loses its tail uses those numbers again, or by number if that is earlier, since a clock
// may be set back.
func (s *source) seek(l *link, stream jetstream.Stream) (jetstream.Consumer, error) {
	consumer, err := s.createConsumer(l, stream, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartTimePolicy, OptStartTime: new(time.Unix(0, s.at.Time).UTC()),
	})
	if err != nil || consumer.CachedInfo().Delivered.Stream <= s.at.Sequence {
		return consumer, err
	}
	if err := deleteConsumers(l, stream, consumer.CachedInfo()); err != nil {
		return nil, err
	}
	return s.createConsumer(l, stream, jetstream.ConsumerConfig{DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: s.at.Sequence + 1})
}

// createConsumer completes a configuration that says only where to start.
func (s *source) createConsumer(l *link, stream jetstream.Stream, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	config.Durable, config.Description = s.prefix()+rand.Text()[:suffix], fmt.Sprintf(madeBy, s.Instance, s.Incarnation)
	config.AckPolicy, config.AckWait, config.MaxAckPending = jetstream.AckExplicitPolicy, time.Hour, window
	if s.Temporary() {
		config.InactiveThreshold = connector.TemporaryFor
	}
	if subjects := s.Spec.Topics; len(subjects) == 1 { // servers before 2.10 know only this form
		config.FilterSubject = subjects[0]
	} else {
		config.FilterSubjects = subjects
	}
	consumer, err := stream.CreateOrUpdateConsumer(l.alive, config)
	if hasCode(err, windowTooLarge) {
		config.MaxAckPending = 0 // the server's default, which is within its limits
		return stream.CreateOrUpdateConsumer(l.alive, config)
	}
	return consumer, err
}

// consumers returns those that this source has made.
func (s *source) consumers(l *link, stream jetstream.Stream) (own []*jetstream.ConsumerInfo, err error) {
	all := stream.ListConsumers(l.alive)
	for c := range all.Info() {
		if rest, ok := strings.CutPrefix(c.Name, s.prefix()); ok && len(rest) == suffix {
			own = append(own, c)
		}
	}
	return own, all.Err()
}

// isLater reports whether a later instance has made c. Then this one has been
// replaced, and has not heard of it.
func (s *source) isLater(c *jetstream.ConsumerInfo) bool {
	var instance uint64
	var incarnation string
	_, _ = fmt.Sscanf(c.Config.Description, madeBy, &instance, &incarnation) // one that does not say is no later
	return incarnation == s.Incarnation && instance > s.Instance
}

func deleteConsumers(l *link, stream jetstream.Stream, consumers ...*jetstream.ConsumerInfo) error {
	for _, c := range consumers {
		if err := stream.DeleteConsumer(l.alive, c.Name); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return fmt.Errorf("cannot delete the consumer %s: %w", c.Name, err)
		}
	}
	return nil
}

// End deletes the source's consumers.
func (s *source) End(ctx context.Context) error {
	if s.Spec.Stream == "" {
		return nil
	}
	l, err := s.connect(ctx)
	if err != nil {
		return err
	}
	defer l.close()
	defer l.obey(ctx)()
	stream, err := s.stream(l)
	if errors.Is(err, errNoStream) {
		return nil
	} else if err != nil {
		return l.explain(err)
	}
	own, err := s.consumers(l, stream)
	return l.explain(errors.Join(err, deleteConsumers(l, stream, own...)))
}
