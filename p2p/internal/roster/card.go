package roster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	maxCard    = 16 << 10 // bytes, without the credential
	maxTabCard = 2 << 10
	maxName    = 64 // bytes

	maxTabCores = 256
)

// A Card is a peer's signed description of itself, after verification. It must not be changed.
type Card struct {
	*invite.Credential
	ID       peer.ID
	Peer     *wire.Peer // without liveness or metrics
	Addrs    [][]byte   // binary multiaddrs
	TabAddrs []string   // where tabs reach this daemon
	Signed   *wire.Signed

	revision uint64
	left     bool // a tab's last card
}

// SignCard returns id's card in the form that Merge takes.
func SignCard(id invite.Identity, card *wire.MemberCard) (*wire.Signed, error) {
	payload, err := proto.Marshal(card)
	if err != nil {
		return nil, fmt.Errorf("this daemon's labels, capabilities and folders: %w", err)
	}
	if len(payload) > maxCard {
		return nil, fmt.Errorf("this daemon's labels, capabilities and folders must fit in %d bytes; give fewer", maxCard)
	}
	return id.Sign(invite.ForCard, payload), nil
}

func parseCard(c *invite.Credential, s *wire.Signed) (*Card, error) {
	var m wire.MemberCard
	if len(s.Payload) > maxCard || !c.Wrote(invite.ForCard, s) || proto.Unmarshal(s.Payload, &m) != nil {
		return nil, errors.New("malformed card")
	}
	if err := CheckName(m.Peer.GetName()); err != nil {
		return nil, err
	}
	id, p := PeerID(c.Key), m.Peer
	switch {
	case !p.Browser && c.Browser:
		return nil, invite.ErrBrowser
	case !p.Browser:
	case c.Role != wire.Role_ROLE_GUEST:
		return nil, errors.New("only a guest can be a browser")
	case len(s.Payload) > maxTabCard || p.StartedMs <= 0:
		return nil, errors.New("malformed card")
	default: // placement trusts the rest, so a tab has no say in it
		p = &wire.Peer{
			Name: p.Name, Browser: true, Version: p.Version, StartedMs: p.StartedMs,
			Cores: min(p.Cores, maxTabCores), Speed: p.Speed, Capabilities: p.Capabilities, Paused: p.Paused,
		}
		m.Addrs, m.TabAddrs = nil, nil
	}
	p.Id, p.Role, p.View, p.Priority = id.String(), c.Role, c.View, c.Priority
	p.Alive, p.Metrics = false, nil
	if p.Labels == nil {
		p.Labels = c.Labels
	} else {
		maps.Copy(p.Labels, c.Labels)
	}
	return &Card{
		Credential: c, ID: id, Peer: p, Addrs: m.Addrs, TabAddrs: m.TabAddrs, Signed: s,
		revision: m.Revision, left: m.Left && p.Browser,
	}, nil
}

func (c *Card) supersedes(old *Card) bool {
	return cmp.Or(cmp.Compare(c.Peer.StartedMs, old.Peer.StartedMs), cmp.Compare(c.revision, old.revision)) > 0
}

// PeerID returns the libp2p id of the peer with the given key.
func PeerID(key invite.Key) peer.ID {
	// Neither call fails on a key of the right length.
	public, _ := crypto.UnmarshalEd25519PublicKey(key[:])
	id, _ := peer.IDFromPublicKey(public)
	return id
}

// CheckName reports why name cannot be a peer's, if it cannot.
func CheckName(name string) error {
	unfit := func(r rune) bool { return !unicode.IsPrint(r) }
	if name == "" || len(name) > maxName || !utf8.ValidString(name) || strings.ContainsFunc(name, unfit) {
		return fmt.Errorf("%q cannot be a peer's name; choose up to %d bytes of printable text with --name", name, maxName)
	}
	return nil
}

// Suffixed returns name, made unique by the end of the peer's id.
func Suffixed(name string, id peer.ID) string {
	text := id.String()
	suffix := "-" + strings.ToLower(text[len(text)-5:])
	return strings.ToValidUTF8(name[:min(len(name), maxName-len(suffix))], "") + suffix
}
