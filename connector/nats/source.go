package nats

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/wlsp2p/wlsp2p/connector"
)

type source struct {
	server
	at position // of the last message of the stream that was handed on
}

// NewSource returns a source that reads a stream exactly once and in order, or
// without a stream, whatever is published while it listens.
func NewSource(env connector.Env) (connector.Receiver, error) {
	s, err := newServer(env)
	return &source{server: s}, err
}

func (s *source) Receive(ctx context.Context, queue *connector.Queue) error {
	l, err := s.connect(ctx)
	if err != nil {
		return err
	}
	defer l.close()
	defer context.AfterFunc(ctx, l.hangUp)()
	if s.Spec.Stream != "" {
		return l.explain(s.consume(l, queue))
	}
	return l.explain(s.listen(l, queue))
}

// The most that a subscription holds while the topology is busy. Plain NATS
// cannot be told to wait.
const (
	maxPending      = 65536
	maxPendingBytes = 64 << 20
)

func (s *source) listen(l *link, queue *connector.Queue) error {
	failed := make(chan error, len(s.Spec.Topics))
	for _, subject := range s.Spec.Topics {
		subscription, err := l.SubscribeSync(subject)
		if err == nil {
			err = subscription.SetPendingLimits(maxPending, maxPendingBytes)
		}
		if err != nil {
			return fmt.Errorf("cannot subscribe to %s: %w", subject, err)
		}
		go func() { failed <- s.drain(l, subscription, queue) }()
	}
	if err := l.FlushTimeout(s.timeout); err != nil {
		return err
	}
	s.Health.OK("")
	return <-failed
}

func (s *source) drain(l *link, subscription *nats.Subscription, queue *connector.Queue) error {
	for {
		m, err := subscription.NextMsgWithContext(l.alive)
		if errors.Is(err, nats.ErrSlowConsumer) {
			dropped, _ := subscription.Dropped() // which fails only once the link has
			s.Health.Trouble(fmt.Errorf("%d messages on %s came too fast, and are lost; read them from a `stream:`", dropped, subscription.Subject))
			s.Health.OK("")
			continue
		} else if err != nil {
			return err
		}
		if err := queue.Take(l.alive, m.Subject, m.Data, nil); err != nil {
			return err
		}
	}
}
