package socket

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"sync"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/socket/syslog"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

const (
	maxConnections = 1024
	maxDatagram    = 64 << 10
	receiveBuffer  = 4 << 20 // that the system is asked for, so that a burst of datagrams waits there
	connectWithin  = 30 * time.Second
)

type source struct {
	connector.Env
	at    address
	tls   *tls.Config
	start *regexp.Regexp // of `multiline`, or nil
}

func newSource(env connector.Env) (_ connector.Receiver, err error) {
	s := &source{Env: env}
	if s.at, err = parseAddress(cmp.Or(env.Spec.Listen, env.Spec.URL)); err != nil {
		return nil, fmt.Errorf("its address %w", err)
	}
	if env.Spec.Multiline != "" {
		if s.start, err = regexp.Compile(env.Spec.Multiline); err != nil {
			return nil, err
		}
	}
	s.tls, err = connector.TLS(env.Spec.TLS)
	return s, err
}

func (s *source) Receive(ctx context.Context, queue *connector.Queue) error {
	switch {
	case s.Spec.Listen == "":
		return s.dial(ctx, queue)
	case s.at.scheme == "udp":
		return s.listenUDP(ctx, queue)
	}
	return s.listenTCP(ctx, queue)
}

func connect(ctx context.Context, at address, config *tls.Config) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: connectWithin}
	if at.scheme == "tls" {
		return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, "tcp", at.host)
	}
	return dialer.DialContext(ctx, at.scheme, at.host)
}

func (s *source) dial(ctx context.Context, queue *connector.Queue) error {
	if s.at.scheme == "udp" {
		return connector.Fatal(errors.New("UDP has no connection to read from; write `listen:` in place of `url:`"))
	}
	conn, err := connect(ctx, s.at, s.tls)
	if err != nil {
		return err
	}
	s.Health.OK("")
	return cmp.Or(s.readStream(ctx, queue, conn), errors.New("the other side has closed the connection"))
}

// closing closes c when ctx ends, or when the function that it returns is called.
func closing(ctx context.Context, c io.Closer) func() {
	stop := context.AfterFunc(ctx, func() { _ = c.Close() })
	return func() {
		stop()
		_ = c.Close() // nothing was written
	}
}

func (s *source) listenUDP(ctx context.Context, queue *connector.Queue) error {
	conn, err := new(net.ListenConfig).ListenPacket(ctx, "udp", s.at.host)
	if err != nil {
		return err
	}
	defer closing(ctx, conn)()
	_ = conn.(*net.UDPConn).SetReadBuffer(receiveBuffer) // or it keeps its own
	s.Health.OK("listening on udp://" + conn.LocalAddr().String())
	for datagram := make([]byte, maxDatagram); ; {
		n, from, err := conn.ReadFrom(datagram)
		if err == nil {
			err = s.take(ctx, queue, senderOf(from), datagram[:n])
		}
		if err != nil {
			return err
		}
	}
}

func (s *source) listenTCP(ctx context.Context, queue *connector.Queue) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.at.host)
	if err != nil {
		return err
	}
	if s.at.scheme == "tls" {
		config := s.tls.Clone()
		if config.ClientCAs = config.RootCAs; config.ClientCAs != nil {
			config.ClientAuth = tls.RequireAndVerifyClientCert
		}
		listener = tls.NewListener(listener, config)
	}
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer closing(ctx, listener)()
	s.Health.OK(fmt.Sprintf("listening on %s://%s", s.at.scheme, listener.Addr()))

	var crowded sync.Once
	for slots := make(chan struct{}, maxConnections); ; {
		if len(slots) == maxConnections {
			crowded.Do(func() { s.Health.Notice("it has the limit of %d connections, so new ones wait", maxConnections) })
		}
		slots <- struct{}{} // every reader ends with ctx
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		readers.Go(func() {
			_ = s.readStream(ctx, queue, conn) // one sender's trouble is not the source's
			<-slots
		})
	}
}

// A sender is where a message came from.
type sender struct{ address, host, meta string }

func senderOf(addr net.Addr) sender {
	host, _, _ := net.SplitHostPort(addr.String()) // which has a port
	return sender{addr.String(), host, connector.Meta("sender", host)}
}

// take waits until the queue has room for a message.
func (s *source) take(ctx context.Context, queue *connector.Queue, from sender, payload []byte) error {
	var m connector.Message
	if s.Spec.Format != formatSyslog {
		m = s.Parse(from.address, payload, nil)
	} else if now := time.Now().In(cmp.Or(s.Zone, time.UTC)); !isBlank(payload) {
		m.Records = []record.Record{{Data: syslog.Parse(payload, from.host, now), Time: now.UnixMilli()}}
	} else {
		return nil
	}
	for i := range m.Records {
		m.Records[i].Meta = from.meta
	}
	return queue.Put(ctx, m)
}
