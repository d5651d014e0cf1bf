package link

// libp2p's WebSocket transport wants a port of its own. This one takes its callers
// from an HTTP handler, so that a tab needs no port but the one that served its page.

import (
	"context"
	"errors"
	"net/http"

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

// A door is a libp2p transport that cannot dial.
type door struct{ porch }

func newDoor(key crypto.PrivKey, resources network.ResourceManager) (*door, error) {
	muxers := []upgrader.StreamMuxer{{ID: yamux.ID, Muxer: yamux.DefaultTransport}}
	security, err := noise.New(noise.ID, key, muxers)
	if err != nil {
		return nil, err
	}
	d := &door{newPorch(doorAddr)}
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
	d.admit(caller{stream, remote.Encapsulate(doorAddr[2:])})
}

func (d *door) Listen(ma.Multiaddr) (transport.Listener, error) { return d.listen(d), nil }

func (*door) Dial(context.Context, ma.Multiaddr, peer.ID) (transport.CapableConn, error) {
	return nil, errors.ErrUnsupported
}

func (*door) CanDial(ma.Multiaddr) bool { return false }
func (*door) Protocols() []int          { return []int{ma.P_WS} }
func (*door) Proxy() bool               { return false }

// A caller is a WebSocket as a stream of bytes.
type caller struct {
	*websocket.Conn
	remote ma.Multiaddr
}

func (c caller) Close() error                  { return c.Conn.Conn.Close() }
func (c caller) LocalMultiaddr() ma.Multiaddr  { return doorAddr }
func (c caller) RemoteMultiaddr() ma.Multiaddr { return c.remote }
