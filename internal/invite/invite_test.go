package invite

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

var now = time.UnixMilli(1_800_000_000_000)

func key(n byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{n}, ed25519.SeedSize))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func issue(issuer Identity, role wire.Role) string {
	terms := Terms{Role: role, Expires: now.Add(time.Hour), Labels: map[string]string{"site": "lab"}}
	return must(issuer.Issue(terms, [][]byte{{4, 10, 0, 0, 1, 6, 15, 160}}, nil))
}

// admit joins the peer with key n by issuer's invite, with issuer as the sponsor.
func admit(issuer Identity, role wire.Role, n byte) Identity {
	bound := must(Parse(issue(issuer, role))).Bind(KeyOf(key(n)))
	return must(NewIdentity(key(n), must(issuer.Admit(issuer.Credential, bound, now)).Bytes()))
}

func TestInviteRoundTrip(t *testing.T) {
	founder := Found(key(0))
	terms := Terms{Role: wire.Role_ROLE_HOST, Expires: now, Labels: map[string]string{"a": "b"}}
	contacts := []Contact{{founder.Key, [][]byte{{1}, {2}}}, {KeyOf(key(1)), [][]byte{{3}}}}
	word := must(founder.Issue(terms, contacts[0].Addrs, contacts[1:]))
	if !regexp.MustCompile(`^wls1[\w-]+$`).MatchString(word) {
		t.Errorf("%q is not one shell-safe word", word)
	}
	got := must(Parse("\t " + word[:2] + "\r\n" + word[2:70] + " \n" + word[70:] + "\n"))
	if !reflect.DeepEqual(got.Terms, terms) || !reflect.DeepEqual(got.Contacts, contacts) || got.Mesh != founder.Mesh {
		t.Errorf("got %+v", got)
	}
}

func TestBadInvites(t *testing.T) {
	word := issue(Found(key(0)), wire.Role_ROLE_GUEST)
	promoted := must(Parse(word)).message
	promoted.Terms = marshal(&wire.InviteTerms{Role: wire.Role_ROLE_ADMIN, ExpiresMs: now.UnixMilli()})
	cases := map[string]error{
		"": ErrMalformed, "hello": ErrMalformed, format(promoted): ErrMalformed,
		"wls2abc": ErrNewer, word + "AAAA": ErrTruncated, word[:50] + "!" + word[51:]: ErrTruncated,
	}
	for end := len(prefix); end < len(word); end++ {
		cases[word[:end]] = ErrTruncated
	}
	for text, want := range cases {
		if _, err := Parse(text); !errors.Is(err, want) {
			t.Errorf("Parse(%q) = %v, want %v", text, err, want)
		}
	}
}

func TestChain(t *testing.T) {
	founder := Found(key(0))
	second := admit(founder, wire.Role_ROLE_ADMIN, 1)
	third := admit(second, wire.Role_ROLE_GUEST, 2)
	c := must(founder.Mesh.Author(ForPayload, third.Sign(ForPayload, []byte("x"))))
	if c.Key != third.Key || c.Role != wire.Role_ROLE_GUEST || c.Issuer != second.Key || c.Labels["site"] != "lab" {
		t.Errorf("got %+v", c)
	}
	if later := now.Add(time.Hour); third.Lapsed(now) || !third.Lapsed(later) || second.Lapsed(later) {
		t.Error("only a guest ends with its invite")
	}
	if a, b := issue(founder, wire.Role_ROLE_HOST), issue(second, wire.Role_ROLE_HOST); len(a) != len(b) {
		t.Errorf("invites grow with the chain, from %d to %d", len(a), len(b))
	}
	if _, err := founder.Mesh.Author(ForRemoval, third.Sign(ForPayload, nil)); err == nil {
		t.Error("a signature served another purpose")
	}
	if _, err := Found(key(9)).Mesh.Verify(third.Bytes()); !errors.Is(err, ErrForeign) {
		t.Errorf("in another mesh: %v", err)
	}
	if _, err := NewIdentity(key(9), third.Bytes()); err == nil {
		t.Error("a credential served another key")
	}
}

func TestOnlyAdminsIssue(t *testing.T) {
	founder := Found(key(0))
	host := admit(founder, wire.Role_ROLE_HOST, 1)
	if _, err := host.Issue(Terms{Role: wire.Role_ROLE_GUEST}, nil, nil); err == nil {
		t.Error("a host issued an invite")
	}
	honest := *host.Credential
	host.Role = wire.Role_ROLE_ADMIN
	bound := must(Parse(issue(host, wire.Role_ROLE_ADMIN))).Bind(KeyOf(key(2)))
	if _, err := founder.Admit(&honest, bound, now); err == nil {
		t.Error("a host's invite admitted a peer")
	}
	if _, err := host.Admit(host.Credential, bound, now); err == nil {
		t.Error("a chain through a host verified")
	}
}

func TestIssueChecksTerms(t *testing.T) {
	for _, terms := range []Terms{{}, {Role: wire.Role_ROLE_HOST, Labels: map[string]string{"k": strings.Repeat("v", maxTerms)}}} {
		if _, err := Found(key(0)).Issue(terms, nil, nil); err == nil {
			t.Errorf("issued %.80v", terms)
		}
	}
}

func TestExpiredInviteAdmitsNobody(t *testing.T) {
	founder := Found(key(0))
	inv := must(Parse(issue(founder, wire.Role_ROLE_HOST)))
	if _, err := founder.Admit(founder.Credential, inv.Bind(KeyOf(key(1))), inv.Expires); !errors.Is(err, ErrExpired) {
		t.Errorf("got %v", err)
	}
}

func TestCredentialIsNoInvite(t *testing.T) {
	founder := Found(key(0))
	copied := proto.CloneOf(admit(founder, wire.Role_ROLE_HOST, 1).chain.Admissions[0])
	other := KeyOf(key(2))
	copied.MemberKey = other[:]
	if _, err := founder.Admit(founder.Credential, copied, now); err == nil {
		t.Error("a member's admission let another peer in")
	}
}

func TestEveryByteOfACredentialCounts(t *testing.T) {
	founder := Found(key(0))
	good := admit(founder, wire.Role_ROLE_HOST, 1)
	for i := range good.Bytes() {
		bad := bytes.Clone(good.Bytes())
		bad[i] ^= 1
		// Damage may hide the admission, and leave the founder's own credential.
		if c, err := founder.Mesh.Verify(bad); err == nil && !c.Founder() {
			t.Errorf("byte %d can change", i)
		}
	}
}

func FuzzParse(f *testing.F) {
	word := issue(Found(key(0)), wire.Role_ROLE_HOST)
	f.Add([]byte(word))
	f.Add(marshal(must(Parse(word)).message))
	f.Fuzz(func(t *testing.T, b []byte) {
		inv, err := Parse(string(b))
		if err != nil {
			inv, err = decode(b) // past the checksum, which a fuzzer would never guess
		}
		if err != nil {
			return
		}
		if again, err := Parse(format(inv.message)); err != nil || again.Issuer() != inv.Issuer() {
			t.Errorf("a parsed invite does not parse again: %v", err)
		}
	})
}

func FuzzVerify(f *testing.F) {
	founder := Found(key(0))
	member := admit(founder, wire.Role_ROLE_HOST, 1)
	f.Add(member.Bytes())
	f.Fuzz(func(t *testing.T, b []byte) {
		c, err := founder.Mesh.Verify(b)
		if err == nil && c.Key != founder.Key && (c.Key != member.Key || c.Role != member.Role) {
			t.Errorf("forged %+v", c)
		}
	})
}
