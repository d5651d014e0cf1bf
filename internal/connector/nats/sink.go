package nats

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/wlsp2p/wlsp2p/internal/connector"
)

// tooLargeForStream is JetStream's code for a message over max_msg_size.
const tooLargeForStream = 10054

type sink struct {
	server
	link *link
}

// NewSink returns a sink that publishes a message for each record. Its id is the
// Nats-Msg-Id, by which a stream drops repeats.
func NewSink(env connector.Env) (connector.Sender, error) {
	s, err := newServer(env)
	return &sink{server: s}, err
}

func (s *sink) Connect(ctx context.Context) (err error) {
	_ = s.Close() // which cannot fail
	if s.link, err = s.connect(ctx); err != nil || s.Spec.Stream == "" {
		return err
	}
	defer s.link.obey(ctx)()
	_, err = s.stream(s.link)
	return s.link.explain(err)
}

func (s *sink) Send(ctx context.Context, items []connector.Item) (int, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("the server has not answered in %v", s.timeout))
	defer cancel()
	defer s.link.obey(ctx)()
	send := s.store
	if s.Spec.Stream == "" {
		send = s.publish
	}
	n, err := send(items)
	return n, s.link.explain(err)
}

// each passes on the items' messages, and returns how many of them were taken.
func (s *sink) each(items []connector.Item, take func(*nats.Msg) error) (int, error) {
	for i, item := range items {
		subject, err := connector.Topic(s.Spec.Topics[0], ".*> ", item.Data)
		if err == nil {
			err = take(&nats.Msg{
				Subject: subject, Data: connector.Payload(s.Spec.Format, item.Data), Header: nats.Header{jetstream.MsgIDHeader: {item.ID}},
			})
		}
		if errors.Is(err, nats.ErrMaxPayload) {
			err = connector.Rejected(fmt.Errorf("a record of %d bytes does not fit in the server's max_payload of %d", len(item.Data), s.link.MaxPayload()))
		}
		if err != nil {
			return i, err
		}
	}
	return len(items), nil
}

// publish counts a message as confirmed once the server has answered a ping behind it.
func (s *sink) publish(items []connector.Item) (int, error) {
	sent, unsent := s.each(items, s.link.PublishMsg)
	if err := errors.Join(s.link.FlushTimeout(s.timeout), s.link.LastError()); err != nil {
		return 0, err
	}
	return sent, unsent
}

func (s *sink) store(items []connector.Item) (int, error) {
	var answers []jetstream.PubAckFuture
	sent, unsent := s.each(items, func(m *nats.Msg) error {
		answer, err := s.link.js.PublishMsgAsync(m, jetstream.WithExpectStream(s.Spec.Stream), jetstream.WithRetryAttempts(0))
		if err == nil {
			answers = append(answers, answer)
		}
		return err
	})
	for i, answer := range answers {
		select {
		case <-answer.Ok():
		case <-s.link.alive.Done():
			return i, context.Cause(s.link.alive)
		case err := <-answer.Err():
			err = fmt.Errorf("the stream %s does not take a message on %s: %w", s.Spec.Stream, answer.Msg().Subject, err)
			if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.ErrorCode == tooLargeForStream {
				err = connector.Rejected(err)
			}
			return i, err
		}
	}
	return sent, unsent
}

func (s *sink) Close() error {
	if s.link != nil {
		s.link.close()
		s.link = nil
	}
	return nil
}
