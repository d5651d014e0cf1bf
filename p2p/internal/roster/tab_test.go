package roster

import (
	"errors"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

type tab struct {
	id    peer.ID
	hello *wire.TabHello
}

// newTab returns a tab that holds an invite of m's, and no credential yet.
func (m member) newTab(inv *invite.Invite) tab {
	key, issuer := newKey(), inv.Issuer()
	bound := inv.Bind(invite.KeyOf(key))
	signer := must(invite.NewIdentity(key, must(m.Identity.Admit(m.Credential, bound, at(0))).Bytes()))
	card := must(SignCard(signer, &wire.MemberCard{Peer: &wire.Peer{Name: "tab", Browser: true, StartedMs: 1}}))
	card.Credential = nil
	return tab{PeerID(signer.Key), &wire.TabHello{Card: card, IssuerKey: issuer[:], Admission: bound}}
}

func (m member) admitTab(b tab, minute int) error {
	card, err := m.AdmitTab(m.Identity, b.id, b.hello, "127.0.0.1", at(minute))
	if err == nil {
		b.hello.Card.Credential = card.Bytes()
	}
	return err
}

func TestDeadTabsAreForgottenAndMayReturn(t *testing.T) {
	a := founder()
	inv := a.invite(guest)
	living, asleep, revoked := a.newTab(inv), a.newTab(inv), a.newTab(inv)
	for _, b := range []tab{living, asleep, revoked} {
		must(0, a.admitTab(b, 1))
	}
	must(0, a.Remove(a.Identity, revoked.id, at(2)))
	alive := map[peer.ID]int64{living.id: 1}
	if a.Sweep(alive, at(3)) || !a.Sweep(alive, at(10)) || a.Tab(living.id) == nil || len(a.entries) != 2 {
		t.Fatalf("%d cards are left", len(a.entries))
	}
	if err := a.admitTab(asleep, 11); err != nil {
		t.Errorf("a tab that was admitted before the revocation: %v", err)
	}
	if err := a.admitTab(revoked, 11); !errors.Is(err, ErrRevoked) {
		t.Errorf("the revoked tab: %v", err)
	}
}

func TestTabOutlivesItsSponsor(t *testing.T) {
	a := founder()
	b, visitor := a.sponsor("b", a.invite(host), 1), a.newTab(a.invite(guest))
	must(0, b.admitTab(visitor, 2))
	b.Sweep(nil, at(10))
	must(0, b.Remove(b.Identity, PeerID(b.Key), at(11)))
	a.Merge(b.all(), at(11))
	if err := a.admitTab(visitor, 12); err != nil {
		t.Error(err)
	}
}

// fill adds copies of a member's card, which is quicker than signing thousands.
func (m member) fill(id peer.ID, n int, seen time.Time) {
	for range n {
		m.entries = append(m.entries, &entry{card: m.byID[id].card, seen: seen})
	}
}

func TestGuestsLeaveRoomForDaemons(t *testing.T) {
	a := founder()
	inv := a.invite(guest)
	first := a.newTab(inv)
	must(0, a.admitTab(first, 1))
	a.fill(first.id, MaxTabs-1, at(1))
	a.fill(PeerID(a.sponsor("g", inv, 1).Key), maxGuests-1, at(1))

	for role, want := range map[wire.Role]error{guest: ErrFull, host: nil} {
		bound := a.invite(role).Bind(invite.KeyOf(newKey()))
		if _, err := a.Roster.Admit(a.Identity, a.Key, bound, at(1)); !errors.Is(err, want) {
			t.Errorf("a daemon of %v: got %v, want %v", role, err, want)
		}
	}
	if err := a.admitTab(a.newTab(inv), 1); !errors.Is(err, ErrFull) {
		t.Errorf("one tab too many: %v", err)
	}
	if err := a.admitTab(a.newTab(inv), 2); err != nil {
		t.Errorf("once the others are dead: %v", err)
	}
}

func TestTabsAndDaemonsStayApart(t *testing.T) {
	a := founder()
	inv := must(invite.Parse(must(a.Issue(invite.Terms{Role: guest, Expires: at(100), Browser: true}, nil, nil))))
	if _, err := a.Roster.Admit(a.Identity, a.Key, inv.Bind(invite.KeyOf(newKey())), at(1)); !errors.Is(err, invite.ErrBrowser) {
		t.Errorf("a daemon with a browser's invite: %v", err)
	}
	if _, err := a.Member(PeerID(a.sponsor("daemon", inv, 1).Key)); err == nil {
		t.Error("a browser's credential made a daemon's card")
	}
	g := a.sponsor("g", a.invite(guest), 1)
	card := must(SignCard(g.Identity, &wire.MemberCard{Peer: &wire.Peer{Name: "g", Browser: true, StartedMs: 2}}))
	if _, err := a.MergeTab(PeerID(g.Key), card, "", at(2)); err == nil || a.Merge(&wire.Roster{Cards: []*wire.Signed{card}}, at(2)) {
		t.Error("a daemon became a tab")
	}
}
