package transport

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	libp2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
)

// undatedTLS is libp2p's TLS, with a certificate that is valid at any date. libp2p's own is valid from
// an hour ago, which a peer that boots in the past refuses. The dates protect nothing: a certificate
// is made anew at each start, and only proves a key, whose membership is checked afterwards.
type undatedTLS struct {
	identity *libp2ptls.Identity
	self     peer.ID
	muxers   []string
}

// newUndatedTLS is for libp2p.Security, which passes the id first.
func newUndatedTLS(_ protocol.ID, key crypto.PrivKey, muxers []upgrader.StreamMuxer) (t *undatedTLS, err error) {
	t = new(undatedTLS)
	for _, m := range muxers {
		t.muxers = append(t.muxers, string(m.ID))
	}
	if t.self, err = peer.IDFromPrivateKey(key); err != nil {
		return nil, err
	}
	t.identity, err = libp2ptls.NewIdentity(key, libp2ptls.WithCertTemplate(&x509.Certificate{
		Subject:   pkix.Name{SerialNumber: "1"}, // it must not be empty
		NotBefore: time.Date(1950, 1, 1, 0, 0, 0, 0, time.UTC),
		NotAfter:  time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC), // RFC 5280's "no expiry"
	}))
	return t, err
}

func (*undatedTLS) ID() protocol.ID { return libp2ptls.ID }

func (t *undatedTLS) SecureInbound(ctx context.Context, plain net.Conn, remote peer.ID) (sec.SecureConn, error) {
	return t.secure(ctx, tls.Server, plain, remote)
}

func (t *undatedTLS) SecureOutbound(ctx context.Context, plain net.Conn, remote peer.ID) (sec.SecureConn, error) {
	return t.secure(ctx, tls.Client, plain, remote)
}

// secure shakes hands with a peer, or with any if remote is empty. libp2p's configuration does the checking.
func (t *undatedTLS) secure(ctx context.Context, side func(net.Conn, *tls.Config) *tls.Conn, plain net.Conn, remote peer.ID) (sec.SecureConn, error) {
	config, proven := t.identity.ConfigForPeer(remote)
	config.NextProtos = slices.Concat(t.muxers, config.NextProtos) // which saves a round trip
	c := &secured{Conn: side(plain, config), self: t.self}
	err := c.HandshakeContext(ctx)
	if err == nil {
		err = c.identify(proven)
	}
	if err != nil {
		plain.Close()
		return nil, err
	}
	if agreed := c.ConnectionState().NegotiatedProtocol; slices.Contains(t.muxers, agreed) {
		c.state = network.ConnectionState{StreamMultiplexer: protocol.ID(agreed), UsedEarlyMuxerNegotiation: true}
	}
	return c, nil
}

type secured struct {
	*tls.Conn
	self, remote peer.ID
	key          crypto.PubKey // the remote peer's
	state        network.ConnectionState
}

func (c *secured) identify(proven <-chan crypto.PubKey) (err error) {
	if len(proven) == 0 {
		return errors.New("the peer has proven no key")
	}
	c.key = <-proven
	c.remote, err = peer.IDFromPublicKey(c.key)
	return err
}

func (c *secured) LocalPeer() peer.ID                 { return c.self }
func (c *secured) RemotePeer() peer.ID                { return c.remote }
func (c *secured) RemotePublicKey() crypto.PubKey     { return c.key }
func (c *secured) ConnState() network.ConnectionState { return c.state }
