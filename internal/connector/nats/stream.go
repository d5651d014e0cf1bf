package nats

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/wlsp2p/wlsp2p/internal/connector"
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
			message = s.Parse(m.Subject(), m.Data(), message.Ack)
			message.Checkpoint, _ = json.Marshal(at) // which cannot fail
		}
		if err := intake.Put(l.alive, message); err != nil {
			return err
		}
		s.at = at
	}
}
