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

	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

const (
	dialTimeout = 5 * time.Second

	// headStart is all the time that a first direct dial gets if its daemon is known to be behind a NAT.
	headStart = 500 * time.Millisecond

	patientDials = 2 // direct ones that fail for want of CPU, before a relay is tried all the same

	// A daemon that is short of CPU makes few handshakes at once, and gives each a multiple of its
	// patience. Otherwise all would run out of time together, and their work would be done again.
	slowDials, handshakePatience = 2, 3

	maxDirectPause = 2 * time.Minute // between two attempts to do without a relay
)

var errUnreachable = errors.New("no direct connection")

// A dialer connects to other daemons: directly if it can, and otherwise through a relay.
type dialer struct {
	*Config
	table   *Table
	daemons *daemonLinks
	relays  *relays
	turns   chan struct{} // holds one for each of the slowDials under way
}

// keepDialling dials a member whenever a link to it is needed and there is none, until ctx ends.
func (d *dialer) keepDialling(ctx context.Context, id peer.ID, r *route) {
	for ctx.Err() == nil {
		if l := d.table.Link(id); l != nil {
			for d.seekDirect(l, r); d.table.Link(id) == l && ctx.Err() == nil; {
				select {
				case <-r.wake:
				case <-ctx.Done():
				}
			}
			d.note(r, nil, time.Since(l.Opened) < maxPause) // one of a run of links that fail at once
			continue
		}
		var due <-chan time.Time
		if at := d.table.nextDial(r); !at.IsZero() {
			due = time.After(time.Until(at))
		}
		select {
		case <-r.wake:
		case <-ctx.Done():
		case <-due:
			if err := d.inTurn(ctx, r, func() error { return d.redial(ctx, id, r) }); err != nil {
				log.Debugw("cannot link", "peer", id, "err", err)
				d.note(r, err, true)
			}
		}
	}
}

// inTurn dials at once, unless this daemon is slow. Then it waits for its turn, and does nothing if the route changes first.
func (d *dialer) inTurn(ctx context.Context, r *route, dial func() error) error {
	if d.table.Patience() > slowAbove {
		select {
		case d.turns <- struct{}{}:
			defer func() { <-d.turns }()
		case <-r.wake:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
	return dial()
}

// note records the end of a dial, or if err is nil that of a link.
func (d *dialer) note(r *route, err error, failed bool) {
	d.table.mu.Lock()
	defer d.table.mu.Unlock()
	r.dialled, r.luck, r.urgent = time.Now(), rand.Float64(), false
	if r.failures++; !failed {
		r.failures = 0
	}
	if err == nil {
		r.unlinked = r.dialled
	}
}

// redial dials a peer directly, and failing that, if others say that it is alive, through a relay.
func (d *dialer) redial(ctx context.Context, id peer.ID, r *route) error {
	d.table.mu.RLock()
	timeout, failures := dialTimeout, r.failures
	if failures == 0 && r.need == wanted && len(d.table.detector.Presence(id).GetRelays()) > 0 {
		timeout = headStart
	}
	d.table.mu.RUnlock()
	err := d.dial(ctx, id, r, timeout)
	if !errors.Is(err, errUnreachable) {
		return err
	}
	// If either end is short of CPU, a relay would only make more work.
	overloaded := timeout != headStart && failures < patientDials && (errors.Is(err, transport.ErrSlow) || d.table.Patience() > slowAbove)
	for _, relay := range d.relays.to(id) {
		if v := d.table.View(); overloaded || d.table.Link(id) != nil || v.Daemons[id] == 0 && !v.Rumoured[id] {
			break
		}
		conn, refusal := d.relays.dial(ctx, id, relay)
		if refusal == nil {
			return d.open(conn, false)
		}
		log.Debugw("cannot link through a relay", "peer", id, "relay", relay, "err", refusal)
	}
	if timeout != headStart {
		d.table.step(func(now time.Time) { d.table.detector.Unreachable(now, id) })
	}
	return err
}

// seekDirect tries to replace a relayed link, ever more seldom, until that ends. libp2p has
// already made one attempt at hole punching, when the link opened.
func (d *dialer) seekDirect(l *Link, r *route) {
	for pause := maxPause; l.via != ""; pause = min(2*pause, maxDirectPause) {
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-r.wake:
			if card, err := d.Roster.Member(l.Peer); err != nil || slices.EqualFunc(card.Addrs, l.addrs, slices.Equal) {
				pause /= 2
				continue
			}
		case <-l.ctx.Done():
			return
		}
		err := d.dial(l.ctx, l.Peer, r, dialTimeout)
		if err != nil && l.ctx.Err() == nil && l.stream.Conn().Stat().Direction == network.DirInbound {
			err = d.relays.puncher.DirectConnect(l.Peer)
		}
		if err != nil {
			log.Debugw("the link stays with its relay", "peer", l.Peer, "err", err)
		}
	}
}

func (d *dialer) dial(ctx context.Context, id peer.ID, r *route, timeout time.Duration) error {
	d.table.mu.RLock()
	addrs := slices.Concat(r.addrs, d.Hints[id], [][]byte{r.found})
	d.table.mu.RUnlock()
	ctx, cancel := context.WithTimeout(ctx, timeout+d.table.handshakePatience())
	defer cancel()
	conn, err := d.Host.Dial(ctx, id, addrs)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnreachable, err)
	}
	return d.open(conn, true)
}

func (t *Table) handshakePatience() time.Duration { return handshakePatience * t.Patience() }

// open makes a link of a connection that we have made. dialled says that a plain call was enough.
func (d *dialer) open(conn network.Conn, dialled bool) error {
	if conn.Stat().Direction != network.DirOutbound || !d.table.gates.Claim(conn) {
		return errors.New("a handshake is under way")
	}
	l, err := d.daemons.greet(conn, dialled)
	if err != nil {
		conn.Close()
		return err
	}
	d.table.tasks.spawn(func() { d.daemons.serve(l) })
	return nil
}
