package admission

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

const maxReserved = 1024 // names

// A Sponsor admits the bearers of invites. Its exported fields must be set before it is used.
type Sponsor struct {
	Self      peer.ID
	Identity  invite.Identity
	Roster    *roster.Roster
	StartedMs int64
	Now       func() time.Time
	Living    func() map[peer.ID]int64 // the StartedMs of each other live peer, in a new map
	Claim     func(network.Conn) bool  // as [Gates.Claim]

	mu       sync.Mutex
	reserved map[peer.ID]reservation
}

// Serve answers a request to join.
func (sp *Sponsor) Serve(s network.Stream) {
	if transport.Of(s.Conn().RemoteMultiaddr()) != transport.TCP || !sp.Claim(s.Conn()) {
		_ = s.Reset()
		return
	}
	var request wire.JoinRequest
	if err := frame.Read(bufio.NewReader(s), MaxRequest, &request); err != nil {
		s.Conn().Close()
		return
	}
	reply, err := sp.admit(s.Conn().RemotePeer(), &request)
	if err != nil {
		log.Infow("refused to admit a peer", "from", s.Conn().RemoteMultiaddr(), "err", err)
		_, otherVersion := errors.AsType[Mismatch](err)
		reply = &wire.JoinReply{
			Refusal:    err.Error(),
			AskAnother: otherVersion || errors.Is(err, roster.ErrUnknownIssuer) || errors.Is(err, ErrCannotSponsor),
		}
	}
	reply.Protocol = wire.Protocol
	if err := frame.Write(s, reply); err != nil {
		log.Debugw("a joining peer hung up", "err", err)
	}
	s.Close()
}

// ErrCannotSponsor means that this daemon is not, or is no longer, a host or an admin.
var ErrCannotSponsor = errors.New("the daemon that the invite lists can no longer admit peers; ask an admin for a new invite")

// MayAdmit reports whether this daemon is a member whose role lets it admit others.
func (sp *Sponsor) MayAdmit() bool {
	self, err := sp.Roster.Member(sp.Self)
	return err == nil && self.Role >= wire.Role_ROLE_HOST
}

func (sp *Sponsor) admit(id peer.ID, request *wire.JoinRequest) (*wire.JoinReply, error) {
	if err := CheckVersion("the invite's daemon", "this machine", request.Protocol); err != nil { // as the joiner reads it
		return nil, err
	}
	if !sp.MayAdmit() {
		return nil, ErrCannotSponsor
	}
	issuer, ok1 := invite.ParseKey(request.IssuerKey)
	key, ok2 := invite.ParseKey(request.Admission.GetMemberKey())
	if !ok1 || !ok2 || roster.PeerID(key) != id {
		return nil, invite.ErrMalformed
	}
	if _, err := sp.Roster.Member(id); !errors.Is(err, roster.ErrUnknown) {
		return nil, errors.New("this key has joined before; join with a new one")
	}
	now := sp.Now()
	credential, err := sp.Roster.Admit(sp.Identity, issuer, request.Admission, now)
	if errors.Is(err, invite.ErrExpired) { // the joiner has found otherwise, so one of the clocks is wrong
		return nil, fmt.Errorf("%w. By the latest clock in the mesh it is %s; `wlsp2p status` there names those that differ", err, now.UTC().Format(time.RFC3339))
	} else if err != nil {
		return nil, err
	}
	living := sp.Living()
	living[sp.Self] = sp.StartedMs
	reply := &wire.JoinReply{Credential: credential.Bytes()}
	if reply.Name, err = sp.reserveName(id, request, living); err != nil {
		return nil, err
	}
	reply.Roster, _ = sp.Roster.Since(0)
	for id := range living {
		reply.Alive = append(reply.Alive, id.String())
	}
	return reply, nil
}

// A reservation holds a name for a peer between its admission and its first link.
type reservation struct {
	name string
	made time.Time
}

func (sp *Sponsor) reserveName(id peer.ID, request *wire.JoinRequest, living map[peer.ID]int64) (string, error) {
	name := request.Name
	if err := roster.CheckName(name); err != nil {
		return "", err
	}
	sp.mu.Lock()
	defer sp.mu.Unlock()
	maps.DeleteFunc(sp.reserved, func(_ peer.ID, p reservation) bool { return time.Since(p.made) > admissionTimeout })
	if len(sp.reserved) >= maxReserved {
		return "", errors.New("too many peers are joining at once; try again")
	}
	var taken bool
	for other, p := range sp.reserved {
		taken = taken || p.name == name && other != id // which may be asking again
	}
	for _, c := range sp.Roster.Members() {
		_, alive := living[c.ID]
		taken = taken || c.Peer.Name == name && (alive || !request.ExactName)
	}
	if taken && request.ExactName {
		return "", fmt.Errorf("the name %q is taken by a live member; choose another with --name", name)
	} else if taken {
		name = roster.Suffixed(name, id)
	}
	if sp.reserved == nil {
		sp.reserved = map[peer.ID]reservation{}
	}
	sp.reserved[id] = reservation{name, time.Now()}
	return name, nil
}

// Release ends the reservation of a peer's name, and reports whether there was one:
// that is, whether this daemon has just admitted the peer.
func (sp *Sponsor) Release(id peer.ID) bool {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	_, ok := sp.reserved[id]
	delete(sp.reserved, id)
	return ok
}
