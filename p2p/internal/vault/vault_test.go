package vault

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
)

func keyFrom(seed byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
}

var admin = invite.Found(keyFrom(1))

// A world is the vaults of the admin a and the hosts b and c, and a clock.
type world struct {
	*testing.T
	vaults map[string]*vault
	peers  wire.Peers
	now    time.Time
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, vaults: map[string]*vault{}, now: time.Unix(1e9, 0)}
	for id, role := range map[string]wire.Role{"a": wire.Role_ROLE_ADMIN, "b": wire.Role_ROLE_HOST, "c": wire.Role_ROLE_HOST} {
		w.vaults[id], w.peers = newVault(id, 0), append(w.peers, &wire.Peer{Id: id, Name: id, Role: role, Alive: true})
	}
	w.settle()
	return w
}

func (w *world) put(terms *wire.SecretTerms, text string) {
	w.now = w.now.Add(time.Millisecond)
	terms.SetMs = w.now.UnixMilli()
	if err := w.vaults["a"].add(sign(admin, terms, map[string][]byte{"": []byte(text)})); err != nil {
		w.Fatal(err)
	}
}

// settle runs the live vaults until nothing is under way. Every third envelope is lost.
func (w *world) settle() {
	for sent, busy := 0, true; busy; w.now = w.now.Add(time.Second) {
		busy = false
		for id, v := range w.vaults {
			if v.setPeers(w.peers); !w.peers.Find(id).Alive {
				continue
			}
			v.sweep(w.now)
			envelopes, next := v.envelopes(w.now)
			busy = busy || !next.IsZero()
			for _, p := range envelopes {
				if sent++; sent%3 != 0 {
					w.deliver(id, p)
				}
			}
		}
	}
}

func (w *world) deliver(from string, p envelope) {
	for _, signed := range p.secrets {
		s, err := verify(admin.Mesh, signed)
		if s.Texts != nil && !s.Terms.Admits(w.peers.Find(p.to)) {
			w.Errorf("%s sends %s a value that is not for it", from, p.to)
		}
		if err := errors.Join(err, w.vaults[p.to].add(s)); err != nil {
			w.Fatal(err)
		}
	}
	w.vaults[from].confirm(p.to, p.ticket)
}

// expect settles, and compares what a, b and c hold of a secret.
func (w *world) expect(key Key, want ...string) {
	w.Helper()
	w.settle()
	for i, id := range []string{"a", "b", "c"} {
		var got string
		if e := w.vaults[id].entries[key]; e != nil {
			got = string(e.Texts[""])
		}
		if got != want[i] {
			w.Errorf("%s holds %.20q of %v, want %.20q", id, got, key, want[i])
		}
	}
}

func TestADaemonThatWasAwayBringsNoOldValueBack(t *testing.T) {
	w, key := newWorld(t), Key{Name: "S"}
	w.put(&wire.SecretTerms{Name: "S"}, "old")
	w.expect(key, "old", "old", "old")

	w.peers.Find("c").Alive = false
	w.put(&wire.SecretTerms{Name: "S", Allow: []string{"b"}}, "new")
	w.expect(key, "new", "new", "old")
	w.peers.Find("a").Alive, w.peers.Find("c").Alive = false, true
	w.expect(key, "new", "new", "")

	w.peers.Find("a").Alive = true
	w.put(&wire.SecretTerms{Name: "S", Removed: true}, "")
	w.expect(key, "", "", "")
}

func TestSecretsComeInSeveralEnvelopes(t *testing.T) {
	w, text := newWorld(t), string(make([]byte, envelopeBytes/2))
	for n := range 7 {
		w.put(&wire.SecretTerms{Name: fmt.Sprint("S", n)}, text)
	}
	for n := range 7 {
		w.expect(Key{Name: fmt.Sprint("S", n)}, text, text, text)
	}
	if err := w.vaults["a"].add(sign(admin, &wire.SecretTerms{Name: "BIG"}, map[string][]byte{"": make([]byte, maxBytes)})); !errors.Is(err, ErrFull) {
		t.Errorf("one that does not fit gives %v", err)
	}
}

func TestOnlyUnusedSecretsAreDropped(t *testing.T) {
	for name, c := range map[string]struct {
		state          wire.State
		deploy, keeper string
		want           string
	}{
		"running":              {wire.State_STATE_RUNNING, "v1", "a", "x"},
		"stopped":              {wire.State_STATE_STOPPED, "v1", "a", "x"},
		"failed":               {wire.State_STATE_FAILED, "v1", "a", "x"},
		"finished":             {wire.State_STATE_FINISHED, "v1", "a", "x"},
		"removed":              {wire.State_STATE_REMOVED, "v1", "a", ""},
		"replaced":             {wire.State_STATE_RUNNING, "v2", "a", ""},
		"with a stale listing": {wire.State_STATE_RUNNING, "v0", "away", "x"},
	} {
		t.Run(name, func(t *testing.T) {
			w, key := newWorld(t), Key{Deploy: "v1", Operator: "out"}
			for _, v := range w.vaults {
				v.listings["t"] = &wire.Listing{State: c.state, Deploys: []string{c.deploy}, Keepers: []*wire.Keeper{{Peer: c.keeper, Voter: true}}}
			}
			w.put(&wire.SecretTerms{Topology: "t", Deploy: "v1", Operator: "out", Deny: []string{"c"}}, "x")
			w.expect(key, "x", "x", "")
			w.now = w.now.Add(removedGrace)
			w.expect(key, c.want, c.want, "")
		})
	}
}

func TestAHolderCanNeitherWidenNorForgeASecret(t *testing.T) {
	word, err := admin.Issue(invite.Terms{Role: wire.Role_ROLE_HOST, Expires: time.Now().Add(time.Hour)}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	inv, err := invite.Parse(word)
	if err != nil {
		t.Fatal(err)
	}
	credential, err := admin.Admit(admin.Credential, inv.Bind(invite.KeyOf(keyFrom(2))), time.Now())
	if err != nil {
		t.Fatal(err)
	}
	host, err := invite.NewIdentity(keyFrom(2), credential.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	texts := map[string][]byte{"S": []byte("x")}
	narrow, wide := sign(admin, &wire.SecretTerms{Name: "S", Allow: []string{"b"}}, texts), sign(admin, &wire.SecretTerms{Name: "S"}, texts)
	forged := sign(host, wide.Terms, texts)
	for name, s := range map[string]*wire.Secret{
		"a host's":        forged.signed,
		"a host's value":  {Terms: wide.signed.Terms, Value: host.Sign(invite.ForSecretValue, wide.signed.Value.Payload)},
		"its other terms": {Terms: wide.signed.Terms, Value: narrow.signed.Value},
		"no terms":        {Value: wide.signed.Value},
	} {
		if _, err := verify(admin.Mesh, s); err == nil {
			t.Errorf("a secret is taken with %s", name)
		}
	}
}

func FuzzOnlyItsRecipientOpensAnEnvelope(f *testing.F) {
	sealed, err := seal(roster.PeerID(admin.Key).String(), []*wire.Secret{sign(admin, &wire.SecretTerms{Name: "S"}, nil).signed})
	if secrets, opening := unseal(keyFrom(1), sealed); err != nil || opening != nil || len(secrets) != 1 {
		f.Fatal(err, opening, secrets)
	}
	f.Add(sealed)
	f.Fuzz(func(t *testing.T, sealed []byte) {
		if secrets, err := unseal(keyFrom(2), sealed); err == nil {
			t.Errorf("another key opens it, and finds %v", secrets)
		}
	})
}
