package p2p

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
)

// These keep an invite short enough to paste and to show as a QR code.
const (
	inviteOthers = 3 // daemons beside the issuer
	inviteAddrs  = 3 // of each, beside one on loopback
)

// Terms are what an invite grants.
type Terms struct {
	Role   wire.Role
	TTL    time.Duration // for how long it admits peers
	Labels map[string]string

	// Browser makes it a guest's, which admits only tabs, through the page of any daemon.
	// If View is NAME/OP or NAME, those tabs watch that and run nothing.
	Browser bool
	View    string

	// Priority is the least that a topology has while one of its bearers watches; 0 for none.
	Priority float64
}

// Invite issues an invite with the given role and labels, which lasts for ttl.
func (m *Mesh) Invite(role wire.Role, ttl time.Duration, labels map[string]string) (string, error) {
	return m.Issue(Terms{Role: role, TTL: ttl, Labels: labels})
}

// Issue returns a word that lets any number of peers join. It lists several live daemons,
// and works while any of them can be reached; one for tabs lists none, so that it fits a
// small QR code. Only an admin can invite.
func (m *Mesh) Issue(t Terms) (string, error) {
	self, err := m.admin("invite")
	if err != nil {
		return "", err
	}
	if t.TTL <= 0 {
		return "", fmt.Errorf("an invite cannot last %s; give a positive --ttl", t.TTL)
	}
	terms := invite.Terms{Role: t.Role, Expires: m.net.Clock.Now().Add(t.TTL), Labels: t.Labels, Priority: t.Priority}
	if t.Browser {
		terms.Role, terms.Browser, terms.View = wire.Role_ROLE_GUEST, true, t.View
		return m.net.Identity.Issue(terms, nil, nil)
	}
	// Those that have been up the longest are the likeliest to stay.
	living := m.net.Living()
	cards := slices.DeleteFunc(m.net.Roster.Members(), func(c *roster.Card) bool {
		return living[c.ID] == 0 || c.Role < wire.Role_ROLE_HOST || c.Peer.Leaving
	})
	slices.SortFunc(cards, func(a, b *roster.Card) int { return cmp.Compare(a.Peer.StartedMs, b.Peer.StartedMs) })
	var others []invite.Contact
	for _, c := range cards[:min(len(cards), inviteOthers)] {
		others = append(others, invite.Contact{Key: c.Key, Addrs: fewAddrs(c)})
	}
	return m.net.Identity.Issue(terms, fewAddrs(self), others)
}

func fewAddrs(c *roster.Card) [][]byte {
	outer, loopback := splitLoopback(c.Addrs)
	return slices.Concat(outer[:min(len(outer), inviteAddrs)], loopback[:min(len(loopback), 1)])
}

// Revoke ends the membership of the peer with the given name or id, and cuts it
// off. The invite that it joined by, and those that it issued, admit nobody from
// then on; members that they have already admitted stay. Only an admin can revoke.
func (m *Mesh) Revoke(nameOrID string) error {
	self, err := m.admin("revoke")
	if err != nil {
		return err
	}
	// The id is tried first, so that no peer can shield itself by a name.
	id, err := peer.Decode(nameOrID)
	if err != nil {
		peers := m.Peers()
		if i := slices.IndexFunc(peers, func(p *wire.Peer) bool { return p.Name == nameOrID }); i >= 0 {
			id, _ = peer.Decode(peers[i].Id)
		}
	}
	if id == self.ID {
		return errors.New("a daemon cannot revoke itself; use `wlsp2p leave`")
	}
	switch err := m.net.Members.Remove(id); {
	case errors.Is(err, roster.ErrUnknown):
		return fmt.Errorf("no peer has the name or id %q; `wlsp2p peers` lists them", nameOrID)
	case errors.Is(err, roster.ErrRevoked):
		return fmt.Errorf("peer %s is already revoked", nameOrID)
	case err != nil:
		return fmt.Errorf("peer %s %w", nameOrID, err)
	}
	return m.saver.Save()
}

// admin returns our card, or why we may not do what only admins may.
func (m *Mesh) admin(verb string) (*roster.Card, error) {
	if m.ctx.Err() != nil {
		return nil, fmt.Errorf("this daemon cannot %s, as it is stopping; start it again with `wlsp2p join`", verb)
	}
	self, err := m.net.Roster.Member(m.net.Host.ID())
	if err != nil {
		return nil, fmt.Errorf("this daemon cannot %s, as it is no longer a member; join with a new invite", verb)
	}
	if self.Role != wire.Role_ROLE_ADMIN {
		return nil, fmt.Errorf("only an admin can %s; run this on an admin's machine", verb)
	}
	return self, nil
}

// Evicted returns a channel that is closed when this daemon learns that it was
// revoked or, if it is a guest, that its invite has ended. It is then alone, and
// should be closed. A new invite lets its Dir join again, as a new peer.
func (m *Mesh) Evicted() <-chan struct{} { return m.evicted }

// Leave ends this daemon's membership. It tells the peers that it can reach, who
// tell the rest, and then forgets the mesh. ctx bounds the wait for them to hear.
// The Mesh must still be closed.
func (m *Mesh) Leave(ctx context.Context) error {
	m.left.Store(true)
	if _, err := m.net.Roster.Member(m.net.Host.ID()); err == nil {
		if err := m.net.Members.Leave(ctx); err != nil {
			return fmt.Errorf("leaving the mesh: %w", err)
		}
	}
	return errors.Join(m.vault.Forget(), m.saver.Forget())
}
