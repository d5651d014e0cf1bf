package link

// Two daemons that cannot dial each other link through a host that has a direct
// link to both. Hosts say whom they reach, so nobody asks around for a dead peer.

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

const (
	circuitProtocol = "/wlsp2p/circuit/1.0.0" // to the carrier: a wire.Circuit, and then the connection
	tunnelProtocol  = "/wlsp2p/tunnel/1.0.0"  // from the carrier: the connection

	maxCircuitRequest = 128                          // bytes
	maxCircuits       = transport.MaxPeerStreams / 2 // over one link, whose own streams need the rest
	maxReach          = 10_000                       // daemons that one carrier may offer
)

// circuits are links through a third daemon. This daemon may be either end of one, or its carrier.
type circuits struct {
	*Config
	table *Table
	reach atomic.Pointer[reach] // the daemons that we carry links to
}

// A reach is the set of daemons that a carrier has direct links to.
type reach map[peer.ID]bool

// direct reports whether l is a direct link to a daemon, and so can carry other links.
func (l *Link) direct() bool { return l != nil && !l.Tab && l.via == "" }

// listReach replaces the set of daemons that we carry links to, if it has changed.
func (c *circuits) listReach() {
	now := reach{}
	for _, l := range c.table.Links() {
		if _, err := c.Roster.Member(l.Peer); err == nil && l.direct() {
			now[l.Peer] = true
		}
	}
	if c.Identity.Role >= wire.Role_ROLE_HOST && !maps.Equal(now, *c.reach.Load()) {
		c.reach.Store(&now)
	}
}

// tellReach adds what the daemon at the end of l has not been told of our reach.
func (c *circuits) tellReach(l *Link, news *wire.Roster) {
	if now := c.reach.Load(); now != l.toldReach && l.direct() {
		news.Reached, news.Lost = now.without(*l.toldReach), l.toldReach.without(*now)
		l.toldReach = now
	}
}

func (r reach) without(others reach) (ids [][]byte) {
	for id := range r {
		if !others[id] {
			ids = append(ids, []byte(id))
		}
	}
	return ids
}

func (c *circuits) hearReach(l *Link, news *wire.Roster) {
	if len(news.Reached)+len(news.Lost) == 0 || l.Role < wire.Role_ROLE_HOST || !l.direct() {
		return
	}
	c.table.mu.Lock()
	defer c.table.mu.Unlock()
	for _, id := range news.Lost {
		delete(l.reach, peer.ID(id))
	}
	for _, id := range news.Reached {
		if len(id) < maxCircuitRequest && len(l.reach) < maxReach {
			l.reach[peer.ID(id)] = true
		}
	}
}

// carriersTo returns the daemons that offer to carry a link to another, the nearest first.
func (c *circuits) carriersTo(id peer.ID) (carriers []peer.ID) {
	links, delays := c.table.Links(), map[peer.ID]time.Duration{}
	c.table.mu.RLock()
	links = slices.DeleteFunc(links, func(l *Link) bool { return !l.reach[id] })
	c.table.mu.RUnlock()
	for _, l := range links {
		l.measure.mu.Lock()
		figures, _ := l.measure.Figures()
		l.measure.mu.Unlock()
		carriers, delays[l.Peer] = append(carriers, l.Peer), figures.Delay
	}
	slices.SortFunc(carriers, func(a, b peer.ID) int { return cmp.Or(cmp.Compare(delays[a], delays[b]), cmp.Compare(a, b)) })
	return carriers
}

// askToCarry opens a connection through a carrier. ctx bounds only the opening.
func (c *circuits) askToCarry(ctx context.Context, carrier, to peer.ID) (manet.Conn, error) {
	l := c.table.Link(carrier)
	if !l.direct() {
		return nil, errors.New("the link to its carrier has ended")
	}
	lasting, end := context.WithCancel(l.ctx)
	defer context.AfterFunc(ctx, end)()
	s, err := transport.NewStream(lasting, l.stream.Conn(), circuitProtocol)
	if err == nil {
		err = frame.Write(s, &wire.Circuit{To: []byte(to)})
	}
	if err != nil {
		end()
		return nil, err
	}
	return tunnelled{s, l, end}, nil
}

// carry passes on a connection from the daemon at the end of l, until either side ends it.
func (c *circuits) carry(l *Link, s network.Stream) {
	var request wire.Circuit
	in := bufio.NewReader(l.Reader(s))
	if c.Identity.Role < wire.Role_ROLE_HOST || !l.direct() || frame.Read(in, maxCircuitRequest, &request) != nil {
		return
	}
	next := c.table.Link(peer.ID(request.To))
	if !next.direct() || next == l {
		return
	}
	defer l.circuits.Add(-1)
	defer next.circuits.Add(-1)
	if max(l.circuits.Add(1), next.circuits.Add(1)) > maxCircuits {
		log.Debugw("cannot carry more links", "from", l.Peer, "to", next.Peer)
		return
	}
	ctx, end := context.WithCancel(next.ctx)
	defer end()
	onward, err := transport.NewStream(ctx, next.stream.Conn(), tunnelProtocol)
	if err != nil {
		return
	}
	pass := func(to io.Writer, from io.Reader) {
		_, _ = io.Copy(to, from) // the ends notice, and say why
		end()
	}
	go pass(onward, struct{ io.Reader }{in}) // bufio would copy in pieces of its own small size
	go pass(s, next.Reader(onward))
	<-ctx.Done()
}

// takeTunnel takes a connection that the daemon at the end of l carries. Whoever is
// at its far end is a stranger until it shows a credential.
func (c *circuits) takeTunnel(l *Link, s network.Stream) {
	if l.Role < wire.Role_ROLE_HOST || !l.direct() {
		return
	}
	ctx, end := context.WithCancel(l.ctx)
	defer end()
	c.Host.AcceptTunnel(tunnelled{s, l, end})
	<-ctx.Done()
}

// A tunnelled connection is a stream of the link to its carrier.
type tunnelled struct {
	network.Stream
	carrier *Link
	end     context.CancelFunc // has the stream reset
}

func (t tunnelled) Read(p []byte) (int, error) { return t.carrier.Reader(t.Stream).Read(p) }

func (t tunnelled) Close() error {
	t.end()
	return nil
}

func (tunnelled) LocalAddr() net.Addr             { return &net.TCPAddr{} }
func (tunnelled) RemoteAddr() net.Addr            { return &net.TCPAddr{} }
func (tunnelled) LocalMultiaddr() ma.Multiaddr    { return transport.TunnelAddr }
func (t tunnelled) RemoteMultiaddr() ma.Multiaddr { return transport.AddrVia(t.carrier.Peer) }
