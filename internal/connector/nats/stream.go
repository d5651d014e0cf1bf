package nats

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/wlsp2p/wlsp2p/internal/connector"
)

const (
	positionVersion = 1

	prefetch = 256  // messages
	window   = 8192 // messages that may await our acknowledgement
)

// A position is a source's checkpoint.
type position struct {
	Version  int    `json:"version"`
	Stream   string `json:"stream"`
	Sequence uint64 `json:"sequence"`
	Time     int64  `json:"time"` // when the stream stored that message, in Unix nanoseconds
}

// within is false if the stream is another, or has been made anew: then its
// first message is younger than one that should come after it.
func (p position) within(stream *jetstream.StreamInfo) bool {
	state := stream.State
	return p.Stream == stream.Config.Name && p.Sequence <= state.LastSeq &&
		(p.Sequence < state.FirstSeq || p.Time >= state.FirstTime.UnixNano())
}

// consume hands on the stream's messages that come after the source's position.
func (s *source) consume(l *link, intake *connector.Intake) error {
	if stored := intake.Checkpoint(); s.at.Version == 0 && len(stored) > 0 {
		if json.Unmarshal(stored, &s.at) != nil || s.at.Version > positionVersion {
			return connector.Fatal(connector.ErrForeignCheckpoint)
		}
	}
	stream, err := s.stream(l)
	if err != nil {
		return err
	}
	if !s.at.within(stream.CachedInfo()) {
		s.at = position{Version: positionVersion, Stream: s.Spec.Stream}
	}
	consumer, err := s.replaceConsumer(l, stream)
	if err != nil {
		return fmt.Errorf("cannot make a consumer of the stream %s: %w", s.Spec.Stream, err)
	}
	messages, err := consumer.Messages(jetstream.PullMaxMessages(prefetch), jetstream.PullHeartbeat(5*time.Second))
	if err != nil {
		return err
	}
	defer messages.Stop()
	s.Health.OK("")

	for next := uint64(1); ; next++ {
		m, err := messages.Next(jetstream.NextContext(l.alive))
		if err != nil {
			return fmt.Errorf("cannot read the stream %s: %w", s.Spec.Stream, err)
		}
		meta, err := m.Metadata()
		if err != nil {
			return err
		} else if meta.Sequence.Consumer != next {
			return errors.New("a message was lost on its way from the server, and will be asked for again")
		}
		message, at := connector.Message{Ack: func() { _ = m.Ack() }}, s.at // if that is lost, the position skips it
		if meta.Sequence.Stream > at.Sequence {
			at.Sequence, at.Time = meta.Sequence.Stream, meta.Timestamp.UnixNano()
			message = intake.Parse(m.Subject(), m.Data(), message.Ack)
			message.Checkpoint, _ = json.Marshal(at) // which cannot fail
		}
		if err := intake.Put(l.alive, message); err != nil {
			return err
		}
		s.at = at
	}
}

// replaceConsumer makes a consumer for this link alone. An old one would send
// what it had under way only after a delay, and out of order.
func (s *source) replaceConsumer(l *link, stream jetstream.Stream) (jetstream.Consumer, error) {
	const suffix = 8
	prefix := strings.ReplaceAll(s.ClientID(), ".", "~") + "~"
	config := jetstream.ConsumerConfig{
		Durable: prefix + rand.Text()[:suffix], AckPolicy: jetstream.AckExplicitPolicy, AckWait: time.Hour, MaxAckPending: window,
	}
	if subjects := s.Spec.Topics; len(subjects) == 1 { // servers before 2.10 know only this form
		config.FilterSubject = subjects[0]
	} else {
		config.FilterSubjects = subjects
	}
	deleteOld := func() error {
		names := stream.ConsumerNames(l.alive)
		var errs []error
		for name := range names.Name() {
			if name != config.Durable && strings.HasPrefix(name, prefix) && len(name) == len(prefix)+suffix {
				errs = append(errs, stream.DeleteConsumer(l.alive, name))
			}
		}
		return errors.Join(append(errs, names.Err())...)
	}

	// Where acknowledging deletes, the consumer must hold on to all that is not
	// yet committed. A work queue admits one consumer at a time, and a stream
	// with interest retention drops its messages when it has none.
	switch stream.CachedInfo().Config.Retention {
	case jetstream.LimitsPolicy:
		config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, s.at.Sequence+1
	case jetstream.InterestPolicy:
		consumer, err := stream.CreateOrUpdateConsumer(l.alive, config)
		if err != nil {
			return nil, err
		}
		return consumer, deleteOld()
	}
	if err := deleteOld(); err != nil {
		return nil, err
	}
	return stream.CreateOrUpdateConsumer(l.alive, config)
}
