package link

import (
	"context"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/protocol"
)

// How long a connection has to become a link. A tab may be starting on a slow
// phone, or along with dozens of others.
const (
	admissionTimeout    = 5 * time.Second
	tabAdmissionTimeout = 20 * time.Second
)

// A gate holds back a connection's streams until it is a link. The Net's lock
// guards it.
type gate struct {
	link    *Link
	greeted bool          // a connection gets one handshake
	decided chan struct{} // closed once it is a link, or gone
	timer   *time.Timer
}

func (g *gate) open(l *Link) {
	g.link = l
	g.timer.Stop()
	close(g.decided)
}

// guard puts a gate on every connection from now on, and closes earlier ones.
func (n *Net) guard() {
	n.Host.Network().Notify(&network.NotifyBundle{
		ConnectedF: func(_ network.Network, conn network.Conn) { n.gate(conn) },
		DisconnectedF: func(_ network.Network, conn network.Conn) {
			n.mu.Lock()
			defer n.mu.Unlock()
			if g := n.conns[conn]; g != nil && g.link == nil {
				g.open(nil)
			}
			delete(n.conns, conn)
		},
	})
	for _, conn := range n.Host.Network().Conns() {
		conn.Close()
	}
}

// gate returns conn's gate, or nil if it has closed. Streams can arrive before
// the notice of their connection, so whichever is first makes the gate.
func (n *Net) gate(conn network.Conn) *gate {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.conns[conn] == nil && !conn.IsClosed() {
		timeout := admissionTimeout
		if !betweenDaemons(conn) {
			timeout = tabAdmissionTimeout
		}
		n.conns[conn] = &gate{
			decided: make(chan struct{}),
			timer:   time.AfterFunc(timeout, func() { conn.Close() }),
		}
	}
	return n.conns[conn]
}

// claim reports whether conn is yet to have its handshake, which the caller then runs.
func (n *Net) claim(conn network.Conn) bool {
	g := n.gate(conn)
	n.mu.Lock()
	defer n.mu.Unlock()
	if g == nil || g.greeted {
		return false
	}
	g.greeted = true
	return true
}

// awaitSuccessor gives a handshake with the peer of a carried link a moment to end. The
// other side may have moved to a direct link first, and the peer must not seem away meanwhile.
func (n *Net) awaitSuccessor(l *Link) {
	ctx, cancel := context.WithTimeout(n.ctx, farewellTimeout)
	defer cancel()
	for _, conn := range n.Host.Network().ConnsToPeer(l.Peer) {
		if g := n.gate(conn); g != nil && carrierOf(conn.RemoteMultiaddr()) == "" {
			select {
			case <-g.decided:
			case <-ctx.Done():
			}
		}
	}
}

// Handle serves a protocol to members only. The stream is reset when its link
// ends or serve returns.
func (n *Net) Handle(id protocol.ID, serve func(*Link, network.Stream)) {
	n.Host.SetStreamHandler(id, func(s network.Stream) {
		reset := func() { _ = s.Reset() }
		defer reset()
		g := n.gate(s.Conn())
		if g == nil {
			return
		}
		// The peer may finish the handshake, and open streams, a moment before we do.
		<-g.decided
		if l := g.link; l != nil && l.ctx.Err() == nil {
			defer context.AfterFunc(l.ctx, reset)()
			serve(l, s)
		}
	})
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
