package p2p

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"fmt"
	"path/filepath"
	"unicode/utf8"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/vault"
)

// MaxSecret is the size of the largest secret of the mesh, in bytes.
const MaxSecret = 64 << 10

const maxSecretName = 128

func (m *Mesh) openVault(private ed25519.PrivateKey) (err error) {
	c := vault.Config{
		Identity: m.net.Identity, Private: private, Self: m.Self().Id, Peers: m.Peers, Actors: m.mail.System, OnChange: m.announceSecrets,
		Patience: m.net.Patience,
	}
	if !m.cfg.Visitor { // which hears of no listings, and so would never learn what to drop
		c.Path = filepath.Join(m.cfg.Dir, "secrets")
	}
	m.vault, err = vault.Open(c)
	return err
}

// CheckSecret says why a name and a value cannot be a secret of the mesh, if they cannot.
func CheckSecret(name string, value []byte) error {
	switch {
	case !topology.IsVariable(name) || len(name) > maxSecretName:
		return fmt.Errorf("a secret's name has up to %d letters, digits and _, and starts with no digit, such as DB_PASSWORD", maxSecretName)
	case len(value) == 0:
		return fmt.Errorf("the value of %s is empty; give one, or remove the secret", name)
	case len(value) > MaxSecret:
		return fmt.Errorf("the value of %s is longer than the limit of %d KB", name, MaxSecret>>10)
	case bytes.IndexByte(value, 0) >= 0 || !utf8.Valid(value):
		return fmt.Errorf("the value of %s is not UTF-8 text; give text, such as PEM or base64", name)
	}
	return nil
}

// SetSecret sets what ${name} stands for on the admins, and on the daemons that allow
// lists, as place.allow does; if it is empty, on all. It waits a moment for those that are
// alive. Only an admin can set a secret.
func (m *Mesh) SetSecret(ctx context.Context, name string, value []byte, allow []string) error {
	if err := CheckSecret(name, value); err != nil {
		return err
	}
	return m.putSecret(ctx, &wire.SecretTerms{Name: name, Allow: allow}, map[string][]byte{name: value})
}

// RemoveSecret has every daemon drop a secret of the mesh. Only an admin can remove one.
func (m *Mesh) RemoveSecret(ctx context.Context, name string) error {
	return m.putSecret(ctx, &wire.SecretTerms{Name: name, Removed: true}, nil)
}

func (m *Mesh) putSecret(ctx context.Context, terms *wire.SecretTerms, texts map[string][]byte) error {
	if _, err := m.admin("change secrets"); err != nil {
		return err
	}
	if err := m.vault.Put(terms, texts); err != nil {
		return err
	}
	m.vault.Spread(ctx, vault.Key{Name: terms.Name})
	return nil
}

// Secrets returns the terms of the mesh's secrets, sorted by name. They must not be changed.
func (m *Mesh) Secrets() []*wire.SecretTerms { return m.vault.Named() }

// Secret returns what a name in a reference stands for in one operator of a deploy, or
// nothing if this daemon does not hold that. It also reports whether the mesh has a
// secret of that name.
func (m *Mesh) Secret(deploy, operator, name string) (text string, named bool) {
	if !topology.IsVariable(name) {
		return string(m.vault.Get(vault.Key{Deploy: deploy, Operator: operator}).Texts[name]), false
	}
	s := m.vault.Get(vault.Key{Name: name})
	return string(s.Texts[name]), s.Terms != nil && !s.Terms.Removed
}

// SetListing says which deploys of a topology are in use. The secrets of the others are dropped in time.
// A keeper of the topology stays linked to the other keepers.
func (m *Mesh) SetListing(l *Listing) {
	m.vault.SetListing(l)
	m.keep(l.Name, m.fellowKeepers(l))
}

// WatchSecrets is for a daemon that is about to look for secrets. If it finds one missing, it
// calls missed once it has told a supervisor so. Its SecretsRevision then rises as soon as
// its secrets differ from those of now, which has the supervisor try it again.
func (m *Mesh) WatchSecrets() (missed func()) {
	seen := m.vault.Revision()
	return func() {
		m.missedMu.Lock()
		if m.missedAt == nil || seen < *m.missedAt {
			m.missedAt = &seen
		}
		m.missedMu.Unlock()
		m.announceSecrets()
	}
}

// announceSecrets revises our card only if a secret was missed, since every daemon stores each card.
func (m *Mesh) announceSecrets() {
	m.missedMu.Lock()
	due := m.missedAt != nil && *m.missedAt != m.vault.Revision()
	if due {
		m.missedAt = nil
	}
	m.missedMu.Unlock()
	if due && m.ctx.Err() == nil {
		m.revise(func(card *wire.MemberCard) { card.Peer.SecretsRevision++ })
	}
}
