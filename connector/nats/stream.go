package nats

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/time/rate"

	"github.com/wlsp2p/wlsp2p/connector"
)

const (
	positionVersion = 1

	prefetch = 256 // messages
)

// A position is a source's checkpoint.
type position struct {
	Version  int    `json:"version"`
	Stream   string `json:"stream"`
	Sequence uint64 `json:"sequence"`
	Time     int64  `json:"time"` // when the stream stored the last message that was read, in Unix nanoseconds

	Subjects []string `json:"subjects,omitempty"` // that the source had then; none if that is not known
}

// passed reports whether a message was read already. Its number alone does not say: a
// stream that loses its tail, or is made anew, gives the same numbers to later messages.
func (p position) passed(m *jetstream.MsgMetadata) bool {
	return m.Sequence.Stream <= p.Sequence && m.Timestamp.UnixNano() <= p.Time
}

// covers reports whether the source had a subject when it came to p.
func (p position) covers(subject string) bool {
	return p.Subjects == nil || matchesAny(p.Subjects, subject)
}

func (p position) encode() []byte {
	checkpoint, _ := json.Marshal(p) // which cannot fail
	return checkpoint
}

// consume hands on the stream's messages that come after the source's position.
func (s *source) consume(l *link, queue *connector.Queue) error {
	if stored := queue.Checkpoint(); s.at.Version == 0 && len(stored) > 0 {
		if json.Unmarshal(stored, &s.at) != nil || s.at.Version > positionVersion {
			return connector.Fatal(connector.ErrForeignCheckpoint)
		}
	}
	if s.at.Stream != s.Spec.Stream {
		s.at = position{Version: positionVersion, Stream: s.Spec.Stream}
	}
	stream, err := s.stream(l)
	if err != nil {
		return err
	}
	info := stream.CachedInfo()
	if info.Config.Retention == jetstream.WorkQueuePolicy && s.Scratch && !s.Consume {
		return connector.Fatal(fmt.Errorf("the stream %s is a work queue, so what `run` reads is gone for any other reader; add --consume if you mean that", s.Spec.Stream))
	}
	gaps := gaps{source: s, limited: info.Config.Retention == jetstream.LimitsPolicy, often: &rate.Sometimes{Interval: time.Minute}}
	if within := gaps.within(info.State); within.Sequence != s.at.Sequence {
		if err := queue.Put(l.alive, connector.Message{Checkpoint: within.encode()}); err != nil {
			return err
		}
		s.at = within
	}
	consumer, err := s.replaceConsumer(l, stream)
	if err != nil {
		return fmt.Errorf("cannot make a consumer of the stream %s: %w", s.Spec.Stream, err)
	}
	batch := min(prefetch, cmp.Or(consumer.CachedInfo().Config.MaxRequestBatch, prefetch)) // which the server may set
	messages, err := consumer.Messages(jetstream.PullMaxMessages(batch), jetstream.PullHeartbeat(5*time.Second))
	if err != nil {
		return err
	}
	defer messages.Stop()
	s.Health.OK("")
	return s.handOn(l, messages, queue, gaps)
}

func (s *source) handOn(l *link, messages jetstream.MessagesContext, queue *connector.Queue, gaps gaps) error {
	subjects := s.Spec.Topics
	if len(subjects) == 0 {
		subjects = []string{">"}
	}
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
		if !at.passed(meta) {
			gaps.before(meta.Sequence.Stream)
			at.Sequence, at.Time, at.Subjects = meta.Sequence.Stream, meta.Timestamp.UnixNano(), subjects
			message = s.Parse(m.Subject(), m.Data(), message.Ack)
			message.Checkpoint = at.encode()
		} else if !gaps.limited && !at.covers(m.Subject()) { // to acknowledge it unread would delete it
			message = s.Parse(m.Subject(), m.Data(), message.Ack)
		}
		if err := queue.Put(l.alive, message); err != nil {
			return err
		}
		s.at = at
	}
}
