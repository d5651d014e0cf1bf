package admission

import (
	"context"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

// How long a connection has to become a link. A tab may be starting on a slow
// phone, or along with dozens of others.
const (
	admissionTimeout    = 5 * time.Second
	tabAdmissionTimeout = 20 * time.Second
)

// Gates holds back each connection's streams until the connection has become a link, of
// type L, and closes those that take too long. Guard must be called first.
type Gates[L any] struct {
	mu    sync.Mutex
	conns map[network.Conn]*gate[L]

	patience func() time.Duration
}

// A gate is the state of one connection.
type gate[L any] struct {
	link    *L
	greeted bool          // a connection gets one handshake
	decided chan struct{} // closed once it is a link, or gone
	timer   *time.Timer
}

func (g *gate[L]) open(l *L) {
	g.link = l
	g.timer.Stop()
	close(g.decided)
}

// Guard puts a gate on every connection from now on, and closes earlier ones. patience
// says how much more time to give while this daemon is slow itself.
func (gs *Gates[L]) Guard(swarm network.Network, patience func() time.Duration) {
	gs.patience = patience
	swarm.Notify(&network.NotifyBundle{
		ConnectedF: func(_ network.Network, conn network.Conn) { gs.gate(conn) },
		DisconnectedF: func(_ network.Network, conn network.Conn) {
			gs.mu.Lock()
			defer gs.mu.Unlock()
			if g := gs.conns[conn]; g != nil && g.link == nil {
				g.open(nil)
			}
			delete(gs.conns, conn)
		},
	})
	for _, conn := range swarm.Conns() {
		conn.Close()
	}
}

// gate returns conn's gate, or nil if it has closed. Streams can arrive before
// the notice of their connection, so whichever is first makes the gate.
func (gs *Gates[L]) gate(conn network.Conn) *gate[L] {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if gs.conns[conn] == nil && !conn.IsClosed() {
		timeout := admissionTimeout
		if !transport.BetweenDaemons(conn) {
			timeout = tabAdmissionTimeout
		}
		if gs.conns == nil {
			gs.conns = map[network.Conn]*gate[L]{}
		}
		decided := make(chan struct{})
		gs.conns[conn] = &gate[L]{decided: decided, timer: time.AfterFunc(timeout, func() {
			select {
			case <-time.After(gs.patience()):
				conn.Close()
			case <-decided:
			}
		})}
	}
	return gs.conns[conn]
}

// Claim reports whether conn is yet to have its handshake, which the caller then runs.
func (gs *Gates[L]) Claim(conn network.Conn) bool {
	g := gs.gate(conn)
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if g == nil || g.greeted {
		return false
	}
	g.greeted = true
	return true
}

// Open makes conn the connection of l, and lets its streams through. It reports
// false if conn has closed, or is a link already.
func (gs *Gates[L]) Open(conn network.Conn, l *L) bool {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	g := gs.conns[conn]
	if g == nil || g.link != nil {
		return false
	}
	g.open(l)
	return true
}

// Await waits until conn is a link, and returns that. It returns nil if conn closes or ctx ends first.
func (gs *Gates[L]) Await(ctx context.Context, conn network.Conn) *L {
	g := gs.gate(conn)
	if g == nil {
		return nil
	}
	select {
	case <-g.decided:
		return g.link
	case <-ctx.Done():
		return nil
	}
}
