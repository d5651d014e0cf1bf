package node

// The daemon's web server: the volunteer page and its door for anyone, and the
// rest for those who hold a token.

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	stdlog "log"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/browser"
	"github.com/wlsp2p/wlsp2p/node/api"
)

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// web is where a daemon listens. Any of these may be nil.
type web struct {
	http, https net.Listener
	local       net.Listener // for commands, if http does not listen on loopback
}

func addressOf(l net.Listener) netip.AddrPort { return netip.MustParseAddrPort(l.Addr().String()) }

// listen takes the ports that serve will answer on.
func (n *Node) listen() (err error) {
	c, w, ports := n.config, &n.web, readPorts(n.config.Dir)
	if w.http, err = n.listenAt(c.HTTP, &ports.HTTP); err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	if c.HTTPS != "" {
		certificate := c.Certificate
		if certificate == nil {
			if certificate, err = selfSigned(c.Dir, time.Now()); err != nil {
				return err
			}
		}
		if w.https, err = n.listenAt(c.HTTPS, &ports.HTTPS); err != nil {
			return fmt.Errorf("--https: %w", err)
		}
		// HTTP/2 is not offered: a WebSocket needs a connection of its own.
		w.https = tls.NewListener(w.https, &tls.Config{Certificates: []tls.Certificate{*certificate}})
	}
	if ip := addressOf(w.http).Addr(); !ip.IsLoopback() && !ip.IsUnspecified() {
		if w.local, err = n.listenAt(netip.AddrPortFrom(loopback, 0).String(), &ports.Local); err != nil {
			return fmt.Errorf("listening for commands: %w", err)
		}
	}
	return ports.write(c.Dir)
}

// listenAt listens until the daemon closes. For port 0 it tries the last one
// first, and notes the one that it got.
func (n *Node) listenAt(address string, last *uint16) (l net.Listener, err error) {
	host, anyPort := strings.CutSuffix(address, ":0")
	if anyPort && *last != 0 {
		if l, err = net.Listen("tcp", fmt.Sprintf("%s:%d", host, *last)); err != nil {
			log.Warnf("port %d is taken, so links made before now lead nowhere; `wlsp2p invite --url` makes a new one", *last)
		}
	}
	if l == nil {
		if l, err = net.Listen("tcp", address); err != nil {
			return nil, err
		}
	}
	*last = addressOf(l).Port()
	n.onClose(func() error { l.Close(); return nil }) // which the server has done, if it started
	return l, nil
}

// apiURL is where commands find the daemon.
func (w web) apiURL() string {
	address := addressOf(w.http)
	if w.local != nil {
		address = addressOf(w.local)
	} else if address.Addr().IsUnspecified() {
		address = netip.AddrPortFrom(loopback, address.Port())
	}
	return "http://" + address.String()
}

func (n *Node) serve() error {
	endpoint, err := api.WriteEndpoint(n.config.Dir, n.web.apiURL())
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", browser.Handler(n.site()))
	mux.Handle("/p2p", n.mesh.Door())
	guard := api.Guard{Endpoint: endpoint, PublicURL: n.config.PublicURL}
	guarded := api.Handler(n, guard)
	mux.Handle("/api/", guarded)
	mux.Handle("/console/", guard.Files(browser.Console()))
	mux.Handle("/metrics", guarded)

	ctx, cancel := context.WithCancelCause(context.Background())
	server := &http.Server{
		Handler: mux, BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: 2 * time.Minute, IdleTimeout: time.Minute,
		MaxHeaderBytes: 64 << 10, ErrorLog: stdlog.New(serverLog{}, "", 0),
	}
	for _, l := range []net.Listener{n.web.http, n.web.https, n.web.local} {
		if l != nil {
			go func() { log.Debugw("a web server has stopped", "err", server.Serve(l)) }()
		}
	}
	n.onClose(func() error {
		cancel(errors.New("the daemon is stopping"))
		grace, done := context.WithTimeout(context.Background(), time.Second)
		defer done()
		if server.Shutdown(grace) != nil { // a client has stopped reading
			return server.Close()
		}
		return nil
	})
	return nil
}

// serverLog keeps failed handshakes out of the terminal. Every browser that
// meets a self-signed certificate causes some.
type serverLog struct{}

func (serverLog) Write(line []byte) (int, error) {
	if text := strings.TrimSpace(string(line)); strings.Contains(text, "TLS handshake error") {
		log.Debug(text)
	} else {
		log.Error(text)
	}
	return len(line), nil
}
