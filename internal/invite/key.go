package invite

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// A Key is the public key of a peer or of an invite.
type Key [ed25519.PublicKeySize]byte

// KeyOf returns the public half of private.
func KeyOf(private ed25519.PrivateKey) Key {
	return Key(private.Public().(ed25519.PublicKey))
}

// ParseKey returns the key that b holds, if it is of the right length.
func ParseKey(b []byte) (Key, bool) {
	if len(b) != len(Key{}) {
		return Key{}, false
	}
	return Key(b), true
}

// A MeshID names a mesh, and is the root of all trust in it.
type MeshID [16]byte

func meshOf(founder Key) MeshID {
	sum := sha256.Sum256(founder[:])
	return MeshID(sum[:len(MeshID{})])
}

func (m MeshID) String() string { return hex.EncodeToString(m[:]) }

// A Purpose says what a signature is for.
type Purpose string

// The purposes of a wire.Signed.
const (
	ForCard    Purpose = "card"
	ForRemoval Purpose = "removal"
	ForPayload Purpose = "payload" // whatever the layers above the mesh sign

	ForSecretTerms Purpose = "secret terms"
	ForSecretValue Purpose = "secret value"
)

// The purposes of the signatures in an admission.
const (
	forIssue   Purpose = "issue"
	forBinding Purpose = "binding"
	forSponsor Purpose = "sponsor"
)

// digest is what gets signed. Each part is prefixed by its length, so that no
// two lists of parts share one.
func digest(mesh MeshID, purpose Purpose, parts ...[]byte) []byte {
	h := sha256.New()
	for _, part := range append([][]byte{[]byte("wlsp2p/1/" + purpose), mesh[:]}, parts...) {
		h.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
		h.Write(part)
	}
	return h.Sum(nil)
}

func (k Key) signed(digest, signature []byte) bool {
	return ed25519.Verify(k[:], digest, signature)
}
