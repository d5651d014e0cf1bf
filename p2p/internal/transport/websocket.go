package transport

// libp2p's WebSocket transport wants a port of its own. This one takes its connections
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

// webSocketAddr is a placeholder address, since libp2p needs one to listen on.
var webSocketAddr = ma.StringCast("/ip4/127.0.0.1/tcp/0/ws")

// A webSocket is a libp2p transport that accepts WebSocket requests, and cannot dial.
type webSocket struct{ handoffListener }

func newWebSocket(key crypto.PrivKey, resources network.ResourceManager) (*webSocket, error) {
	muxers := []upgrader.StreamMuxer{{ID: yamux.ID, Muxer: yamux.DefaultTransport}}
	security, err := noise.New(noise.ID, key, muxers)
	if err != nil {
		return nil, err
	}
	ws := &webSocket{newHandoffListener(webSocketAddr)}
	ws.upgrader, err = upgrader.New([]sec.SecureTransport{security}, muxers, nil, resources, nil)
	return ws, err
}

func (ws *webSocket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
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
	ws.admit(socketConn{stream, remote.Encapsulate(webSocketAddr[2:])})
}

func (ws *webSocket) Listen(ma.Multiaddr) (transport.Listener, error) { return ws.listen(ws), nil }

func (*webSocket) Dial(context.Context, ma.Multiaddr, peer.ID) (transport.CapableConn, error) {
	return nil, errors.ErrUnsupported
}

func (*webSocket) CanDial(ma.Multiaddr) bool { return false }
func (*webSocket) Protocols() []int          { return []int{ma.P_WS} }
func (*webSocket) Proxy() bool               { return false }

// A socketConn is a WebSocket as a stream of bytes.
type socketConn struct {
	*websocket.Conn
	remote ma.Multiaddr
}

func (c socketConn) Close() error                  { return c.Conn.Conn.Close() }
func (c socketConn) LocalMultiaddr() ma.Multiaddr  { return webSocketAddr }
func (c socketConn) RemoteMultiaddr() ma.Multiaddr { return c.remote }
