package vault

import (
	"bytes"
	"cmp"
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A Key names a secret through all its versions: by Name, or by the other two.
type Key struct{ Name, Deploy, Operator string }

// A Secret is one version of a secret, whose signatures have been checked. It must not be changed.
type Secret struct {
	Terms *wire.SecretTerms
	Texts map[string][]byte // nil without its value

	signed *wire.Secret
}

func sign(admin invite.Identity, terms *wire.SecretTerms, texts map[string][]byte) Secret {
	s := Secret{terms, texts, &wire.Secret{Terms: admin.Sign(invite.ForSecretTerms, wire.Encode(terms))}}
	if texts != nil {
		s.signed.Value = admin.Sign(invite.ForSecretValue, wire.Encode(&wire.SecretValue{Terms: s.signed.Terms.Signature, Texts: texts}))
	}
	return s
}

func verify(mesh invite.MeshID, signed *wire.Secret) (Secret, error) {
	read := func(purpose invite.Purpose, s *wire.Signed, m proto.Message) error {
		if author, err := mesh.Author(purpose, s); err != nil || author.Role != wire.Role_ROLE_ADMIN {
			return errors.New("a secret is not signed by an admin")
		}
		return proto.Unmarshal(s.Payload, m)
	}
	s := Secret{Terms: new(wire.SecretTerms), signed: signed}
	if err := read(invite.ForSecretTerms, signed.Terms, s.Terms); err != nil || signed.Value == nil {
		return s, err
	}
	var value wire.SecretValue
	if err := read(invite.ForSecretValue, signed.Value, &value); err != nil {
		return s, err
	}
	if s.Texts = value.Texts; !bytes.Equal(value.Terms, signed.Terms.Signature) {
		return s, errors.New("a secret's value was signed for other terms")
	}
	return s, nil
}

func keyOf(t *wire.SecretTerms) Key { return Key{t.Name, t.Deploy, t.Operator} }

// supersedes reports whether s is a later version than old, or the same with its value.
func (s Secret) supersedes(old Secret) bool {
	order := cmp.Or(cmp.Compare(s.Terms.SetMs, old.Terms.SetMs), bytes.Compare(s.signed.Terms.Signature, old.signed.Terms.Signature))
	return order > 0 || order == 0 && s.Texts != nil && old.Texts == nil
}

// shareOf returns as much of s as p may have, and whether that is anything.
func (s Secret) shareOf(p *wire.Peer) (Secret, bool) {
	if s.Terms.Admits(p) {
		return s, true
	}
	return Secret{Terms: s.Terms, signed: &wire.Secret{Terms: s.signed.Terms}}, s.Terms.Name != ""
}
