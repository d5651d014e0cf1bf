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

// Invite returns a word that lets any number of peers join, with the given role
// and labels, until ttl has passed. It lists several live daemons, and works while
// any of them can be reached. Only an admin can invite.
func (m *Mesh) Invite(role wire.Role, ttl time.Duration, labels map[string]string) (string, error) {
	self, err := m.inviter(ttl)
	if err != nil {
		return "", err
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
	terms := invite.Terms{Role: role, Expires: time.Now().Add(ttl), Labels: labels}
	return m.net.Identity.Issue(terms, fewAddrs(self), others)
}

// InviteBrowser returns a guest's invite that admits only tabs, through the page
// of any daemon. It lists no addresses, so that it fits a small QR code. If view is
// NAME/OP and not empty, its tabs watch that and run nothing.
func (m *Mesh) InviteBrowser(ttl time.Duration, labels map[string]string, view string) (string, error) {
	if _, err := m.inviter(ttl); err != nil {
		return "", err
	}
	terms := invite.Terms{Role: wire.Role_ROLE_GUEST, Expires: time.Now().Add(ttl), Labels: labels, Browser: true, View: view}
	return m.net.Identity.Issue(terms, nil, nil)
}

// inviter returns our card, or why we cannot issue an invite that lasts for ttl.
func (m *Mesh) inviter(ttl time.Duration) (*roster.Card, error) {
	self, err := m.admin("invite")
	if err == nil && ttl <= 0 {
		err = fmt.Errorf("an invite cannot last %s; give a positive --ttl", ttl)
	}
	return self, err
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
	switch err := m.net.Remove(id); {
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
		if err := m.net.Leave(ctx); err != nil {
			return fmt.Errorf("leaving the mesh: %w", err)
		}
	}
	return m.saver.Forget()
}
