package link

import (
	"net"
	"sync"

	"github.com/libp2p/go-libp2p/core/transport"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// A porch is the listener of a transport that has no port, and is handed its callers.
type porch struct {
	addr     ma.Multiaddr
	upgrader transport.Upgrader
	callers  chan manet.Conn
	closed   chan struct{}
	close    func()
}

func newPorch(addr ma.Multiaddr) porch {
	closed := make(chan struct{})
	return porch{addr: addr, callers: make(chan manet.Conn), closed: closed, close: sync.OnceFunc(func() { close(closed) })}
}

func (p *porch) listen(t transport.Transport) transport.Listener {
	return p.upgrader.UpgradeGatedMaListener(t, p.upgrader.GateMaListener(p))
}

func (p *porch) admit(conn manet.Conn) {
	select {
	case p.callers <- conn:
	case <-p.closed:
		conn.Close()
	}
}

func (p *porch) Accept() (manet.Conn, error) {
	select {
	case conn := <-p.callers:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *porch) Close() error {
	p.close()
	return nil
}

func (*porch) Addr() net.Addr            { return &net.TCPAddr{} }
func (p *porch) Multiaddr() ma.Multiaddr { return p.addr }
