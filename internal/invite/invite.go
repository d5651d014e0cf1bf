package invite

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	family     = "wls"
	prefix     = family + "1"
	secretSize = 16
)

// Why an invite cannot be used.
var (
	ErrMalformed = errors.New("this is not an invite; run `wlsp2p invite` on an admin's machine, and paste the word that it prints")
	ErrTruncated = errors.New("the invite is cut short or mistyped; copy the whole of it again")
	ErrNewer     = errors.New("the invite is from a newer wlsp2p; upgrade this one")
	ErrExpired   = errors.New("the invite has expired; ask an admin for a new one (`wlsp2p invite`)")
	ErrBrowser   = errors.New("the invite is for browsers; open its link in one, or ask an admin for a daemon's (`wlsp2p invite`)")
)

// Terms are what an invite grants, and until when.
type Terms struct {
	Role    wire.Role
	Expires time.Time
	Labels  map[string]string
	Browser bool   // it admits only tabs
	View    string // NAME/OP or NAME, which its tabs watch

	// Priority is the least that a topology has while a bearer watches it; 0 for none.
	Priority float64
}

// Expired reports whether the invite admits nobody new at time t.
func (terms Terms) Expired(t time.Time) bool { return !t.Before(terms.Expires) }

func parseTerms(b []byte) (Terms, error) {
	var t wire.InviteTerms
	if err := proto.Unmarshal(b, &t); err != nil {
		return Terms{}, err
	}
	if t.Role < wire.Role_ROLE_GUEST || t.Role > wire.Role_ROLE_ADMIN {
		return Terms{}, fmt.Errorf("unknown role %d; the roles are admin, host and guest", t.Role)
	}
	if t.Priority != 0 {
		if err := CheckPriority(t.Priority); err != nil {
			return Terms{}, err
		}
	}
	return Terms{
		Role: t.Role, Expires: time.UnixMilli(t.ExpiresMs), Labels: t.Labels,
		Browser: t.Browser, View: t.View, Priority: t.Priority,
	}, nil
}

// CheckPriority reports why an invite cannot have a priority, if it cannot.
func CheckPriority(priority float64) error {
	if 0 < priority && priority <= topology.MaxPriority {
		return nil
	}
	return fmt.Errorf("an invite cannot have the priority %v; give a number above 0, up to a million", priority)
}

// A Contact is a daemon that the bearer of an invite can ask for admission.
type Contact struct {
	Key   Key
	Addrs [][]byte // binary multiaddrs
}

// An Invite lets any number of peers join a mesh until it expires.
type Invite struct {
	Terms
	Mesh     MeshID
	Contacts []Contact // the first is the issuer

	message *wire.Invitation
	private ed25519.PrivateKey
}

// Issue makes an invite that lists its issuer, at addrs, and then the others.
func (id Identity) Issue(terms Terms, addrs [][]byte, others []Contact) (string, error) {
	if id.Role != wire.Role_ROLE_ADMIN {
		return "", errors.New("only an admin can invite; run this on an admin's machine")
	}
	if len(id.chain.Admissions) >= maxChain {
		return "", fmt.Errorf("this admin is %d invites away from the founder, which is the limit; invite from an older admin", maxChain)
	}
	encoded, err := proto.Marshal(&wire.InviteTerms{
		Role: terms.Role, ExpiresMs: terms.Expires.UnixMilli(), Labels: terms.Labels,
		Browser: terms.Browser, View: terms.View, Priority: terms.Priority,
	})
	if err != nil {
		return "", fmt.Errorf("the invite's labels: %w", err)
	}
	if len(encoded) > maxTerms {
		return "", fmt.Errorf("an invite's labels must fit in %d bytes; use fewer or shorter ones", maxTerms)
	}
	if _, err := parseTerms(encoded); err != nil {
		return "", err
	}

	m := &wire.Invitation{Mesh: id.Mesh[:], Terms: encoded, Secret: make([]byte, secretSize)}
	rand.Read(m.Secret)
	key := KeyOf(inviteKey(id.Mesh, m.Secret))
	m.Signature = ed25519.Sign(id.private, digest(id.Mesh, forIssue, key[:], encoded))
	for _, c := range append([]Contact{{id.Key, addrs}}, others...) {
		m.Contacts = append(m.Contacts, &wire.InviteContact{Key: c.Key[:], Addrs: c.Addrs})
	}
	return format(m), nil
}

func inviteKey(mesh MeshID, secret []byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(digest(mesh, "secret", secret))
}

func format(m *wire.Invitation) string {
	b := marshal(m)
	b = binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
	return prefix + base64.RawURLEncoding.EncodeToString(b)
}

// Parse reads an invite, ignoring the spaces and line breaks that pasting adds.
// It does not look at the expiry.
func Parse(text string) (*Invite, error) {
	text = strings.Join(strings.Fields(text), "")
	body, ok := strings.CutPrefix(text, prefix)
	if !ok {
		if rest, ok := strings.CutPrefix(text, family); ok && rest >= "2" && rest < ":" {
			return nil, ErrNewer
		}
		return nil, ErrMalformed
	}
	b, err := base64.RawURLEncoding.DecodeString(body)
	end := len(b) - crc32.Size
	if err != nil || end <= 0 || crc32.ChecksumIEEE(b[:end]) != binary.BigEndian.Uint32(b[end:]) {
		return nil, ErrTruncated
	}
	return decode(b[:end])
}

func decode(b []byte) (*Invite, error) {
	m := new(wire.Invitation)
	if proto.Unmarshal(b, m) != nil || len(m.Mesh) != len(MeshID{}) || len(m.Contacts) == 0 {
		return nil, ErrMalformed
	}
	terms, err := parseTerms(m.Terms)
	if err != nil {
		return nil, ErrMalformed
	}
	inv := &Invite{Terms: terms, Mesh: MeshID(m.Mesh), message: m}
	for _, c := range m.Contacts {
		key, ok := ParseKey(c.Key)
		if !ok {
			return nil, ErrMalformed
		}
		inv.Contacts = append(inv.Contacts, Contact{key, c.Addrs})
	}
	inv.private = inviteKey(inv.Mesh, m.Secret)
	key := KeyOf(inv.private)
	if !inv.Issuer().signed(digest(inv.Mesh, forIssue, key[:], m.Terms), m.Signature) {
		return nil, ErrMalformed
	}
	return inv, nil
}

// Issuer returns the key of the admin who made the invite.
func (inv *Invite) Issuer() Key { return inv.Contacts[0].Key }

// Bind ties the invite to one peer's key, for a sponsor to countersign. The
// result is of no use to any other peer.
func (inv *Invite) Bind(member Key) *wire.Admission {
	key := KeyOf(inv.private)
	return &wire.Admission{
		Terms:           inv.message.Terms,
		InviteKey:       key[:],
		IssuerSignature: inv.message.Signature,
		MemberKey:       member[:],
		InviteSignature: ed25519.Sign(inv.private, digest(inv.Mesh, forBinding, member[:])),
	}
}

// marshal encodes a message without string fields, which cannot fail.
func marshal(m proto.Message) []byte {
	b, err := proto.Marshal(m)
	if err != nil {
		panic(err)
	}
	return b
}
