package link

// Two daemons that cannot dial each other link through a host that has a direct link to both, by
// libp2p's circuit relay. libp2p's hole punching then tries for a direct connection.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	"github.com/libp2p/go-libp2p/p2p/protocol/holepunch"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/liveness"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

const (
	maxOwnRelays = 2
	maxCircuits  = transport.MaxPeerStreams / 2 // to or from one daemon, whose link's own streams need the rest

	// A reservation ends with its link. It must not end sooner, even if a clock is set.
	reservationTTL = 100 * 365 * 24 * time.Hour
)

// relays are this daemon's part in relayed links. It may be either end of one, or its relay.
type relays struct {
	*Config
	table    *Table
	linked   linkedHost
	puncher  *holepunch.Service
	services []io.Closer
}

// start offers libp2p's protocols to members. open makes a link of a connection that hole punching has made.
func (r *relays) start(open func(network.Conn, bool) error) (err error) {
	r.linked = linkedHost{Host: r.Host, table: r.table, open: open}
	if err := client.AddTransport(r.linked, r.Host.Upgrader); err != nil {
		return fmt.Errorf("starting the relay client: %w", err)
	}
	if r.puncher, err = holepunch.NewService(r.linked, linkedIdentity{table: r.table}, r.punchable); err != nil {
		return fmt.Errorf("starting hole punching: %w", err)
	}
	if r.services = append(r.services, r.puncher); r.Identity.Role < wire.Role_ROLE_HOST {
		return nil
	}
	service, err := relay.New(r.linked, relay.WithResources(relay.Resources{
		ReservationTTL: reservationTTL, MaxCircuits: maxCircuits, BufferSize: 32 << 10,
		MaxReservations: transport.MaxConns, MaxReservationsPerIP: transport.MaxConns, MaxReservationsPerASN: transport.MaxConns,
	}))
	if err != nil {
		return fmt.Errorf("starting the relay: %w", err)
	}
	r.services = append(r.services, service)
	return nil
}

func (r *relays) close() (err error) {
	for _, s := range r.services {
		err = errors.Join(err, s.Close())
	}
	return err
}

// canRelay reports whether the daemon at the end of l could relay for us.
func (l *Link) canRelay() bool { return l.direct() && l.Role >= wire.Role_ROLE_HOST }

// reserve lets others reach us through the daemon at the end of l.
func (r *relays) reserve(l *Link) {
	if !l.canRelay() {
		return
	}
	if _, err := client.Reserve(l.ctx, r.linked, peer.AddrInfo{ID: l.Peer}); err != nil {
		log.Debugw("cannot reserve a relay", "peer", l.Peer, "err", err)
	}
}

// translated reports whether the peer sees us at another IP address than we have.
func (l *Link) translated() bool {
	seen, ok := transport.Endpoint(l.seenAt)
	own, _ := transport.Endpoint(l.stream.Conn().LocalMultiaddr().Bytes())
	return ok && l.direct() && seen.Addr() != own.Addr()
}

// ownRelays returns the hosts outside our NAT that we have been linked to the longest. They took our
// call, so they should take that of anybody who looks for us. It is called with the lock held.
func (t *Table) ownRelays() (ids [][]byte) {
	var outside []*Link
	for _, l := range t.links {
		if l.dialled && l.canRelay() && l.translated() {
			outside = append(outside, l)
		}
	}
	slices.SortFunc(outside, func(a, b *Link) int { return a.Opened.Compare(b.Opened) })
	for _, l := range outside[:min(len(outside), maxOwnRelays)] {
		ids = append(ids, []byte(l.Peer))
	}
	return ids
}

// to returns the hosts that may relay to a daemon: those that it names, and then the nearest of ours.
func (r *relays) to(id peer.ID) (ids []peer.ID) {
	links := slices.DeleteFunc(r.table.Links(), func(l *Link) bool { return !l.canRelay() })
	slices.SortFunc(links, func(a, b *Link) int { return cmp.Compare(a.measure.delay(), b.measure.delay()) })
	r.table.mu.RLock()
	defer r.table.mu.RUnlock()
	add := func(relay peer.ID) {
		if relay != id && r.table.view.Daemons[relay] != 0 && !r.table.detector.Silent(relay) && !slices.Contains(ids, relay) {
			ids = append(ids, relay)
		}
	}
	for _, named := range r.table.detector.Presence(id).GetRelays() {
		add(peer.ID(named))
	}
	for _, l := range links[:min(len(links), liveness.SmallMesh)] {
		add(l.Peer)
	}
	return ids
}

func (r *relays) dial(ctx context.Context, id, through peer.ID) (network.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout+r.table.Patience())
	defer cancel()
	if !r.table.Connect(ctx, through).canRelay() {
		return nil, errors.New("there is no direct link to the relay")
	}
	return r.Host.DialVia(ctx, id, through)
}

// punchable returns the addresses at which a hole might lead to us: where others see our port, and our own.
func (r *relays) punchable() []ma.Multiaddr {
	var addrs [][]byte
	for _, l := range r.table.Links() {
		if own, _ := transport.Endpoint(l.stream.Conn().LocalMultiaddr().Bytes()); l.translated() && int(own.Port()) == r.Host.Port() {
			addrs = append(addrs, l.seenAt)
		}
	}
	return ma.Unique(r.Host.Dialable(append(addrs, r.Host.Reachable()...)))
}
