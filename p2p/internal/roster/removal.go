package roster

import (
	"errors"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A removal is a checked wire.Removal.
type removal struct {
	author, member, invite invite.Key
	at                     time.Time
	spared                 map[invite.Key]bool
	signed                 *wire.Signed
	added                  Version
}

func (rm *removal) revocation() bool { return rm.author != rm.member }

// taints reports whether c came by an invite that the revoked member used or issued.
func (rm *removal) taints(c *invite.Credential) bool {
	return rm.revocation() && !c.Founder() && (c.Issuer == rm.member || c.Invite == rm.invite)
}

func (rm *removal) voids(c *invite.Credential) bool {
	return !rm.spared[c.Key] && (c.Sponsor == rm.member || rm.taints(c) && !c.Admitted.Before(rm.at))
}

func (r *Roster) addRemoval(s *wire.Signed) {
	if r.held[string(s.GetSignature())] {
		return
	}
	author, err := r.mesh.Author(invite.ForRemoval, s)
	var m wire.Removal
	if err != nil || r.standing(r.byKey[author.Key]) != nil || proto.Unmarshal(s.Payload, &m) != nil {
		return
	}
	member, ok := invite.ParseKey(m.MemberKey)
	if !ok || r.byKey[author.Key].card.Peer.Browser || member != author.Key && r.byKey[author.Key].card.Role != wire.Role_ROLE_ADMIN {
		return
	}

	r.version++
	rm := &removal{
		author: author.Key, member: member, at: time.UnixMilli(m.AtMs),
		spared: map[invite.Key]bool{}, signed: s, added: r.version,
	}
	rm.invite, _ = invite.ParseKey(m.InviteKey)
	for _, b := range m.Spared {
		if key, ok := invite.ParseKey(b); ok {
			rm.spared[key] = true
		}
	}
	r.removals = append(r.removals, rm)
	r.held[string(s.Signature)] = true
	r.removed[member] = ErrLeft
	if rm.revocation() {
		r.removed[member] = ErrRevoked
	}
	for _, e := range r.entries { // ancestors come first, so one pass reaches all descendants
		if c := e.card.Credential; !c.Founder() {
			e.void = e.void || rm.voids(c) || r.byKey[c.Issuer].void || r.byKey[c.Sponsor].void
		}
	}
}

// Remove ends the membership of id: a departure if that is the author, and
// otherwise a revocation. A peer that has left can still be revoked, to void its
// invites.
func (r *Roster) Remove(author invite.Identity, id peer.ID, now time.Time) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.byID[id]
	if err := r.standing(e); err != nil && !errors.Is(err, ErrLeft) {
		return err
	}
	rm := removal{author: author.Key, member: e.card.Key, invite: e.card.Invite}
	m := &wire.Removal{MemberKey: rm.member[:], InviteKey: rm.invite[:], AtMs: now.UnixMilli()}
	for _, other := range r.entries {
		if c := other.card.Credential; !other.void && (c.Sponsor == rm.member || rm.taints(c)) {
			m.Spared = append(m.Spared, c.Key[:])
		}
	}
	payload, err := proto.Marshal(m)
	if err != nil {
		return err
	}
	before := r.version
	if r.addRemoval(author.Sign(invite.ForRemoval, payload)); r.version == before {
		return errors.New("may be removed only by a current admin")
	}
	return nil
}

// Notice returns what a former member needs in order to believe that it is one:
// the removals, and the cards of their authors and of those authors' ancestors.
// It gets no other cards.
func (r *Roster) Notice() *wire.Roster {
	r.mu.RLock()
	defer r.mu.RUnlock()
	out := new(wire.Roster)
	needed := map[invite.Key]bool{}
	for _, rm := range r.removals {
		out.Removals = append(out.Removals, rm.signed)
		needed[rm.author] = true
	}
	out.Cards = r.withAncestors(needed)
	return out
}

// Lineage returns the cards that prove a daemon's admission to one that has never heard of it.
func (r *Roster) Lineage(id peer.ID) []*wire.Signed {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if e := r.byID[id]; e != nil {
		return r.withAncestors(map[invite.Key]bool{e.card.Key: true})
	}
	return nil
}

// withAncestors returns some cards, each after those of its issuer and its sponsor.
func (r *Roster) withAncestors(needed map[invite.Key]bool) (cards []*wire.Signed) {
	for _, e := range slices.Backward(r.entries) {
		if needed[e.card.Key] {
			needed[e.card.Issuer], needed[e.card.Sponsor] = true, true
			cards = append(cards, e.card.Signed)
		}
	}
	slices.Reverse(cards)
	return cards
}
