// Package web is a daemon's web server. It serves the volunteer page, and the endpoint
// by which tabs join, to anyone; and the API, the console and the metrics to those who
// hold a token.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	stdlog "log"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	logging "github.com/ipfs/go-log/v2"

	"github.com/wlsp2p/wlsp2p/browser"
	"github.com/wlsp2p/wlsp2p/node/api"
)

var log = logging.Logger("wlsp2p/node")

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// Config describes a web server.
type Config struct {
	Dir         string           // holds its ports, its tokens and a self-signed certificate
	HTTP, HTTPS string           // as HOST:PORT; port 0 is that of the last run, or else any. HTTPS may be empty
	Certificate *tls.Certificate // nil for a self-signed one
	PublicURL   string           // what links begin with, if not this machine's address
	Version     string
}

// A Server is a daemon's web server.
type Server struct {
	config Config
	http   net.Listener
	https  net.Listener // or nil
	local  net.Listener // for commands, if http does not listen on loopback; or nil

	selfSigned []byte // the certificate, if it has made its own
}

// Listen takes the ports that Serve will answer on.
func Listen(c Config) (*Server, error) {
	s := &Server{config: c}
	if err := s.listen(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close releases the ports.
func (s *Server) Close() {
	for _, l := range s.listeners() {
		l.Close() // which fails if Serve has closed it already
	}
}

func (s *Server) listeners() []net.Listener {
	return slices.DeleteFunc([]net.Listener{s.http, s.https, s.local}, func(l net.Listener) bool { return l == nil })
}

// Address returns where plain HTTP is served.
func (s *Server) Address() netip.AddrPort { return addressOf(s.http) }

func addressOf(l net.Listener) netip.AddrPort { return netip.MustParseAddrPort(l.Addr().String()) }

func (s *Server) listen() (err error) {
	c, ports := s.config, readPorts(s.config.Dir)
	if s.http, err = listenAt(c.HTTP, &ports.HTTP); err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	if c.HTTPS != "" {
		certificate := c.Certificate
		if certificate == nil {
			if certificate, err = selfSigned(c.Dir, time.Now()); err != nil {
				return err
			}
			s.selfSigned = certificate.Certificate[0]
		}
		if s.https, err = listenAt(c.HTTPS, &ports.HTTPS); err != nil {
			return fmt.Errorf("--https: %w", err)
		}
		// HTTP/2 is not offered: a WebSocket needs a connection of its own.
		s.https = tls.NewListener(s.https, &tls.Config{Certificates: []tls.Certificate{*certificate}})
	}
	if ip := addressOf(s.http).Addr(); !ip.IsLoopback() && !ip.IsUnspecified() {
		if s.local, err = listenAt(netip.AddrPortFrom(loopback, 0).String(), &ports.Local); err != nil {
			return fmt.Errorf("listening for commands: %w", err)
		}
	}
	return ports.write(c.Dir)
}

// listenAt listens on an address. For port 0 it tries the last one
// first, and notes the one that it got.
func listenAt(address string, last *uint16) (l net.Listener, err error) {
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
	return l, nil
}

// apiURL is where commands find the daemon.
func (s *Server) apiURL() string {
	address := addressOf(s.http)
	if s.local != nil {
		address = addressOf(s.local)
	} else if address.Addr().IsUnspecified() {
		address = netip.AddrPortFrom(loopback, address.Port())
	}
	return "http://" + address.String()
}

// Serve answers requests until stop is called: those of the API from d, and those of
// tabs that join the mesh from tabs.
func (s *Server) Serve(d api.Daemon, tabs http.Handler) (stop func() error, _ error) {
	endpoint, err := api.WriteEndpoint(s.config.Dir, s.apiURL())
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/", browser.Handler(s.site()))
	mux.Handle("/p2p", tabs)
	guard := api.Guard{Endpoint: endpoint, PublicURL: s.config.PublicURL}
	guarded := api.Handler(d, guard)
	mux.Handle("/api/", guarded)
	mux.Handle("/console/", guard.Files(browser.Console()))
	mux.Handle("/metrics", guarded)

	ctx, cancel := context.WithCancelCause(context.Background())
	server := &http.Server{
		Handler: mux, BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: 2 * time.Minute, IdleTimeout: time.Minute,
		MaxHeaderBytes: 64 << 10, ErrorLog: stdlog.New(serverLog{}, "", 0),
	}
	for _, l := range s.listeners() {
		go func() { log.Debugw("a web server has stopped", "err", server.Serve(l)) }()
	}
	return func() error {
		cancel(errors.New("the daemon is stopping"))
		grace, done := context.WithTimeout(context.Background(), time.Second)
		defer done()
		if server.Shutdown(grace) != nil { // a client has stopped reading
			return server.Close()
		}
		return nil
	}, nil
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
