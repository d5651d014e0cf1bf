// Package roster decides who is a member of a mesh, from signed cards and
// removals. Every entry proves itself, so it does not matter who passed it on.
// It uses no network and no clock.
//
// The hard case is a daemon that was away, and must tell a member that joined
// before a revocation from a newcomer that holds a revoked key or invite, and can
// sign any date it likes. These rules settle it:
//
//  1. A card counts only if the cards of its invite's issuer and of its sponsor
//     count. So the cards of former members are kept, as ancestors.
//  2. A removal spares, by name, those its author knew to be admitted through the
//     member or its invite.
//  3. Beyond those, nothing that the removed member sponsored counts.
//  4. Beyond those, an admission by an invite that a revoked member used or issued
//     counts only if its sponsor dated it before the revocation.
//  5. A removal is taken only from a current member, and is never undone.
//     Removals are passed on in the order taken, so those that an admin made
//     arrive before its own.
package roster

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// These bound a roster, former members included. A guest's invite may be posted
// on a wall, so its bearers must not be able to crowd anybody else out.
const (
	maxCards  = 10_000 // of daemons
	maxGuests = 2_000  // among those

	// MaxTabs is how many tabs it holds beside those.
	MaxTabs = 2_000
)

// Why a peer is not a member.
var (
	ErrUnknown = errors.New("not a known member")
	ErrLeft    = errors.New("has left the mesh")
	ErrRevoked = errors.New("was revoked")
)

// A Version marks a point in one roster's history. The zero Version is its start.
type Version uint64

type entry struct {
	card    *Card
	changed Version
	void    bool      // its admission does not count
	seen    time.Time // when a tab was last alive
}

// A Roster is one daemon's knowledge of its mesh. It is safe for concurrent use.
type Roster struct {
	mesh invite.MeshID

	mu       sync.RWMutex
	version  Version
	entries  []*entry // each after its issuer's and its sponsor's
	byID     map[peer.ID]*entry
	byKey    map[invite.Key]*entry
	removals []*removal
	removed  map[invite.Key]error // ErrLeft or ErrRevoked
	held     map[string]bool      // signatures of the current entries, to skip checking them again
}

// New returns a roster that starts from what this daemon saved, which may be nil.
func New(mesh invite.MeshID, saved *wire.Roster, now time.Time) *Roster {
	r := &Roster{
		mesh:    mesh,
		byID:    map[peer.ID]*entry{},
		byKey:   map[invite.Key]*entry{},
		removed: map[invite.Key]error{},
		held:    map[string]bool{},
	}
	r.Merge(saved, now)
	return r
}

// Merge adds what is new and valid in other, and reports whether there was any.
func (r *Roster) Merge(other *wire.Roster, now time.Time) (changed bool) {
	// Checking signatures is slow, so a long roster must not hold the lock throughout.
	locked := func(add func()) {
		r.mu.Lock()
		defer r.mu.Unlock()
		before := r.version
		add()
		changed = changed || r.version != before
	}
	for _, s := range other.GetCards() {
		locked(func() { r.addCard(s, now) })
	}
	for _, s := range other.GetRemovals() {
		locked(func() { r.addRemoval(s) })
	}
	return changed
}

func (r *Roster) addCard(s *wire.Signed, now time.Time) {
	if r.held[string(s.GetSignature())] {
		return
	}
	credential, err := r.mesh.Verify(s.GetCredential())
	if err != nil || credential.Lapsed(now) {
		return
	}
	card, err := parseCard(credential, s)
	if err != nil || card.Peer.Browser {
		return
	}
	e := r.byKey[card.Key]
	switch {
	case e == nil && r.hasRoom(credential.Role) && r.counts(credential):
		e = r.enter(card)
	case e != nil && !e.card.Peer.Browser && r.standing(e) == nil && card.supersedes(e.card) && bytes.Equal(card.Bytes(), e.card.Bytes()):
		delete(r.held, string(e.card.Signed.Signature))
	default:
		return
	}
	r.version++
	e.card, e.changed = card, r.version
	r.held[string(s.Signature)] = true
}

func (r *Roster) enter(card *Card) *entry {
	e := &entry{card: card}
	r.entries = append(r.entries, e)
	r.byID[card.ID], r.byKey[card.Key] = e, e
	return e
}

// hasRoom reports whether one more daemon of the given role fits.
func (r *Roster) hasRoom(role wire.Role) bool {
	var daemons, guests int
	for _, e := range r.entries {
		if !e.card.Peer.Browser {
			if daemons++; e.card.Role == wire.Role_ROLE_GUEST {
				guests++
			}
		}
	}
	return daemons < maxCards && (role > wire.Role_ROLE_GUEST || guests < maxGuests)
}

// counts applies rules 1 to 4 to an admission.
func (r *Roster) counts(c *invite.Credential) bool {
	if c.Founder() {
		return true
	}
	vouches := func(key invite.Key, role wire.Role) bool {
		e := r.byKey[key]
		return e != nil && !e.void && e.card.Role >= role
	}
	return vouches(c.Issuer, wire.Role_ROLE_ADMIN) && vouches(c.Sponsor, wire.Role_ROLE_HOST) &&
		!slices.ContainsFunc(r.removals, func(rm *removal) bool { return rm.voids(c) })
}

func (r *Roster) standing(e *entry) error {
	switch {
	case e == nil:
		return ErrUnknown
	case e.void:
		return ErrRevoked
	case e.card.left:
		return cmp.Or(r.removed[e.card.Key], ErrLeft)
	}
	return r.removed[e.card.Key]
}

// Member returns the card of a current member, or else why id is not one.
func (r *Roster) Member(id peer.ID) (*Card, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	e := r.byID[id]
	if err := r.standing(e); err != nil {
		return nil, err
	}
	return e.card, nil
}

// Members returns the cards of all current members.
func (r *Roster) Members() []*Card {
	r.mu.RLock()
	defer r.mu.RUnlock()
	cards := make([]*Card, 0, len(r.entries))
	for _, e := range r.entries {
		if r.standing(e) == nil {
			cards = append(cards, e.card)
		}
	}
	return cards
}

// Expire forgets the guests whose invites have ended, and reports whether there were any.
func (r *Roster) Expire(now time.Time) (changed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.forget(func(e *entry) bool { return e.card.Lapsed(now) })
}

// forget drops some guests, on whom no other card relies, and reports whether there were any.
func (r *Roster) forget(gone func(*entry) bool) (changed bool) {
	r.entries = slices.DeleteFunc(r.entries, func(e *entry) bool {
		if !gone(e) {
			return false
		}
		delete(r.byID, e.card.ID)
		delete(r.byKey, e.card.Key)
		delete(r.held, string(e.card.Signed.Signature))
		changed = true
		return true
	})
	return changed
}

// Since returns what has changed after v, and the version that brings a reader to.
// It leaves tabs out.
func (r *Roster) Since(v Version) (*wire.Roster, Version) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	out := new(wire.Roster)
	for _, e := range r.entries {
		if e.changed > v {
			out.Cards = append(out.Cards, e.card.Signed)
		}
	}
	for _, rm := range r.removals {
		if rm.added > v {
			out.Removals = append(out.Removals, rm.signed)
		}
	}
	return out, r.version
}

// Admit sponsors the bearer of an invite, and returns its credential. The peer
// becomes a member when it shows a card made with that.
func (r *Roster) Admit(sponsor invite.Identity, issuer invite.Key, bound *wire.Admission, now time.Time) (*invite.Credential, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	c, err := r.admit(sponsor, issuer, bound, now)
	switch {
	case err != nil:
		return nil, err
	case c.Browser:
		return nil, invite.ErrBrowser
	case !r.hasRoom(c.Role):
		return nil, ErrFull
	}
	return c, nil
}

func (r *Roster) admit(sponsor invite.Identity, issuer invite.Key, bound *wire.Admission, now time.Time) (*invite.Credential, error) {
	e := r.byKey[issuer]
	if e == nil {
		return nil, ErrUnknownIssuer
	}
	c, err := sponsor.Admit(e.card.Credential, bound, now)
	switch {
	case err != nil:
		return nil, err
	case e.void || slices.ContainsFunc(r.removals, func(rm *removal) bool { return rm.taints(c) }):
		return nil, ErrInviteRevoked
	}
	return c, nil
}

// Why Admit refuses an invite that is otherwise valid.
var (
	ErrFull          = errors.New("the mesh is full; found another")
	ErrUnknownIssuer = errors.New("the daemon has not heard of the invite's issuer; try again, or ask an admin for a new invite")
	ErrInviteRevoked = errors.New("the invite was revoked, along with a peer that used or issued it; ask an admin for a new one (`wlsp2p invite`)")
)
