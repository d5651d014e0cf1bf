package roster

import (
	"crypto/ed25519"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const admin, host, guest = wire.Role_ROLE_ADMIN, wire.Role_ROLE_HOST, wire.Role_ROLE_GUEST

// at returns a time, in minutes. Invites last until minute 100.
func at(minute int) time.Time { return time.Unix(1_800_000_000+60*int64(minute), 0) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A member has a roster of its own, and learns only what a test tells it.
type member struct {
	invite.Identity
	*Roster
}

func newKey() ed25519.PrivateKey {
	_, key, _ := ed25519.GenerateKey(nil)
	return key
}

func newMember(id invite.Identity, name string, known *wire.Roster) member {
	m := member{id, New(id.Mesh, known, at(0))}
	m.Merge(m.card(name, 1), at(0))
	return m
}

func founder() member { return newMember(invite.Found(newKey()), "founder", nil) }

func (m member) card(name string, startedMs int64) *wire.Roster {
	card := &wire.MemberCard{Peer: &wire.Peer{Name: name, StartedMs: startedMs, Role: admin}}
	return &wire.Roster{Cards: []*wire.Signed{must(SignCard(m.Identity, card))}}
}

func (m member) all() *wire.Roster {
	all, _ := m.Since(0)
	return all
}

func (m member) invite(role wire.Role) *invite.Invite {
	return must(invite.Parse(must(m.Issue(invite.Terms{Role: role, Expires: at(100)}, nil, nil))))
}

// sponsor admits a peer without asking its roster's opinion, as a rogue would.
func (m member) sponsor(name string, inv *invite.Invite, minute int) member {
	key := newKey()
	issuer := m.byKey[inv.Issuer()].card.Credential
	c := must(m.Identity.Admit(issuer, inv.Bind(invite.KeyOf(key)), at(minute)))
	joined := newMember(must(invite.NewIdentity(key, c.Bytes())), name, m.all())
	m.Merge(joined.card(name, 1), at(minute))
	return joined
}

func (m member) hear(others ...member) {
	for _, other := range others {
		m.Merge(other.all(), at(0))
	}
}

func (m member) remove(t *testing.T, other member, minute int) {
	t.Helper()
	if err := m.Remove(m.Identity, PeerID(other.Key), at(minute)); err != nil {
		t.Fatal(err)
	}
}

// lists checks m's members, and that they survive a restart.
func (m member) lists(t *testing.T, want string) {
	t.Helper()
	for _, r := range []*Roster{m.Roster, New(m.Mesh, m.all(), at(0))} {
		var names []string
		for _, c := range r.Members() {
			names = append(names, c.Peer.Name)
		}
		if slices.Sort(names); strings.Join(names, " ") != want {
			t.Fatalf("the members are %q, want %q", names, want)
		}
	}
}

func TestRevocationSeparatesEarlierJoinsFromLater(t *testing.T) {
	f := founder()
	shared := f.invite(host)
	away := f.sponsor("away", f.invite(host), 1)
	bad := f.sponsor("bad", shared, 2)
	bad.sponsor("known", shared, 3)
	f.hear(bad)
	away.sponsor("earlier", shared, 4) // unknown to the revoker
	f.remove(t, bad, 5)
	later := away.sponsor("later", shared, 6)
	later.sponsor("descendant", f.invite(host), 7)
	bad.sponsor("backdated", shared, 1)
	away.hear(later, bad)

	f.hear(bad, away)
	away.hear(f)
	f.lists(t, "away earlier founder known")
	away.lists(t, "away earlier founder known")
	if _, err := away.Roster.Admit(away.Identity, f.Key, shared.Bind(invite.KeyOf(newKey())), at(0)); !errors.Is(err, ErrInviteRevoked) {
		t.Errorf("a daemon that knows, with a slow clock: %v", err)
	}
	later.Merge(away.Notice(), at(0))
	if _, err := later.Member(PeerID(later.Key)); !errors.Is(err, ErrRevoked) {
		t.Errorf("after the notice: %v", err)
	}
}

func TestRevokedAdminHasNoSay(t *testing.T) {
	f := founder()
	second := f.sponsor("second", f.invite(admin), 1)
	early := f.sponsor("early", f.invite(host), 2)
	f.sponsor("third", f.invite(host), 2)
	f.remove(t, early, 3)
	second.hear(f)
	second.remove(t, f, 4)

	f.sponsor("puppet", f.invite(admin), 0)
	f.remove(t, second, 0)
	second.hear(f)
	second.lists(t, "second third") // what it did as a member stands
	second.sponsor("new", second.invite(host), 5).lists(t, "new second third")
}

func TestOnlyCurrentHostsSponsor(t *testing.T) {
	f := founder()
	inv := f.invite(admin)
	key := newKey()
	for _, role := range []wire.Role{guest, host} {
		// Neither a guest nor a host that has left can date an admission.
		sponsor := f.sponsor("sponsor", f.invite(role), 1)
		sponsor.remove(t, sponsor, 2)
		if role == host {
			f.hear(sponsor)
		}
		c := must(sponsor.Identity.Admit(f.Credential, inv.Bind(invite.KeyOf(key)), at(1)))
		stranger := must(invite.NewIdentity(key, c.Bytes()))
		if f.Merge(member{Identity: stranger}.card("stranger", 1), at(200)) {
			t.Errorf("a %s let a stranger in", role)
		}
	}
}

func TestHostCannotRevoke(t *testing.T) {
	f := founder()
	h := f.sponsor("h", f.invite(host), 1)
	payload := must(proto.Marshal(&wire.Removal{MemberKey: f.Key[:]}))
	f.Merge(&wire.Roster{Removals: []*wire.Signed{h.Sign(invite.ForRemoval, payload)}}, at(2))
	f.lists(t, "founder h")
}

func TestCards(t *testing.T) {
	f := founder()
	h := f.sponsor("first", f.invite(host), 1)
	_, before := f.Since(0)
	f.Merge(h.card("third", 3), at(2))
	f.Merge(h.card("second", 2), at(2))
	forged := f.card("forged", 4)
	forged.Cards[0].Credential = h.Bytes()
	f.Merge(forged, at(2))
	f.lists(t, "founder third")
	if got := must(f.Member(PeerID(h.Key))).Peer.Role; got != host {
		t.Errorf("a card raised its role to %s", got)
	}
	if news, _ := f.Since(before); len(news.Cards) != 1 {
		t.Errorf("%d cards are news, want 1", len(news.Cards))
	}
}

func TestGuestsLapse(t *testing.T) {
	f := founder()
	f.sponsor("h", f.invite(host), 1)
	g := f.sponsor("g", f.invite(guest), 1)
	if f.Expire(at(99)) || !f.Expire(at(100)) || f.Merge(g.all(), at(100)) {
		t.Error("a guest must last exactly as long as its invite")
	}
	f.lists(t, "founder h")
}

func TestSuffixedNamesFit(t *testing.T) {
	if err := CheckName(Suffixed("x"+strings.Repeat("é", 31), PeerID(invite.Key{}))); err != nil {
		t.Error(err)
	}
}
