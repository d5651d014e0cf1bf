package invite

import (
	"crypto/ed25519"
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// An Identity is a credential together with its private key.
type Identity struct {
	*Credential
	private ed25519.PrivateKey
}

// Found returns the identity of the founder of a new mesh.
func Found(private ed25519.PrivateKey) Identity {
	key := KeyOf(private)
	id, err := NewIdentity(private, marshal(&wire.Credential{FounderKey: key[:]}))
	if err != nil {
		panic(err) // an empty chain has nothing to get wrong
	}
	return id
}

// NewIdentity checks that credential is valid and belongs to private.
func NewIdentity(private ed25519.PrivateKey, credential []byte) (Identity, error) {
	c, err := parseCredential(credential)
	if err != nil {
		return Identity{}, err
	}
	if c.Key != KeyOf(private) {
		return Identity{}, errors.New("the credential is another peer's")
	}
	return Identity{c, private}, nil
}

// Sign returns payload with proof of who wrote it, for MeshID.Author to check.
func (id Identity) Sign(purpose Purpose, payload []byte) *wire.Signed {
	return &wire.Signed{
		Payload:    payload,
		Credential: id.encoded,
		Signature:  ed25519.Sign(id.private, digest(id.Mesh, purpose, payload)),
	}
}

// Admit countersigns the result of Invite.Bind, and returns the new member's
// credential. It fails unless issuer made the invite and it is unexpired at now.
func (id Identity) Admit(issuer *Credential, bound *wire.Admission, now time.Time) (*Credential, error) {
	if bound == nil {
		return nil, ErrMalformed
	}
	a := proto.CloneOf(bound)
	a.SponsorKey, a.AdmittedMs = id.Key[:], now.UnixMilli()
	a.SponsorSignature = ed25519.Sign(id.private, sponsorDigest(id.Mesh, a))
	if _, err := issuer.follow(a); err != nil {
		return nil, err
	}
	return id.Mesh.Verify(marshal(&wire.Credential{
		FounderKey: issuer.chain.FounderKey,
		Admissions: append(slices.Clip(issuer.chain.Admissions), a),
	}))
}
