package link

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
)

// The pause between dials doubles from minPause. It stays short for an hour, so
// that a partition heals promptly; a peer that restarts dials us itself.
const (
	minPause   = 50 * time.Millisecond
	maxPause   = time.Second
	longPause  = 15 * time.Second
	longAbsent = time.Hour
)

// keepDialling dials a member whenever there is no link to it, until ctx ends.
func (n *Net) keepDialling(ctx context.Context, id peer.ID) {
	pause, since := minPause, time.Now()
	for {
		if l := n.Link(id); l != nil {
			select {
			case <-l.ctx.Done():
			case <-ctx.Done():
			}
			if pause, since = min(2*pause, maxPause), time.Now(); since.Sub(l.Opened) > maxPause {
				pause = minPause // it was not one of a run of links that fail at once
			}
		} else if err := n.dial(ctx, id); err != nil {
			log.Debugw("cannot link", "peer", id, "err", err)
			if pause = min(2*pause, maxPause); time.Since(since) > longAbsent {
				pause = longPause
			}
		} else {
			continue
		}
		if !sleep(ctx, pause/2+rand.N(pause/2)) {
			return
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
		return err
	}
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

// dial returns a connection to id, which is an existing one if there is any.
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
