// Package mqtt reads from and writes to a broker, with MQTT 5. Only that version
// lets a client choose how many messages may await its acknowledgement, and a
// source acknowledges none before it is committed.
package mqtt

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/wlsp2p/wlsp2p/internal/connector"
)

const (
	keepAlive      = 15 * time.Second
	defaultTimeout = 30 * time.Second
)

// A broker is how to reach one.
type broker struct {
	addr               string
	username, password string
	timeout            time.Duration
	dialer             interface {
		DialContext(ctx context.Context, network, addr string) (net.Conn, error)
	}
}

func newBroker(env connector.Env) (*broker, error) {
	spec := env.Spec
	u, err := connector.ParseURL(spec.URL, "mqtt", "mqtts", "tcp", "ssl", "tls")
	if err != nil {
		return nil, err
	}
	password, _ := u.User.Password()
	b := &broker{
		username: cmp.Or(spec.Username, u.User.Username()), password: cmp.Or(spec.Password, password),
		timeout: cmp.Or(spec.Timeout, defaultTimeout), dialer: &net.Dialer{},
	}
	port := "1883"
	if u.Scheme != "mqtt" && u.Scheme != "tcp" {
		config, err := connector.TLS(spec.TLS)
		if err != nil {
			return nil, err
		}
		b.dialer, port = &tls.Dialer{Config: config}, "8883"
	} else if spec.TLS.CA != "" || spec.TLS.Cert != "" {
		return nil, errors.New("`tls:` needs a URL that starts with mqtts://")
	}
	b.addr = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
	return b, nil
}

// dial returns a link that has yet to say hello.
func (b *broker) dial(ctx context.Context) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	conn, err := b.dialer.DialContext(ctx, "tcp", b.addr)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the broker: %w", err)
	}
	return newLink(b, conn), nil
}

// hello starts the link's client.
func (l *link) hello(ctx context.Context, config paho.ClientConfig, connect paho.Connect) (*paho.Connack, error) {
	b := l.broker
	config.Conn, config.PingHandler = l, pinger{paho.NewDefaultPinger()}
	config.PacketTimeout = 365 * 24 * time.Hour // an answer may wait behind any number of messages
	config.OnClientError = l.fail
	config.OnServerDisconnect = func(d *paho.Disconnect) { l.fail(errors.New(brief(d.Packet().Reason(), d.ReasonCode))) }
	connect.KeepAlive = uint16(keepAlive.Seconds())
	connect.Username, connect.UsernameFlag = b.username, b.username != ""
	connect.Password, connect.PasswordFlag = []byte(b.password), b.password != ""

	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	client := paho.NewClient(config)
	answer, err := client.Connect(ctx, &connect)
	switch {
	case err == nil:
		l.client = client
		return answer, nil
	case answer != nil:
		reason := (&packets.Connack{ReasonCode: answer.ReasonCode}).Reason()
		return nil, fmt.Errorf("the broker at %s refuses the connection: %s", b.addr, brief(reason, answer.ReasonCode))
	}
	return nil, fmt.Errorf("the broker at %s does not answer: %w; check that it speaks MQTT 5, and whether it wants TLS or a client certificate", b.addr, err)
}

// brief returns the name of a reason, without the paragraph that paho adds.
func brief(reason string, code byte) string {
	name, _, _ := strings.Cut(reason, " - ")
	return fmt.Sprintf("%s (0x%02X)", strings.ToLower(name), code)
}
