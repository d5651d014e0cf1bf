// Package mqtt reads from and writes to a broker. It prefers MQTT 5 to 3.1.1, since only that
// lets a client choose how many messages may await its acknowledgement, and a
// source acknowledges none before it is committed.
package mqtt

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	"golang.org/x/net/websocket"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const (
	keepAlive      = 15 * time.Second
	defaultTimeout = 30 * time.Second
)

var ports = map[string]string{"mqtt": "1883", "tcp": "1883", "ws": "80", "mqtts": "8883", "ssl": "8883", "tls": "8883", "wss": "443"}

// A broker is how to reach one.
type broker struct {
	url                *url.URL // without its user
	addr               string
	username, password string
	tls                *tls.Config // nil for none
	timeout            time.Duration
	has5               bool // it has accepted MQTT 5 before
}

func newBroker(spec *topology.Connector) (*broker, error) {
	u, err := connector.ParseURL(spec.URL, slices.Sorted(maps.Keys(ports))...)
	if err != nil {
		return nil, err
	}
	password, _ := u.User.Password()
	b := &broker{
		url: u, addr: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), ports[u.Scheme])),
		username: cmp.Or(spec.Username, u.User.Username()), password: cmp.Or(spec.Password, password),
		timeout: cmp.Or(spec.Timeout, defaultTimeout),
	}
	u.User = nil
	if !slices.Contains([]string{"mqtt", "tcp", "ws"}, u.Scheme) {
		b.tls, err = connector.TLS(spec.TLS)
	} else if spec.TLS != (topology.TLS{}) {
		err = errors.New("`tls:` needs a URL that starts with mqtts:// or wss://")
	}
	return b, err
}

// connect returns a link on which the broker has accepted hello. A broker of MQTT 3.1.1 may refuse
// the later version, hang up or say nothing, so all of those lead to a try with the earlier.
// But a broker that has spoken MQTT 5, and now hangs up, is more likely to be restarting.
func (b *broker) connect(ctx context.Context, hello func(*link) (*paho.Connack, error)) (l *link, answer *paho.Connack, err error) {
	var first error
	for _, v311 := range []bool{false, true} {
		conn, err := b.dial(ctx)
		if err != nil {
			return nil, nil, err
		}
		l = newLink(b, conn, v311)
		if answer, err = hello(l); err == nil {
			b.has5 = !v311
			return l, answer, nil
		}
		l.end(err)
		if first = cmp.Or(first, err); answer == nil && b.has5 || answer != nil && answer.ReasonCode != packets.ConnackUnsupportedProtocolVersion {
			return nil, nil, err
		}
	}
	return nil, nil, first
}

func (b *broker) dial(ctx context.Context) (conn net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	switch {
	case strings.HasPrefix(b.url.Scheme, "ws"):
		conn, err = b.dialWebSocket(ctx)
	case b.tls != nil:
		conn, err = (&tls.Dialer{Config: b.tls}).DialContext(ctx, "tcp", b.addr)
	default:
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", b.addr)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach the broker at %s: %w", b.addr, err)
	}
	return conn, nil
}

func (b *broker) dialWebSocket(ctx context.Context) (net.Conn, error) {
	conn, err := (&websocket.Config{
		Location: b.url, Origin: &url.URL{Scheme: "http", Host: b.url.Host},
		Protocol: []string{"mqtt"}, Version: websocket.ProtocolVersionHybi13, TlsConfig: b.tls,
	}).DialContext(ctx)
	if failure, ok := errors.AsType[*websocket.DialError](err); ok { // which would repeat the URL
		return nil, failure.Err
	} else if err != nil {
		return nil, err
	}
	conn.PayloadType = websocket.BinaryFrame
	return conn, nil
}

// hello starts the link's client. It returns the broker's answer even if that is a refusal.
func (l *link) hello(ctx context.Context, config paho.ClientConfig, connect paho.Connect) (*paho.Connack, error) {
	b := l.broker
	config.Conn, config.PingHandler = l, pinger{paho.NewDefaultPinger()}
	config.PacketTimeout = 365 * 24 * time.Hour // an answer may wait behind any number of messages
	config.OnClientError = l.fail
	config.OnServerDisconnect = func(d *paho.Disconnect) { l.fail(errors.New(reasonName(d.Packet().Reason(), d.ReasonCode))) }
	connect.KeepAlive = uint16(keepAlive.Seconds())
	connect.Username, connect.UsernameFlag = b.username, b.username != ""
	connect.Password, connect.PasswordFlag = []byte(b.password), b.password != ""

	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	client := paho.NewClient(config)
	answer, err := client.Connect(ctx, &connect)
	switch {
	case err == nil && answer.ReasonCode != packets.ConnackSuccess: // a return code of MQTT 3.1.1, which paho takes for a success
		_ = client.Disconnect(&paho.Disconnect{})
		return &paho.Connack{ReasonCode: packets.ConnackUnsupportedProtocolVersion}, fmt.Errorf("the broker at %s refuses MQTT 5", b.addr)
	case err == nil:
		l.client = client
		return answer, nil
	case answer != nil:
		reason := (&packets.Connack{ReasonCode: answer.ReasonCode}).Reason()
		return answer, fmt.Errorf("the broker at %s refuses the connection: %s", b.addr, reasonName(reason, answer.ReasonCode))
	}
	return nil, fmt.Errorf("the broker at %s does not answer: %w; check that it speaks MQTT, and whether it wants TLS or a client certificate", b.addr, err)
}

// reasonName returns the name of a reason, without the paragraph that paho adds.
func reasonName(reason string, code byte) string {
	name, _, _ := strings.Cut(reason, " - ")
	return fmt.Sprintf("%s (0x%02X)", strings.ToLower(name), code)
}

// passes reports whether a reason to refuse is about the broker's state, and so may not
// hold for long. RabbitMQ gives "implementation specific error" for a queue that is full.
func passes(code byte) bool {
	return slices.Contains([]byte{
		packets.PubackUnspecifiedError, packets.PubackImplementationSpecificError,
		packets.PubackPacketIdentifierInUse, packets.PubackQuotaExceeded,
	}, code)
}
