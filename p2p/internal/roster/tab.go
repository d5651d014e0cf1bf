package roster

// Tabs come and go, so their cards are neither stored nor passed on with the rest.
// A daemon holds one while it, or another live daemon, has a link to the
// tab, and for a while after. Nothing is lost by forgetting it: the tab shows its
// card again with every link, and a revocation is stored like any other.

import (
	"errors"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	// keepDead is how long a tab that is gone stays listed, and can be revoked.
	keepDead = 5 * time.Minute

	// In a roster that is full of tabs, those gone for this long make room.
	keepDeadWhenFull = 2 * time.Second
)

var errUncounted = errors.New("the tab's admission does not count")

// AdmitTab takes the card in a tab's hello, and returns it as the roster now has it.
// If the card has no credential that counts, sponsor admits the tab afresh.
func (r *Roster) AdmitTab(sponsor invite.Identity, id peer.ID, hello *wire.TabHello, ip string, now time.Time) (*Card, error) {
	with := func(credential []byte) (*Card, error) {
		s := &wire.Signed{Payload: hello.Card.GetPayload(), Signature: hello.Card.GetSignature(), Credential: credential}
		return r.MergeTab(id, s, ip, now)
	}
	credential := hello.Card.GetCredential()
	if known := r.Tab(id); known != nil {
		credential = known.Bytes()
	}
	if len(credential) > 0 {
		// Its sponsor may have left while it slept, and so not have vouched for it.
		if card, err := with(credential); !errors.Is(err, errUncounted) {
			return card, err
		}
	}
	issuer, ok := invite.ParseKey(hello.IssuerKey)
	if !ok {
		return nil, invite.ErrMalformed
	}
	r.mu.RLock()
	c, err := r.admit(sponsor, issuer, hello.Admission, now)
	r.mu.RUnlock()
	if err != nil {
		return nil, err
	}
	return with(c.Bytes())
}

// MergeTab takes the card of a tab that was seen at the given IP address. It returns
// the latest that the roster has, or else why id is not a member.
func (r *Roster) MergeTab(id peer.ID, s *wire.Signed, ip string, now time.Time) (*Card, error) {
	credential, err := r.mesh.Verify(s.GetCredential())
	if err != nil {
		return nil, err
	}
	if credential.Lapsed(now) {
		return nil, invite.ErrExpired
	}
	card, err := parseCard(credential, s)
	if err != nil {
		return nil, err
	}
	if card.ID != id || !card.Peer.Browser {
		return nil, errors.New("the card is not this tab's")
	}
	card.Peer.Ips = []string{ip}

	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.byID[id]
	switch {
	case e != nil && (!e.card.Peer.Browser || e.card.Invite != card.Invite):
		return nil, errors.New("this key has joined by another invite")
	case e != nil && r.standing(e) != nil:
	case !r.counts(credential):
		return nil, errUncounted
	case e == nil && !r.makeRoomForTab(now):
		return nil, ErrFull
	case e == nil:
		e = r.enter(card)
	case card.supersedes(e.card):
		e.card = card
	}
	e.seen = now
	if err := r.standing(e); err != nil {
		return nil, err
	}
	return e.card, nil
}

func (r *Roster) makeRoomForTab(now time.Time) bool {
	tabs := 0
	for _, e := range r.entries {
		if e.card.Peer.Browser {
			tabs++
		}
	}
	return tabs < MaxTabs || r.forgetTabs(now.Add(-keepDeadWhenFull))
}

func (r *Roster) forgetTabs(seenBefore time.Time) (changed bool) {
	return r.forget(func(e *entry) bool { return e.card.Peer.Browser && e.seen.Before(seenBefore) })
}

// Tab returns the latest card of a tab, even one that is no longer a member, or nil.
func (r *Roster) Tab(id peer.ID) *Card {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if e := r.byID[id]; e != nil && e.card.Peer.Browser {
		return e.card
	}
	return nil
}

// Tabs returns what Tab does, for all tabs.
func (r *Roster) Tabs() (cards []*Card) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, e := range r.entries {
		if e.card.Peer.Browser {
			cards = append(cards, e.card)
		}
	}
	return cards
}

// Sweep notes who is alive, and forgets the tabs that have long been gone. It reports
// whether there were any.
func (r *Roster) Sweep(living map[peer.ID]int64, now time.Time) (changed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id := range living {
		if e := r.byID[id]; e != nil {
			e.seen = now
		}
	}
	return r.forgetTabs(now.Add(-keepDead))
}
