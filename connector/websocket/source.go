package websocket

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/gorilla/websocket"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

type source struct {
	*server
	env connector.Env
}

// NewSource returns a source of what a server sends while it is connected. The protocol has no acknowledgements.
func NewSource(env connector.Env) (connector.Receiver, error) {
	s, err := newServer(env.Spec)
	return &source{s, env}, err
}

func (s *source) Receive(ctx context.Context, queue *connector.Queue) error {
	l, err := s.dial(ctx)
	if err != nil {
		return err
	}
	defer l.hangUp()
	defer context.AfterFunc(ctx, l.hangUp)()
	if first := template.Value(s.env.Spec.Body); len(first) > 0 {
		if err := l.WriteMessage(websocket.TextMessage, []byte(first.Text())); err != nil {
			return l.fail(err)
		}
	}
	s.env.Health.OK("connected to " + l.host)

	// Silence counts only while we listen. Under backpressure the answers to our pings lie unread.
	listen := func(string) error { return l.SetReadDeadline(time.Now().Add(pingEvery + s.timeout)) }
	l.SetPongHandler(listen)
	for {
		_ = listen("") // if that fails, so does the read
		payload, err := l.read()
		if err != nil {
			return l.fail(err)
		}
		var m connector.Message
		if m.Records, err = connector.Reread(s.env.Spec, payload, ""); err != nil {
			m = s.env.Unreadable(fmt.Errorf("a message from %s cannot be read: %w", l.host, err), payload)
		}
		if err := queue.Put(ctx, m); err != nil {
			return err
		}
	}
}

// read returns the next message, or as much as shows that it is too large. The library passes over the rest.
func (l *link) read() ([]byte, error) {
	_, message, err := l.NextReader()
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(message, record.MaxSize+1))
}
