package socket

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/socket/syslog"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

const (
	maxPayload     = 65507 // of a datagram
	defaultTimeout = 30 * time.Second
)

// A sink counts a record as written once the system has taken it.
type sink struct {
	connector.Env
	at      address
	tls     *tls.Config
	encoder connector.Encoder

	conn  net.Conn
	ended chan struct{} // closed once the other side has closed a stream
}

func newSink(env connector.Env) (_ connector.Sender, err error) {
	s := &sink{Env: env, encoder: connector.NewEncoder(env.Spec, oneLine)}
	if env.Spec.Format == formatSyslog {
		s.encoder = connector.NewEncoder(env.Spec, template.Text)
	}
	if s.at, err = parseAddress(env.Spec.URL); err != nil {
		return nil, fmt.Errorf("`url:` %w", err)
	}
	s.tls, err = connector.TLS(env.Spec.TLS)
	return s, err
}

// oneLine keeps a field of `body` from ending its message, and beginning another.
func oneLine(before string, value template.Value) (string, error) {
	text, err := template.Text(before, value)
	if strings.ContainsAny(text, "\r\n") {
		return "", errors.New("has a line break, which would begin another message")
	}
	return text, err
}

func (s *sink) Connect(ctx context.Context) error {
	_ = s.Close() // it has failed already
	conn, err := connect(ctx, s.at, s.tls)
	if err != nil {
		return err
	}
	ended := make(chan struct{})
	if s.conn, s.ended = conn, ended; s.at.scheme != "udp" {
		go func() { // a write to a closed connection succeeds once, and is lost
			_, _ = io.Copy(io.Discard, conn)
			close(ended)
		}()
	}
	return nil
}

// Send writes a stream's messages at once. If that fails, they are all sent again.
func (s *sink) Send(ctx context.Context, items []connector.Item) (n int, refusal error) {
	select {
	case <-s.ended:
		return 0, errors.New("the other side has closed the connection")
	default:
	}
	conn := s.conn
	if err := conn.SetWriteDeadline(time.Now().Add(cmp.Or(s.Spec.Timeout, defaultTimeout))); err != nil {
		return 0, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var stream []byte
	for ; n < len(items); n++ {
		message, err := s.frame(items[n].Record)
		if refusal = err; refusal != nil {
			break
		}
		if s.at.scheme != "udp" {
			stream = append(stream, message...)
		} else if _, err := conn.Write(message); err != nil {
			return n, err
		}
	}
	if len(stream) > 0 {
		if _, err := conn.Write(stream); err != nil {
			return 0, err
		}
	}
	return n, refusal
}

// frame returns a record's message with what ends it.
func (s *sink) frame(r record.Record) ([]byte, error) {
	message, err := s.encode(r)
	if err != nil {
		return nil, err
	}
	switch format, stream := s.Spec.Format, s.at.scheme != "udp"; {
	case format == formatSyslog && stream:
		message = fmt.Appendf(nil, "%d %s", len(message), message)
	case format == topology.FormatBinary:
	case stream && s.Spec.Body == nil && bytes.ContainsAny(bytes.TrimRight(message, "\r\n"), "\r\n"):
		return nil, connector.Rejected(errors.New("the text has a line break, which would begin another message; send it as `jsonl` or `syslog`"))
	case (stream || format == topology.FormatJSONL || format == topology.FormatLines) && !bytes.HasSuffix(message, []byte("\n")):
		message = append(message[:len(message):len(message)], '\n')
	}
	if s.at.scheme == "udp" && len(message) > maxPayload {
		return nil, connector.Rejected(fmt.Errorf("the message has %d bytes, and a datagram holds %d; send it by tcp://", len(message), maxPayload))
	}
	return message, nil
}

func (s *sink) encode(r record.Record) ([]byte, error) {
	if s.Spec.Format != formatSyslog {
		return s.encoder.Encode(r)
	}
	value, err := s.encoder.Value(r)
	if err != nil {
		return nil, err
	}
	message, err := syslog.Format(value, time.UnixMilli(r.Time).In(cmp.Or(s.Zone, time.UTC)))
	if err != nil {
		return nil, connector.Rejected(err)
	}
	return message, nil
}

func (s *sink) Close() error {
	conn := s.conn
	if s.conn = nil; conn == nil {
		return nil
	}
	if err := conn.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}
