package admission

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

// JoinProtocol carries one wire.JoinRequest and its wire.JoinReply.
const JoinProtocol = "/wlsp2p/join/1.0.0"

// The largest messages, in bytes.
const (
	MaxRequest = 8 << 10
	MaxRoster  = 32 << 20
)

// Join asks the invite's contacts for admission, in the order in which they
// connect, and returns the first reply that grants it.
func Join(ctx context.Context, h *transport.Host, inv *invite.Invite, request *wire.JoinRequest) (*wire.JoinReply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conns := make(chan network.Conn, len(inv.Contacts))
	for _, c := range inv.Contacts {
		go func() {
			conn, err := h.Dial(ctx, roster.PeerID(c.Key), c.Addrs)
			if err != nil {
				log.Infow("cannot reach a daemon of the invite", "err", err)
			}
			conns <- conn
		}()
	}
	failure := unreachable(h, inv)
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
			failure = CheckVersion("this machine", "the invite's daemon", reply.Protocol)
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

func unreachable(h *transport.Host, inv *invite.Invite) error {
	var tried []string
	for _, c := range inv.Contacts {
		for _, addr := range h.Dialable(c.Addrs) {
			at, _ := transport.Endpoint(addr.Bytes())
			tried = append(tried, at.String())
		}
	}
	if len(tried) == 0 && h.LoopbackOnly() {
		return errors.New("cannot reach any daemon of the invite from a loopback address; leave out --listen")
	}
	return fmt.Errorf("cannot reach any daemon of the invite (tried %s); check that one is running and that no firewall blocks its port, or ask for a new invite", strings.Join(tried, ", "))
}

func ask(ctx context.Context, conn network.Conn, request *wire.JoinRequest) (*wire.JoinReply, error) {
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, admissionTimeout)
	defer cancel()
	s, err := transport.NewStream(ctx, conn, JoinProtocol)
	if err != nil {
		return nil, err
	}
	if err := frame.Write(s, request); err != nil {
		return nil, err
	}
	reply := new(wire.JoinReply)
	return reply, frame.Read(bufio.NewReader(s), MaxRoster, reply)
}
