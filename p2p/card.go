package p2p

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/gossip"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

const maxAddrs = 32 // on a card

func newCard(cfg Config, saved *wire.Membership) *wire.MemberCard {
	return &wire.MemberCard{Peer: &wire.Peer{
		Name:         saved.Name,
		StartedMs:    saved.StartedMs,
		Version:      cfg.Version,
		Leaving:      cfg.Visitor,
		Cores:        uint32(cfg.Cores),
		Memory:       cfg.Memory,
		Flash:        cfg.Flash,
		Speed:        cfg.Speed,
		Labels:       maps.Clone(cfg.Labels),
		Capabilities: slices.Clone(cfg.Capabilities),
		Files:        slices.Clone(cfg.Files),
	}}
}

func setAddrs(card *wire.MemberCard, cfg Config, host *transport.Host) {
	listening := host.Reachable()
	addrs := append(announced(cfg, host), listening...)
	card.TabAddrs = tabAddrs(cfg, host)
	card.Addrs, card.Peer.Ips = addrs[:min(len(addrs), maxAddrs)], nil
	outer, loopback := splitLoopback(listening[:min(len(listening), maxAddrs)])
	if len(outer) == 0 { // loopback says nothing about where a peer is, unless it is all there is
		outer = loopback
	}
	for _, addr := range outer {
		at, _ := transport.Endpoint(addr)
		card.Peer.Ips = append(card.Peer.Ips, at.Addr().String())
	}
}

func splitLoopback(addrs [][]byte) (outer, loopback [][]byte) {
	for _, addr := range addrs {
		if transport.IsLoopback(addr) {
			loopback = append(loopback, addr)
		} else if transport.Text(addr) != "" {
			outer = append(outer, addr)
		}
	}
	return outer, loopback
}

// SetLeaving tells the mesh whether this daemon is handing its work over. It lasts
// for this run.
func (m *Mesh) SetLeaving(leaving bool) {
	m.revise(func(card *wire.MemberCard) { card.Peer.Leaving = leaving })
}

// SetDiskFull tells the mesh whether this daemon's store has room for more records.
func (m *Mesh) SetDiskFull(full bool) {
	m.revise(func(card *wire.MemberCard) { card.Peer.DiskFull = full })
}

// revise edits our card, and publishes it if it has changed.
func (m *Mesh) revise(edit func(*wire.MemberCard)) {
	m.cardMu.Lock()
	defer m.cardMu.Unlock()
	card := proto.CloneOf(m.card)
	if edit(card); proto.Equal(card, m.card) {
		return
	}
	card.Revision++
	signed, err := roster.SignCard(m.net.Identity, card)
	if err != nil {
		log.Error(err)
		return
	}
	m.card = card
	m.net.Members.Merge(&wire.Roster{Cards: []*wire.Signed{signed}})
	m.tell(signed)
}

// tell publishes a card or our metrics.
func (m *Mesh) tell(message proto.Message) {
	if err := m.gossip.Publish(m.ctx, gossip.Directory, message); err != nil {
		log.Debugw("cannot publish to the directory", "err", err)
	}
}
