package link

// libp2p's WebSocket transport wants a port of its own. This one takes its callers
// from an HTTP handler, so that a tab needs no port but the one that served its page.

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"

	gorilla "github.com/gorilla/websocket"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/core/transport"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	"github.com/libp2p/go-libp2p/p2p/security/noise"
	"github.com/libp2p/go-libp2p/p2p/transport/websocket"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// doorAddr is what the door listens on, in name only.
var doorAddr = ma.StringCast("/ip4/127.0.0.1/tcp/0/ws")

// A door is a libp2p transport that cannot dial, and its only listener.
type door struct {
	upgrader transport.Upgrader
	callers  chan manet.Conn
	closed   chan struct{}
	close    func()
}

func newDoor(key crypto.PrivKey, resources network.ResourceManager) (*door, error) {
	muxers := []upgrader.StreamMuxer{{ID: yamux.ID, Muxer: yamux.DefaultTransport}}
	security, err := noise.New(noise.ID, key, muxers)
	if err != nil {
		return nil, err
	}
	d := &door{callers: make(chan manet.Conn), closed: make(chan struct{})}
	d.close = sync.OnceFunc(func() { close(d.closed) })
	d.upgrader, err = upgrader.New([]sec.SecureTransport{security}, muxers, nil, resources, nil)
	return d, err
}

func (d *door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Any daemon's page may call, and a caller is a stranger until it shows an invite.
	anyOrigin := gorilla.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	conn, err := anyOrigin.Upgrade(w, r, nil)
	if err != nil {
		return // it has answered
	}
	remote, err := manet.FromNetAddr(conn.RemoteAddr())
	if err != nil {
		conn.Close()
		return
	}
	stream := &websocket.Conn{Conn: conn, DefaultMessageType: gorilla.BinaryMessage}
	select {
	case d.callers <- caller{stream, remote.Encapsulate(doorAddr[2:])}:
	case <-d.closed:
		conn.Close()
	}
}

func (d *door) Listen(ma.Multiaddr) (transport.Listener, error) {
	return d.upgrader.UpgradeGatedMaListener(d, d.upgrader.GateMaListener(d)), nil
}

func (d *door) Accept() (manet.Conn, error) {
	select {
	case conn := <-d.callers:
		return conn, nil
	case <-d.closed:
		return nil, net.ErrClosed
	}
}

func (d *door) Close() error {
	d.close()
	return nil
}

func (*door) Dial(context.Context, ma.Multiaddr, peer.ID) (transport.CapableConn, error) {
	return nil, errors.ErrUnsupported
}

func (*door) CanDial(ma.Multiaddr) bool { return false }
func (*door) Protocols() []int          { return []int{ma.P_WS} }
func (*door) Proxy() bool               { return false }
func (*door) Addr() net.Addr            { return &net.TCPAddr{} }
func (*door) Multiaddr() ma.Multiaddr   { return doorAddr }

// A caller is a WebSocket as a stream of bytes.
type caller struct {
	*websocket.Conn
	remote ma.Multiaddr
}

func (c caller) Close() error                  { return c.Conn.Conn.Close() }
func (c caller) LocalMultiaddr() ma.Multiaddr  { return doorAddr }
func (c caller) RemoteMultiaddr() ma.Multiaddr { return c.remote }
