package invite

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// These bound the work that a stranger's credential can ask for.
const (
	maxChain = 32      // admissions
	maxTerms = 2 << 10 // bytes

	// MaxCredential is the size of the largest credential, in bytes.
	MaxCredential = maxChain * (maxTerms + 512)
)

// ErrForeign means that a credential belongs to some other mesh.
var ErrForeign = errors.New("the credential is of another mesh")

// A Credential is a checked chain from a mesh's founder to one peer. It is
// public, and must not be changed.
type Credential struct {
	Terms // of the invite that it joined by
	Mesh  MeshID
	Key   Key

	// The founder has none of these.
	Invite, Issuer, Sponsor Key
	Admitted                time.Time

	chain   *wire.Credential
	encoded []byte
}

// Bytes returns the form that Verify reads.
func (c *Credential) Bytes() []byte { return c.encoded }

// Founder reports whether c is the founder's.
func (c *Credential) Founder() bool { return len(c.chain.Admissions) == 0 }

// Lapsed reports whether c is a guest's, and has ended with its invite.
func (c *Credential) Lapsed(now time.Time) bool {
	return c.Role == wire.Role_ROLE_GUEST && c.Expired(now)
}

// Verify checks every signature in an encoded credential.
func (m MeshID) Verify(encoded []byte) (*Credential, error) {
	c, err := parseCredential(encoded)
	if err != nil {
		return nil, err
	}
	if c.Mesh != m {
		return nil, ErrForeign
	}
	return c, nil
}

func parseCredential(encoded []byte) (*Credential, error) {
	chain := new(wire.Credential)
	if len(encoded) > MaxCredential || proto.Unmarshal(encoded, chain) != nil || len(chain.Admissions) > maxChain {
		return nil, errors.New("malformed credential")
	}
	founder, ok := ParseKey(chain.FounderKey)
	if !ok {
		return nil, errors.New("malformed credential")
	}
	c := &Credential{Terms: Terms{Role: wire.Role_ROLE_ADMIN}, Mesh: meshOf(founder), Key: founder}
	for _, a := range chain.Admissions {
		var err error
		if c, err = c.follow(a); err != nil {
			return nil, fmt.Errorf("invalid credential: %w", err)
		}
	}
	c.chain, c.encoded = chain, encoded
	return c, nil
}

// follow checks an admission by an invite that c issued.
func (c *Credential) follow(a *wire.Admission) (*Credential, error) {
	invite, ok1 := ParseKey(a.InviteKey)
	member, ok2 := ParseKey(a.MemberKey)
	sponsor, ok3 := ParseKey(a.SponsorKey)
	terms, err := parseTerms(a.Terms)
	admitted := time.UnixMilli(a.AdmittedMs)
	switch {
	case !ok1 || !ok2 || !ok3 || err != nil:
		return nil, errors.New("malformed admission")
	case c.Role != wire.Role_ROLE_ADMIN:
		return nil, errors.New("the invite's issuer is not an admin")
	case !c.Key.signed(digest(c.Mesh, forIssue, invite[:], a.Terms), a.IssuerSignature):
		return nil, errors.New("the invite is not signed by its issuer")
	case !invite.signed(digest(c.Mesh, forBinding, member[:]), a.InviteSignature):
		return nil, errors.New("the invite is not bound to this peer")
	case !sponsor.signed(sponsorDigest(c.Mesh, a), a.SponsorSignature):
		return nil, errors.New("the admission is not signed by its sponsor")
	case terms.Expired(admitted):
		return nil, ErrExpired
	}
	return &Credential{
		Terms: terms, Mesh: c.Mesh, Key: member,
		Invite: invite, Issuer: c.Key, Sponsor: sponsor, Admitted: admitted,
	}, nil
}

func sponsorDigest(mesh MeshID, a *wire.Admission) []byte {
	at := binary.BigEndian.AppendUint64(nil, uint64(a.AdmittedMs))
	return digest(mesh, forSponsor, a.InviteKey, a.Terms, a.IssuerSignature, a.MemberKey, at)
}

// Wrote reports whether c's holder signed s for the given purpose.
func (c *Credential) Wrote(purpose Purpose, s *wire.Signed) bool {
	return c.Key.signed(digest(c.Mesh, purpose, s.GetPayload()), s.GetSignature())
}

// Author checks s, and returns the credential of the peer that signed it.
func (m MeshID) Author(purpose Purpose, s *wire.Signed) (*Credential, error) {
	c, err := m.Verify(s.GetCredential())
	if err != nil {
		return nil, err
	}
	if !c.Wrote(purpose, s) {
		return nil, errors.New("the signature does not match")
	}
	return c, nil
}
