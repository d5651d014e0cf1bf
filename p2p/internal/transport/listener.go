package transport

import (
	"net"
	"sync"

	"github.com/libp2p/go-libp2p/core/transport"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// A handoffListener is a listener without a port: other code hands it its connections.
type handoffListener struct {
	addr     ma.Multiaddr
	upgrader transport.Upgrader
	conns    chan manet.Conn
	closed   chan struct{}
	close    func()
}

func newHandoffListener(addr ma.Multiaddr) handoffListener {
	closed := make(chan struct{})
	return handoffListener{addr: addr, conns: make(chan manet.Conn), closed: closed, close: sync.OnceFunc(func() { close(closed) })}
}

func (l *handoffListener) listen(t transport.Transport) transport.Listener {
	return l.upgrader.UpgradeGatedMaListener(t, l.upgrader.GateMaListener(l))
}

func (l *handoffListener) admit(conn manet.Conn) {
	select {
	case l.conns <- conn:
	case <-l.closed:
		conn.Close()
	}
}

func (l *handoffListener) Accept() (manet.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *handoffListener) Close() error {
	l.close()
	return nil
}

func (*handoffListener) Addr() net.Addr            { return &net.TCPAddr{} }
func (l *handoffListener) Multiaddr() ma.Multiaddr { return l.addr }
