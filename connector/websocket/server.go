// Package websocket reads from and writes to a WebSocket server, as its client.
package websocket

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/gorilla/websocket"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/internal/web"
)

const (
	pingEvery = 15 * time.Second

	// redialAfter keeps a server that hangs up at once from being called so often that it bans us.
	redialAfter = time.Second
)

// A server is how to reach one. Errors name only its host, since the rest of a URL is often a secret.
type server struct {
	url     *url.URL // without its user
	header  http.Header
	dialer  websocket.Dialer
	timeout time.Duration
	dialled time.Time
}

func newServer(spec *connector.Settings) (*server, error) {
	u, err := connector.ParseURL(spec.URL, "ws", "wss")
	if err != nil {
		return nil, err
	}
	s := &server{url: u, header: http.Header{}, timeout: cmp.Or(spec.Timeout, web.DefaultTimeout)}
	login := spec.Remote
	if login.Username == "" {
		login.Username = u.User.Username()
		login.Password, _ = u.User.Password()
	}
	u.User = nil
	web.Sign(&http.Request{Header: s.header}, &login, spec.Headers)
	s.dialer = websocket.Dialer{Proxy: http.ProxyFromEnvironment, HandshakeTimeout: s.timeout}
	s.dialer.TLSClientConfig, err = connector.TLS(spec.TLS)
	return s, err
}

// A link is one connection to a server.
type link struct {
	*websocket.Conn
	host string

	alive context.Context // its cause says how the link was lost
	end   context.CancelCauseFunc
}

// dial returns a link that pings its server until it ends.
func (s *server) dial(ctx context.Context) (*link, error) {
	select {
	case <-time.After(time.Until(s.dialled.Add(redialAfter))):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	l := &link{host: s.url.Host}
	l.alive, l.end = context.WithCancelCause(context.Background())
	defer l.obey(ctx)()
	dialer := s.dialer
	dialer.NetDialContext = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		if err == nil { // which ends any read or write, and the handshake too
			context.AfterFunc(l.alive, func() { _ = conn.Close() })
		}
		return conn, err
	}
	conn, response, err := dialer.DialContext(ctx, s.url.String(), s.header) //nolint:bodyclose // the library has read it
	if s.dialled = time.Now(); err != nil {
		if l.end(err); response != nil {
			return nil, fmt.Errorf("%s answers %d %s, and opens no WebSocket", l.host, response.StatusCode, http.StatusText(response.StatusCode))
		}
		return nil, fmt.Errorf("cannot reach %s: %w", l.host, err)
	}
	l.Conn = conn
	go l.keepAlive()
	return l, nil
}

func (l *link) keepAlive() {
	for {
		select {
		case <-l.alive.Done():
			return
		case <-time.After(pingEvery):
			_ = l.WriteControl(websocket.PingMessage, nil, time.Time{}) // a reader learns if the link is lost
		}
	}
}

// obey ends the link with a context, until it is told to stop.
func (l *link) obey(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = l.fail(context.Cause(ctx)) })
}

// fail ends the link, and returns why it has first ended.
func (l *link) fail(err error) error {
	l.end(fmt.Errorf("lost the connection to %s: %w", l.host, err))
	return context.Cause(l.alive)
}

func (l *link) hangUp() {
	_ = l.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseGoingAway, ""), time.Now().Add(time.Second)) // a courtesy
	l.end(net.ErrClosed)
}
