// Package nats reads from and writes to NATS. With a stream it uses JetStream,
// and loses nothing. Without one, a message reaches only those who are listening.
package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const (
	defaultTimeout = 30 * time.Second
	pingEvery      = 10 * time.Second
)

// A server is how to reach one, or any of a cluster.
type server struct {
	connector.Env
	timeout time.Duration
	options []nats.Option
}

func newServer(env connector.Env) (server, error) {
	spec := env.Spec
	for url := range strings.SplitSeq(spec.URL, ",") {
		if _, err := connector.ParseURL(strings.TrimSpace(url), "nats", "tls", "ws", "wss"); err != nil {
			return server{}, err
		}
	}
	s := server{Env: env, timeout: cmp.Or(spec.Timeout, defaultTimeout)}
	s.options = []nats.Option{
		nats.Name(env.ClientID()), nats.UserInfo(spec.Username, spec.Password), nats.Token(spec.Token),
		nats.NoReconnect(), nats.SkipHostLookup(), nats.Timeout(s.timeout), nats.FlusherTimeout(s.timeout), nats.PingInterval(pingEvery),
	}
	if spec.TLS != (topology.TLS{}) {
		config, err := connector.TLS(spec.TLS)
		if err != nil {
			return server{}, err
		}
		s.options = append(s.options, nats.Secure(config))
	}
	signing, err := credentials(spec)
	s.options = append(s.options, signing...)
	return s, err
}

// A link is one connection to a server.
type link struct {
	*nats.Conn
	js jetstream.JetStream

	alive context.Context // its cause says how the link was lost
	end   context.CancelCauseFunc

	dialErr error
}

func (s server) connect(ctx context.Context) (l *link, err error) {
	l = &link{}
	l.alive, l.end = context.WithCancelCause(context.Background())
	defer l.obey(ctx)()
	l.Conn, err = nats.Connect(s.Spec.URL, append([]nats.Option{
		nats.SetCustomDialer(dialer{l, s.timeout}),
		nats.ClosedHandler(func(c *nats.Conn) {
			l.end(fmt.Errorf("lost the connection to the server: %w", cmp.Or(c.LastError(), nats.ErrConnectionClosed)))
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if !errors.Is(err, nats.ErrSlowConsumer) { // which the subscription reports
				l.end(err)
			}
		}),
	}, s.options...)...)
	if err != nil {
		l.end(err)
		return nil, fmt.Errorf("cannot connect to the server: %w", cmp.Or(l.dialErr, err))
	}
	if l.js, err = jetstream.New(l.Conn, jetstream.WithDefaultTimeout(s.timeout)); err != nil {
		l.close()
	}
	return l, err
}

// obey ends the link with a context, until it is told to stop.
func (l *link) obey(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { l.end(context.Cause(ctx)) })
}

// explain prefers the reason why the link ended to what that caused.
func (l *link) explain(err error) error {
	if err == nil || connector.IsRejected(err) {
		return err
	}
	return cmp.Or(context.Cause(l.alive), err)
}

// hangUp ends the link once the server has what was written, such as the last acknowledgements.
func (l *link) hangUp() {
	flushing, cancel := context.WithTimeout(l.alive, time.Second)
	defer cancel()
	l.obey(flushing)
	_ = l.FlushWithContext(flushing) // what is not acknowledged comes again
}

func (l *link) close() {
	l.end(nats.ErrConnectionClosed)
	l.Close()
}

// A dialer ties a socket to its link, since the client takes no context.
type dialer struct {
	*link
	timeout time.Duration
}

func (d dialer) Dial(network, addr string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: d.timeout}).DialContext(d.alive, network, addr)
	if d.dialErr = err; err == nil {
		context.AfterFunc(d.alive, func() { _ = conn.Close() })
	}
	return conn, err
}

// hasCode reports whether err is JetStream's answer with that code.
func hasCode(err error, code jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && refusal.ErrorCode == code
}

var errNoStream = errors.New("the server has no stream")

func (s server) stream(l *link) (jetstream.Stream, error) {
	stream, err := l.js.Stream(l.alive, s.Spec.Stream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, fmt.Errorf("%w %s; create it, or correct `stream:`", errNoStream, s.Spec.Stream)
	} else if err != nil {
		return nil, fmt.Errorf("cannot find the stream %s: %w; check that the server has JetStream enabled", s.Spec.Stream, err)
	}
	return stream, nil
}
