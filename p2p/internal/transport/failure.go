package transport

import (
	"context"
	"errors"
	"net"
	"slices"
	"syscall"

	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"
)

// What became of a call, as users read it after the address.
const (
	Refused    = "refuses the call"
	Unanswered = "does not answer"
	NoRoute    = "is on no network of this machine"
	Unresolved = "cannot be looked up"
	Taken      = "has another daemon"
	Slow       = "is too slow to answer"
)

// A Failure is why one address led to no connection.
type Failure struct{ Address, Cause string }

// Explain says what became of each of some addresses, in a Dial that has failed with err.
func (h *Host) Explain(ctx context.Context, addrs [][]byte, err error) (failures []Failure) {
	var calls []swarm.TransportError
	if dial, ok := errors.AsType[*swarm.DialError](err); ok {
		calls = dial.DialErrors
	}
	for _, addr := range h.Dialable(addrs) {
		f := Failure{Text(addr.Bytes()), Unanswered}
		ips, lookup := net.DefaultResolver.LookupHost(ctx, addr[0].Value()) // an IP address is its own answer
		i := slices.IndexFunc(calls, func(call swarm.TransportError) bool { return isAt(call.Address, ips, addr[1]) })
		switch {
		case lookup != nil:
			f.Cause = Unresolved
		case errors.Is(err, ErrSlow):
			f.Cause = Slow
		case i >= 0:
			f.Cause = causeOf(calls[i].Cause)
		}
		failures = append(failures, f)
	}
	return failures
}

func isAt(addr ma.Multiaddr, ips []string, port ma.Component) bool {
	return len(addr) == 2 && slices.Contains(ips, addr[0].Value()) && addr[1].Equal(&port)
}

func causeOf(err error) string {
	switch _, other := errors.AsType[sec.ErrPeerIDMismatch](err); {
	case other || errors.Is(err, swarm.ErrDialToSelf):
		return Taken
	case errors.Is(err, syscall.ECONNREFUSED):
		return Refused
	case errors.Is(err, syscall.ENETUNREACH):
		return NoRoute
	}
	return Unanswered
}
