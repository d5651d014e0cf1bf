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
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
)

const (
	spliceProtocol = "/wlsp2p/splice/1.0.0" // to the carrier: a wire.Circuit, and then the connection
	tunnelProtocol = "/wlsp2p/tunnel/1.0.0" // from the carrier: the connection

	maxSplice  = 128                // bytes
	maxSplices = maxPeerStreams / 2 // over one link, whose own streams need the rest
	maxReach   = 10_000             // daemons that one carrier may offer
)

// A reach is a set of daemons.
type reach map[peer.ID]bool

// direct reports whether l can bear other links.
func (l *Link) direct() bool { return l != nil && !l.Tab && l.via == "" }

// listReach replaces the set of daemons that we carry links to, if it has changed.
func (n *Net) listReach() {
	now := reach{}
	for _, l := range n.Links() {
		if _, err := n.Roster.Member(l.Peer); err == nil && l.direct() {
			now[l.Peer] = true
		}
	}
	if n.Identity.Role >= wire.Role_ROLE_HOST && !maps.Equal(now, *n.reach.Load()) {
		n.reach.Store(&now)
	}
}

// tellReach adds what the daemon at the end of l has not been told of our reach.
func (n *Net) tellReach(l *Link, news *wire.Roster) {
	if now := n.reach.Load(); now != l.toldReach && l.direct() {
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

func (n *Net) hearReach(l *Link, news *wire.Roster) {
	if len(news.Reached)+len(news.Lost) == 0 || l.Role < wire.Role_ROLE_HOST || !l.direct() {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, id := range news.Lost {
		delete(l.reach, peer.ID(id))
	}
	for _, id := range news.Reached {
		if len(id) < maxSplice && len(l.reach) < maxReach {
			l.reach[peer.ID(id)] = true
		}
	}
}

// carriersTo returns the daemons that offer to carry a link to another, the nearest first.
func (n *Net) carriersTo(id peer.ID) (carriers []peer.ID) {
	links, delays := n.Links(), map[peer.ID]time.Duration{}
	n.mu.RLock()
	links = slices.DeleteFunc(links, func(l *Link) bool { return !l.reach[id] })
	n.mu.RUnlock()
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
func (n *Net) askToCarry(ctx context.Context, carrier, to peer.ID) (manet.Conn, error) {
	l := n.Link(carrier)
	if !l.direct() {
		return nil, errors.New("the link to its carrier has ended")
	}
	lasting, end := context.WithCancel(l.ctx)
	defer context.AfterFunc(ctx, end)()
	s, err := newStream(lasting, l.stream.Conn(), spliceProtocol)
	if err == nil {
		err = frame.Write(s, &wire.Circuit{To: []byte(to)})
	}
	if err != nil {
		end()
		return nil, err
	}
	return tunnelled{s, l, end}, nil
}

// splice carries a connection from the daemon at the end of l, until either side ends it.
func (n *Net) splice(l *Link, s network.Stream) {
	var request wire.Circuit
	in := bufio.NewReader(l.Reader(s))
	if n.Identity.Role < wire.Role_ROLE_HOST || !l.direct() || frame.Read(in, maxSplice, &request) != nil {
		return
	}
	next := n.Link(peer.ID(request.To))
	if !next.direct() || next == l {
		return
	}
	defer l.splices.Add(-1)
	defer next.splices.Add(-1)
	if max(l.splices.Add(1), next.splices.Add(1)) > maxSplices {
		log.Debugw("cannot carry more links", "from", l.Peer, "to", next.Peer)
		return
	}
	ctx, end := context.WithCancel(next.ctx)
	defer end()
	onward, err := newStream(ctx, next.stream.Conn(), tunnelProtocol)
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
func (n *Net) takeTunnel(l *Link, s network.Stream) {
	if l.Role < wire.Role_ROLE_HOST || !l.direct() {
		return
	}
	ctx, end := context.WithCancel(l.ctx)
	defer end()
	n.Host.tunnel.admit(tunnelled{s, l, end})
	<-ctx.Done()
}
