package link

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
)

const (
	joinProtocol = "/wlsp2p/join/1.0.0"
	maxRequest   = 8 << 10 // bytes
	maxPromises  = 1024
)

// Join asks the invite's contacts for admission, in the order in which they pick
// up, and returns the first one that is granted.
func Join(ctx context.Context, h *Host, inv *invite.Invite, request *wire.JoinRequest) (*wire.JoinReply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conns := make(chan network.Conn, len(inv.Contacts))
	for _, c := range inv.Contacts {
		go func() {
			conn, err := h.dial(ctx, roster.PeerID(c.Key), c.Addrs)
			if err != nil {
				log.Infow("cannot reach a daemon of the invite", "err", err)
			}
			conns <- conn
		}()
	}
	failure := h.unreachable(inv)
	for range inv.Contacts {
		conn := <-conns
		if conn == nil {
			continue
		}
		reply, err := ask(ctx, conn, request)
		switch {
		case err != nil:
			log.Infow("a daemon of the invite did not answer", "err", err)
		case reply.Protocol != wire.Protocol:
			failure = checkVersion("this machine", "the invite's daemon", reply.Protocol)
		case reply.Refusal == "":
			return reply, nil
		case reply.AskAnother:
			failure = errors.New(reply.Refusal)
		default:
			return nil, errors.New(reply.Refusal)
		}
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("%w: %w", ctx.Err(), failure)
	}
	return nil, failure
}

func (h *Host) unreachable(inv *invite.Invite) error {
	var tried []string
	for _, c := range inv.Contacts {
		for _, addr := range h.dialable(c.Addrs) {
			at, _ := Endpoint(addr.Bytes())
			tried = append(tried, at.String())
		}
	}
	if len(tried) == 0 && h.ip.IsLoopback() {
		return errors.New("cannot reach any daemon of the invite from a loopback address; leave out --listen")
	}
	return fmt.Errorf("cannot reach any daemon of the invite (tried %s); check that one is running and that no firewall blocks its port, or ask for a new invite", strings.Join(tried, ", "))
}

func ask(ctx context.Context, conn network.Conn, request *wire.JoinRequest) (*wire.JoinReply, error) {
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, admissionTimeout)
	defer cancel()
	s, err := newStream(ctx, conn, joinProtocol)
	if err != nil {
		return nil, err
	}
	if err := frame.Write(s, request); err != nil {
		return nil, err
	}
	reply := new(wire.JoinReply)
	return reply, frame.Read(bufio.NewReader(s), maxRoster, reply)
}

// sponsor answers a request to join.
func (n *Net) sponsor(s network.Stream) {
	if transportOf(s.Conn().RemoteMultiaddr()) != overTCP || !n.claim(s.Conn()) {
		_ = s.Reset()
		return
	}
	var request wire.JoinRequest
	if err := frame.Read(bufio.NewReader(s), maxRequest, &request); err != nil {
		s.Conn().Close()
		return
	}
	reply, err := n.admit(s.Conn().RemotePeer(), &request)
	if err != nil {
		log.Infow("refused to admit a peer", "from", s.Conn().RemoteMultiaddr(), "err", err)
		_, otherVersion := errors.AsType[mismatch](err)
		reply = &wire.JoinReply{
			Refusal:    err.Error(),
			AskAnother: otherVersion || errors.Is(err, roster.ErrUnknownIssuer) || errors.Is(err, errCannotSponsor),
		}
	}
	reply.Protocol = wire.Protocol
	if err := frame.Write(s, reply); err != nil {
		log.Debugw("a joining peer hung up", "err", err)
	}
	s.Close()
}

var errCannotSponsor = errors.New("the daemon that the invite lists can no longer admit peers; ask an admin for a new invite")

func (n *Net) maySponsor() bool {
	self, err := n.Roster.Member(n.Host.ID())
	return err == nil && self.Role >= wire.Role_ROLE_HOST
}

func (n *Net) admit(id peer.ID, request *wire.JoinRequest) (*wire.JoinReply, error) {
	if err := checkVersion("the invite's daemon", "this machine", request.Protocol); err != nil { // as the joiner reads it
		return nil, err
	}
	if !n.maySponsor() {
		return nil, errCannotSponsor
	}
	issuer, ok1 := invite.ParseKey(request.IssuerKey)
	key, ok2 := invite.ParseKey(request.Admission.GetMemberKey())
	if !ok1 || !ok2 || roster.PeerID(key) != id {
		return nil, invite.ErrMalformed
	}
	if _, err := n.Roster.Member(id); !errors.Is(err, roster.ErrUnknown) {
		return nil, errors.New("this key has joined before; join with a new one")
	}
	credential, err := n.Roster.Admit(n.Identity, issuer, request.Admission, time.Now())
	if err != nil {
		return nil, err
	}
	living := n.Living()
	living[n.Host.ID()] = n.StartedMs
	reply := &wire.JoinReply{Credential: credential.Bytes()}
	if reply.Name, err = n.promiseName(id, request, living); err != nil {
		return nil, err
	}
	reply.Roster, _ = n.Roster.Since(0)
	for id := range living {
		reply.Alive = append(reply.Alive, id.String())
	}
	return reply, nil
}

// A promise holds a name for a peer between its admission and its first link.
type promise struct {
	name string
	made time.Time
}

func (n *Net) promiseName(id peer.ID, request *wire.JoinRequest, living map[peer.ID]int64) (string, error) {
	name := request.Name
	if err := roster.CheckName(name); err != nil {
		return "", err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	maps.DeleteFunc(n.promised, func(_ peer.ID, p promise) bool { return time.Since(p.made) > admissionTimeout })
	if len(n.promised) >= maxPromises {
		return "", errors.New("too many peers are joining at once; try again")
	}
	var taken bool
	for _, p := range n.promised {
		taken = taken || p.name == name
	}
	for _, c := range n.Roster.Members() {
		_, alive := living[c.ID]
		taken = taken || c.Peer.Name == name && (alive || !request.ExactName)
	}
	if taken && request.ExactName {
		return "", fmt.Errorf("the name %q is taken by a live member; choose another with --name", name)
	} else if taken {
		name = roster.Suffixed(name, id)
	}
	n.promised[id] = promise{name, time.Now()}
	return name, nil
}
