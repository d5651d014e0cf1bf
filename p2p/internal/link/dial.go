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

// A dialer connects to other daemons: directly if it can, and otherwise through a carrier.
type dialer struct {
	*Config
	table    *Table
	daemons  *daemonLinks
	circuits *circuits
}

// keepDialling dials a member whenever there is no link to it, until ctx ends.
func (d *dialer) keepDialling(ctx context.Context, id peer.ID) {
	pause, gone := minPause, absence{since: time.Now()}
	for {
		if l := d.table.Link(id); l != nil {
			d.seekDirect(l)
			select {
			case <-l.ctx.Done():
			case <-ctx.Done():
			}
			gone = absence{since: time.Now(), carried: l.via != ""}
			if pause = min(2*pause, maxPause); gone.since.Sub(l.Opened) > maxPause {
				pause = minPause // it was not one of a run of links that fail at once
			}
		} else if err := d.redial(ctx, id, &gone); err != nil {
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
	carried bool // its last link was carried, and no other carrier has been tried yet
	tried   int  // how many carriers have been tried
}

// redial dials a peer directly, and failing that through one carrier: the next in turn.
func (d *dialer) redial(ctx context.Context, id peer.ID, gone *absence) error {
	err := errUnreachable // or the link would not have been carried
	if !gone.carried {
		if err = d.dial(ctx, id); !errors.Is(err, errUnreachable) || time.Since(gone.since) < carryAfter {
			return err
		}
	}
	gone.carried = false
	carriers := d.circuits.carriersTo(id)
	if len(carriers) == 0 {
		return err
	}
	conn, err := d.Host.DialVia(ctx, id, carriers[gone.tried%len(carriers)])
	if gone.tried++; err != nil {
		return err
	}
	return d.open(conn)
}

func jittered(pause time.Duration) time.Duration { return pause/2 + rand.N(pause/2) }

// seekDirect dials the peer of a carried link, ever more seldom, until that link ends.
func (d *dialer) seekDirect(l *Link) {
	for pause := maxPause; l.via != "" && sleep(l.ctx, jittered(pause)); pause = min(2*pause, longPause) {
		if err := d.dial(l.ctx, l.Peer); err != nil {
			log.Debugw("the link stays with its carrier", "peer", l.Peer, "err", err)
		}
	}
}

func (d *dialer) dial(ctx context.Context, id peer.ID) error {
	addrs := d.Hints[id]
	if card, err := d.Roster.Member(id); err == nil {
		addrs = slices.Concat(card.Addrs, addrs)
	}
	conn, err := d.Host.Dial(ctx, id, addrs)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnreachable, err)
	}
	return d.open(conn)
}

// open makes a link of a connection that we have dialled.
func (d *dialer) open(conn network.Conn) error {
	if conn.Stat().Direction != network.DirOutbound || !d.table.gates.Claim(conn) {
		return errors.New("a handshake is under way")
	}
	l, err := d.daemons.greet(conn)
	if err != nil {
		conn.Close()
		return err
	}
	d.table.tasks.spawn(func() { d.daemons.serve(l) })
	return nil
}
