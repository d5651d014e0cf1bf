package link

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
)

// The pause between dials doubles from minPause. It stays short for an hour, so
// that a partition heals promptly; a peer that restarts dials us itself.
const (
	minPause   = 50 * time.Millisecond
	maxPause   = time.Second
	longPause  = 15 * time.Second
	longAbsent = time.Hour

	// carryAfter is how long a peer must be out of reach before a carrier is tried. By
	// then it has dialled us if it can, and if it is dead no carrier still offers it.
	carryAfter = time.Second
)

var errUnreachable = errors.New("no direct connection")

// keepDialling dials a member whenever there is no link to it, until ctx ends.
func (n *Net) keepDialling(ctx context.Context, id peer.ID) {
	pause, gone := minPause, absence{since: time.Now()}
	for {
		if l := n.Link(id); l != nil {
			n.seekDirect(l)
			select {
			case <-l.ctx.Done():
			case <-ctx.Done():
			}
			gone = absence{since: time.Now(), carried: l.via != ""}
			if pause = min(2*pause, maxPause); gone.since.Sub(l.Opened) > maxPause {
				pause = minPause // it was not one of a run of links that fail at once
			}
		} else if err := n.redial(ctx, id, &gone); err != nil {
			log.Debugw("cannot link", "peer", id, "err", err)
			if pause = min(2*pause, maxPause); time.Since(gone.since) > longAbsent {
				pause = longPause
			}
		} else {
			continue
		}
		if !sleep(ctx, jittered(pause)) {
			return
		}
	}
}

// An absence is a time without a link to a peer.
type absence struct {
	since   time.Time
	carried bool // its last link was, and no other carrier has been tried yet
	tried   int  // carriers
}

// redial dials a peer directly, and failing that through one carrier: the next in turn.
func (n *Net) redial(ctx context.Context, id peer.ID, gone *absence) error {
	err := errUnreachable // or the link would not have been carried
	if !gone.carried {
		if err = n.dial(ctx, id); !errors.Is(err, errUnreachable) || time.Since(gone.since) < carryAfter {
			return err
		}
	}
	gone.carried = false
	carriers := n.carriersTo(id)
	if len(carriers) == 0 {
		return err
	}
	conn, err := n.Host.dialVia(ctx, id, carriers[gone.tried%len(carriers)])
	if gone.tried++; err != nil {
		return err
	}
	return n.open(conn)
}

func jittered(pause time.Duration) time.Duration { return pause/2 + rand.N(pause/2) }

// seekDirect dials the peer of a carried link, ever more seldom, until that link ends.
func (n *Net) seekDirect(l *Link) {
	for pause := maxPause; l.via != "" && sleep(l.ctx, jittered(pause)); pause = min(2*pause, longPause) {
		if err := n.dial(l.ctx, l.Peer); err != nil {
			log.Debugw("the link stays with its carrier", "peer", l.Peer, "err", err)
		}
	}
}

func (n *Net) dial(ctx context.Context, id peer.ID) error {
	addrs := n.Hints[id]
	if card, err := n.Roster.Member(id); err == nil {
		addrs = slices.Concat(card.Addrs, addrs)
	}
	conn, err := n.Host.dial(ctx, id, addrs)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnreachable, err)
	}
	return n.open(conn)
}

// open makes a link of a connection that we have dialled.
func (n *Net) open(conn network.Conn) error {
	if conn.Stat().Direction != network.DirOutbound || !n.claim(conn) {
		return errors.New("a handshake is under way")
	}
	l, err := n.greet(conn)
	if err != nil {
		conn.Close()
		return err
	}
	n.spawn(func() { n.run(l) })
	return nil
}

// dial returns a direct connection to id, which is an existing one if there is any.
func (h *Host) dial(ctx context.Context, id peer.ID, addrs [][]byte) (network.Conn, error) {
	dialable := h.dialable(addrs)
	if len(dialable) == 0 && h.ip.IsLoopback() {
		return nil, errors.New("it has no loopback address, and this daemon listens only on loopback")
	}
	h.Peerstore().ClearAddrs(id)
	h.Peerstore().AddAddrs(id, dialable, peerstore.TempAddrTTL)
	ctx, cancel := context.WithTimeout(ctx, admissionTimeout)
	defer cancel()
	// A forced dial skips the swarm's back-off, which starts at five seconds.
	return h.Network().DialPeer(network.WithForceDirectDial(ctx, "own back-off"), id)
}

// dialVia returns a connection to id through a carrier, or any that exists.
func (h *Host) dialVia(ctx context.Context, id, carrier peer.ID) (network.Conn, error) {
	h.Peerstore().ClearAddrs(id)
	h.Peerstore().AddAddr(id, addrVia(carrier), peerstore.TempAddrTTL)
	h.Network().(*swarm.Swarm).Backoff().Clear(id)
	ctx, cancel := context.WithTimeout(ctx, admissionTimeout)
	defer cancel()
	return h.Network().DialPeer(ctx, id)
}
