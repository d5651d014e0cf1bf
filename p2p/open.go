package p2p

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/admission"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
	"github.com/wlsp2p/wlsp2p/p2p/internal/store"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

// meetTimeout is how long a newcomer waits for links to the live members. Some may
// be out of its reach, so that is no failure.
const meetTimeout = 2 * time.Second

// A membership is what a daemon needs in order to take part in a mesh.
type membership struct {
	invite.Identity
	roster *roster.Roster
	saved  *wire.Membership // without the roster
}

// Open founds, joins or rejoins a mesh, as cfg says. A first join returns once
// the daemon is admitted, and if it fails leaves cfg.Dir as it was. Otherwise Open
// returns at once, and members are dialled in the background for as long as it
// takes. ctx bounds only the opening.
func Open(ctx context.Context, cfg Config) (_ *Mesh, err error) {
	ip, err := cfg.check()
	if err != nil {
		return nil, err
	}
	var inv *invite.Invite
	if cfg.Invite != "" {
		if inv, err = invite.Parse(cfg.Invite); err != nil {
			return nil, err
		}
		if inv.Browser {
			return nil, invite.ErrBrowser
		}
	}
	ms, err := recall(cfg, inv)
	if err != nil {
		return nil, err
	}
	private := ed25519.NewKeyFromSeed(ms.saved.Seed)
	host, err := transport.NewHost(private, ip)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			host.Close()
		}
	}()
	port, err := host.Listen(cmp.Or(cfg.Port, int(ms.saved.Port)))
	if err != nil && cfg.Port == 0 && ms.saved.Port != 0 {
		port, err = host.Listen(0)
	}
	if err != nil {
		return nil, err
	}
	host.ListenForTabs(port)
	ms.saved.Port = uint32(port)
	ms.saved.Name = cmp.Or(cfg.Name, ms.saved.Name, hostName())

	var alive []string
	switch {
	case ms.roster != nil: // rejoining
	case inv != nil:
		if alive, err = ms.join(ctx, host, inv, cfg.Name != ""); err != nil {
			return nil, err
		}
	default:
		ms.adopt(invite.Found(private), nil)
	}
	m, err := start(cfg, host, ms, inv)
	if err != nil {
		return nil, err
	}
	m.meet(ctx, alive)
	return m, nil
}

// recall returns the membership in cfg.Dir. If the daemon is to found or join a
// mesh, it returns one with nothing but a new key.
func recall(cfg Config, inv *invite.Invite) (*membership, error) {
	saved, err := store.Load(cfg.Dir)
	if err != nil {
		return nil, err
	}
	if saved == nil && inv == nil && cfg.NoFound {
		return nil, fmt.Errorf("%s belongs to no mesh, and founding one is ruled out (--no-found); give an invite", cfg.Dir)
	}
	if saved != nil {
		id, err := invite.NewIdentity(ed25519.NewKeyFromSeed(saved.Seed), saved.Credential)
		if err != nil {
			return nil, store.Damaged(cfg.Dir)
		}
		ms := &membership{saved: saved}
		ms.adopt(id, saved.Roster)
		_, ended := ms.roster.Member(roster.PeerID(id.Key))
		switch {
		case ended == nil && inv != nil && inv.Mesh != id.Mesh:
			return nil, fmt.Errorf("%s belongs to another mesh than the invite; use another --dir, or `wlsp2p leave` that mesh first", cfg.Dir)
		case ended == nil:
			return ms, nil
		case inv != nil: // it starts over, as a new peer
		case id.Lapsed(time.Now()):
			return nil, fmt.Errorf("the guest in %s has expired with its invite; join again with a new one", cfg.Dir)
		case errors.Is(ended, roster.ErrUnknown):
			return nil, store.Damaged(cfg.Dir)
		default:
			return nil, fmt.Errorf("the daemon in %s %w; join again with a new invite", cfg.Dir, ended)
		}
	}
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	return &membership{saved: &wire.Membership{Seed: seed, Port: saved.GetPort(), Name: saved.GetName()}}, nil
}

func (ms *membership) adopt(id invite.Identity, known *wire.Roster) {
	ms.Identity, ms.roster = id, roster.New(id.Mesh, known, time.Now())
	ms.saved.Credential, ms.saved.Roster = id.Bytes(), nil
}

// join trades an invite for a credential, and returns the ids of the live members.
func (ms *membership) join(ctx context.Context, host *transport.Host, inv *invite.Invite, exactName bool) (alive []string, err error) {
	if inv.Expired(time.Now()) {
		return nil, fmt.Errorf("%w, unless this machine's clock is wrong: it says %s", invite.ErrExpired, time.Now().UTC().Format(time.RFC3339))
	}
	private, issuer := ed25519.NewKeyFromSeed(ms.saved.Seed), inv.Issuer()
	reply, err := admission.Join(ctx, host, inv, &wire.JoinRequest{
		Protocol: wire.Protocol, IssuerKey: issuer[:], Admission: inv.Bind(invite.KeyOf(private)),
		Name: ms.saved.Name, ExactName: exactName,
	})
	if err != nil {
		return nil, err
	}
	id, err := invite.NewIdentity(private, reply.Credential)
	if err != nil || id.Mesh != inv.Mesh || id.Issuer != issuer {
		return nil, errNotAdmitted
	}
	ms.adopt(id, reply.Roster)
	ms.saved.Name = reply.Name
	return reply.Alive, nil
}

var errNotAdmitted = errors.New("the daemon that answered could not prove that it belongs to the invite's mesh; ask an admin for a new invite")

// meet waits a moment for the given peers to be alive, so that a newcomer's first
// look at the mesh, and the mesh's at it, is a full one.
func (m *Mesh) meet(ctx context.Context, ids []string) {
	if len(ids) == 0 {
		return
	}
	ctx, met := context.WithTimeout(ctx, meetTimeout)
	defer met()
	defer m.Subscribe(func(peers []*wire.Peer) {
		if !slices.ContainsFunc(peers, func(p *wire.Peer) bool { return !p.Alive && slices.Contains(ids, p.Id) }) {
			met()
		}
	})()
	<-ctx.Done()
}
