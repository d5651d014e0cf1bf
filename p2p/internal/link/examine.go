package link

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

// A Finding says whether and how a member is reached.
type Finding struct {
	Transport string        // empty if it is not
	Address   string        // at which, if directly
	Via       peer.ID       // the relay, or a tab's carrier
	Punched   bool          // the connection took hole punching
	Delay     time.Duration // 0 if it is not known yet
	Skew      time.Duration // how far its clock is ahead of ours
	BehindNAT bool

	// Of a daemon without a direct link.
	Failures []transport.Failure
	Refusal  error // it takes the call, and there is no link all the same
}

// Examine dials a member, unless there is a direct link to it, and says what came of that.
func (n *Net) Examine(ctx context.Context, id peer.ID) (f Finding) {
	n.mu.RLock()
	r := n.routes[id]
	f.BehindNAT = len(n.detector.Presence(id).GetRelays()) > 0
	n.mu.RUnlock()
	l := n.Link(id)
	if r == nil {
		f.Via = n.Carrier(id)
	} else if l = n.Connect(ctx, id); !l.direct() {
		f.Failures, f.Refusal = n.callDirectly(ctx, id, r)
		l = n.Link(id)
	}
	if l == nil {
		return f
	}
	remote := l.stream.Conn().RemoteMultiaddr()
	f.Transport, f.Address, f.Via = transport.Of(remote), transport.Text(remote.Bytes()), l.via
	f.Punched = n.Host.Punched(l.stream.Conn())
	for l.figures() == nil && l.ctx.Err() == nil && ctx.Err() == nil { // it has just opened
		sleep(ctx, minPause)
	}
	f.Delay, f.Skew = l.measure.delay(), time.Duration(l.skew.Load())
	return f
}

func (n *Net) callDirectly(ctx context.Context, id peer.ID, r *route) ([]transport.Failure, error) {
	err := n.dialer.dial(ctx, id, r, dialTimeout)
	if !errors.Is(err, errUnreachable) {
		return nil, err
	}
	n.mu.RLock()
	addrs := r.addrs
	n.mu.RUnlock()
	if outer := slices.DeleteFunc(slices.Clone(addrs), transport.IsLoopback); len(outer) > 0 { // its loopback is not ours
		addrs = outer
	}
	return n.Host.Explain(ctx, addrs, err), nil
}

// SeenAt returns the IP addresses that other daemons see us at, and that are not ours.
func (t *Table) SeenAt() (ips []string) {
	for _, l := range t.Links() {
		if at, _ := transport.Endpoint(l.seenAt); l.translated() {
			ips = append(ips, at.Addr().String())
		}
	}
	slices.Sort(ips)
	return slices.Compact(ips)
}
