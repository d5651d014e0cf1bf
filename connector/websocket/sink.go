package websocket

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/gorilla/websocket"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

type sink struct {
	*server
	encoder connector.Encoder
	kind    int // of its messages

	link  *link
	pings int
	pongs chan string // of the link; it has the latest
}

// NewSink returns a sink that sends a message for each record. A server answers a ping only
// once it has read all before it, so that answer confirms them.
func NewSink(env connector.Env) (connector.Sender, error) {
	server, err := newServer(env.Spec)
	s := &sink{server: server, encoder: connector.NewEncoder(env.Spec, template.Text), kind: websocket.TextMessage}
	if env.Spec.Format == topology.FormatBinary {
		s.kind = websocket.BinaryMessage
	}
	return s, err
}

func (s *sink) Connect(ctx context.Context) error {
	_ = s.Close() // which cannot fail
	l, err := s.dial(ctx)
	if err != nil {
		return err
	}
	pongs := make(chan string, 1)
	l.SetPongHandler(func(text string) error {
		if text != "" { // and so not for keepAlive
			select {
			case <-pongs:
			default:
			}
			pongs <- text
		}
		return nil
	})
	go func() { // which answers the server's pings, and passes over its messages
		for {
			if _, _, err := l.NextReader(); err != nil {
				_ = l.fail(err) // the next Send says so
				return
			}
		}
	}()
	s.link, s.pongs = l, pongs
	return nil
}

func (s *sink) Send(ctx context.Context, items []connector.Item) (sent int, refusal error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("it has confirmed nothing for %v", s.timeout))
	defer cancel()
	l := s.link
	defer l.obey(ctx)()
	for _, item := range items[:min(len(items), window)] {
		var message []byte
		if message, refusal = s.encoder.Encode(item.Record); refusal != nil {
			break
		}
		if err := l.WriteMessage(s.kind, message); err != nil {
			return 0, l.fail(err)
		}
		sent++
	}
	if err := s.flush(); err != nil {
		return 0, err
	}
	return sent, refusal
}

// window is how many messages one ping confirms. A server must read them within the timeout.
const window = 100

// flush returns once the server has read all that was written.
func (s *sink) flush() error {
	s.pings++
	ping := strconv.Itoa(s.pings)
	if err := s.link.WriteControl(websocket.PingMessage, []byte(ping), time.Time{}); err != nil {
		return s.link.fail(err)
	}
	for {
		select {
		case pong := <-s.pongs:
			if pong == ping {
				return nil
			}
		case <-s.link.alive.Done():
			if len(s.pongs) == 0 {
				return context.Cause(s.link.alive)
			}
		}
	}
}

func (s *sink) Close() error {
	if s.link != nil {
		s.link.hangUp()
		s.link = nil
	}
	return nil
}
