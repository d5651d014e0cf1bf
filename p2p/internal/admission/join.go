package admission

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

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

// A daemon that is too busy to answer is asked again, after pauses that double.
const (
	askTimeout = 15 * time.Second
	firstPause = time.Second
	maxAsks    = 7

	// A call that is not even taken may have met a firewall, so it is repeated less often.
	maxUntaken = 3
)

var errBusy = errors.New("the invite's daemons take the call, and do not answer; they may be overloaded, so try again")

// Join asks the invite's contacts for admission, and returns the first reply that grants it.
func Join(ctx context.Context, h *transport.Host, inv *invite.Invite, request *wire.JoinRequest) (*wire.JoinReply, error) {
	for asks, pause := 1, firstPause; ; asks, pause = asks+1, 2*pause {
		reply, timedOut, err := askAll(ctx, h, inv, request)
		if again := errors.Is(err, errBusy) && asks < maxAsks || timedOut && asks < maxUntaken; !again {
			return reply, err
		}
		log.Infow("asking again", "err", err)
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
			return nil, err
		}
	}
}

// askAll asks the contacts in the order in which they connect. If none decides, it reports whether a call has timed out.
func askAll(ctx context.Context, h *transport.Host, inv *invite.Invite, request *wire.JoinRequest) (_ *wire.JoinReply, timedOut bool, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type call struct {
		conn network.Conn
		err  error
	}
	calls := make(chan call, len(inv.Contacts))
	for _, c := range inv.Contacts {
		go func() {
			ctx, cancel := context.WithTimeout(ctx, askTimeout)
			defer cancel()
			conn, err := h.Dial(ctx, roster.PeerID(c.Key), c.Addrs)
			calls <- call{conn, err}
		}()
	}
	failure := unreachable(h, inv)
	for range inv.Contacts {
		c := <-calls
		if c.err != nil {
			if log.Infow("cannot reach a daemon of the invite", "err", c.err); errors.Is(c.err, transport.ErrSlow) {
				failure = errBusy
			}
			timedOut = timedOut || errors.Is(c.err, context.DeadlineExceeded) || errors.Is(c.err, os.ErrDeadlineExceeded)
			continue
		}
		reply, err := ask(ctx, c.conn, request)
		switch {
		case err != nil:
			log.Infow("a daemon of the invite did not answer", "err", err)
			failure = errBusy
		case reply.Protocol != wire.Protocol:
			failure = CheckVersion("this machine", "the invite's daemon", reply.Protocol)
		case reply.Refusal == "":
			return reply, false, nil
		case reply.AskAnother:
			failure = errors.New(reply.Refusal)
		default:
			return nil, false, errors.New(reply.Refusal)
		}
	}
	if ctx.Err() != nil {
		return nil, false, fmt.Errorf("%w: %w", ctx.Err(), failure)
	}
	return nil, timedOut, failure
}

func unreachable(h *transport.Host, inv *invite.Invite) error {
	var tried []string
	for _, c := range inv.Contacts {
		for _, addr := range h.Dialable(c.Addrs) {
			tried = append(tried, transport.Text(addr.Bytes()))
		}
	}
	if len(tried) == 0 && h.LoopbackOnly() {
		return errors.New("cannot reach any daemon of the invite from a loopback address; leave out --listen")
	}
	return fmt.Errorf("cannot reach any daemon of the invite (tried %s); check that one is running and that no firewall blocks its port, or ask for a new invite", strings.Join(tried, ", "))
}

func ask(ctx context.Context, conn network.Conn, request *wire.JoinRequest) (*wire.JoinReply, error) {
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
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
