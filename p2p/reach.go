package p2p

// How daemons find each other, and what a user can be told when they do not.

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/discovery"
	"github.com/wlsp2p/wlsp2p/p2p/internal/link"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

const maxAnnounced = 8

// CheckAnnounce says why some addresses cannot be Config.Announce, if they cannot.
func CheckAnnounce(addrs []string) error {
	if len(addrs) > maxAnnounced {
		return fmt.Errorf("--announce is given %d times; the limit is %d", len(addrs), maxAnnounced)
	}
	for _, text := range addrs {
		if _, err := transport.ParseAddr(text, 1); err != nil {
			return fmt.Errorf("--announce %s: %w; expected HOST:PORT, such as home.example.org:4001", text, err)
		}
	}
	return nil
}

func announced(cfg Config, host *transport.Host) (addrs [][]byte) {
	for _, text := range cfg.Announce {
		addr, _ := transport.ParseAddr(text, uint16(host.Port())) // it has been checked
		addrs = append(addrs, addr)
	}
	return addrs
}

// keep names the peers to stay linked to for the sake of one topology, or without a name for the clusters'.
func (m *Mesh) keep(topology string, ids []string) {
	m.keptMu.Lock()
	defer m.keptMu.Unlock()
	if slices.Equal(m.kept[topology], ids) {
		return
	}
	if m.kept[topology] = slices.Clone(ids); len(ids) == 0 {
		delete(m.kept, topology)
	}
	all := map[peer.ID]bool{}
	for _, ids := range m.kept {
		for _, text := range ids {
			id, _ := peer.Decode(text) // else it is nobody
			all[id] = true
		}
	}
	m.net.Keep(all)
}

// fellowKeepers returns the keepers of a topology, if this daemon is one.
func (m *Mesh) fellowKeepers(l *Listing) (ids []string) {
	for _, k := range l.Keepers {
		ids = append(ids, k.Peer)
	}
	if l.State == wire.State_STATE_REMOVED || !slices.Contains(ids, m.net.Host.ID().String()) {
		return nil
	}
	return ids
}

// An addressWatch follows this machine's addresses, and looks on its LAN for the members that it misses.
type addressWatch struct {
	*Mesh
	addrs  [][]byte
	finder discovery.Finder
}

func (m *Mesh) watchAddresses() *addressWatch {
	return &addressWatch{Mesh: m, finder: discovery.Finder{
		Credential: m.net.Identity.Bytes(),
		Found:      func(id peer.ID, at netip.AddrPort) { m.net.Found(id, transport.AddrOf(at)) },
	}}
}

// check is called every second. It revises our card if the addresses have changed, or if told to.
func (w *addressWatch) check(revise bool) {
	addrs := w.net.Host.Reachable()
	moved := !slices.EqualFunc(addrs, w.addrs, slices.Equal)
	if moved || revise {
		w.revise(func(card *wire.MemberCard) { setAddrs(card, w.cfg, w.net.Host) })
	}
	if w.addrs = addrs; moved {
		w.net.Members.Moved()
	}
	var own []netip.AddrPort
	for _, addr := range addrs {
		if at, _ := transport.Endpoint(addr); !at.Addr().IsLoopback() {
			own = append(own, at)
		}
	}
	if len(own) == 0 {
		w.finder.Close()
		return
	}
	alive, missing := w.net.View().Daemons, map[peer.ID][]byte{}
	for _, c := range w.net.Roster.Members() {
		if alive[c.ID] != 0 || c.ID == w.net.Host.ID() {
			continue
		}
		if outer, _ := splitLoopback(c.Addrs); len(outer) > 0 {
			missing[c.ID] = c.Bytes()
		}
	}
	w.finder.Look(own, missing, len(alive)+1)
}

type (
	// A Finding says whether and how a member is reached.
	Finding = link.Finding
	// A Failure is why one of its addresses led to no connection.
	Failure = transport.Failure
)

// The causes of a Failure that call for advice of their own.
const (
	Refused    = transport.Refused
	Unresolved = transport.Unresolved
	Taken      = transport.Taken
	Slow       = transport.Slow
)

// Examine dials a member, unless there is a direct link to it, and says what came of that.
func (m *Mesh) Examine(ctx context.Context, id string) Finding {
	decoded, _ := peer.Decode(id) // else it is nobody, and is not reached
	return m.net.Examine(ctx, decoded)
}

// Addresses returns where this daemon says that it can be dialled, as HOST:PORT, and the IP addresses
// of any NAT that other daemons see it behind.
func (m *Mesh) Addresses() (own, nat []string) {
	m.cardMu.Lock()
	addrs, loopback := splitLoopback(m.card.Addrs)
	m.cardMu.Unlock()
	if len(addrs) == 0 {
		addrs = loopback
	}
	for _, addr := range addrs {
		own = append(own, transport.Text(addr))
	}
	return own, m.net.SeenAt()
}
