package link

import (
	"context"
	"errors"
	"fmt"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/admission"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

const (
	linkProtocol = "/wlsp2p/link/1.0.0"

	maxHello = invite.MaxCredential + 1<<10 // bytes; all that a stranger may send
)

var (
	errRedundant = errors.New("the link is not needed")
	errTab       = errors.New("a tab cannot link as a daemon")
)

// greet opens a link on a connection that we have made.
func (d *daemonLinks) greet(conn network.Conn, dialled bool) (*Link, error) {
	s, err := transport.OpenStream(d.table.tasks.ctx, conn, linkProtocol)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(d.table.tasks.ctx, func() { _ = s.Reset() })() // from then on the link has a context of its own
	l := newLink(s)
	l.dialled = dialled
	if err := d.sendHello(l); err != nil {
		return nil, err
	}
	if err := d.readHello(l); err != nil {
		return nil, err
	}
	return l, d.settle(l)
}

// answer serves a link that a peer opens. After hole punching, both have dialled its connection.
func (d *daemonLinks) answer(s network.Stream) {
	if !transport.BetweenDaemons(s.Conn()) || !d.table.gates.Claim(s.Conn()) {
		_ = s.Reset()
		return
	}
	defer s.Conn().Close()
	l := newLink(s)
	err := d.readHello(l)
	if errors.Is(err, roster.ErrRevoked) || errors.Is(err, roster.ErrLeft) {
		l.refuse(err, d.Roster.Notice())
	} else if _, other := errors.AsType[admission.Mismatch](err); other {
		all, _ := d.Roster.Since(0) // by which it lists our release, and hears of revocations
		l.refuse(err, all)
	}
	if err == nil {
		err = d.sendHello(l)
	}
	if err == nil {
		err = d.settle(l)
	}
	if err != nil {
		log.Debugw("refused a link", "peer", l.Peer, "err", err)
		return
	}
	d.serve(l)
}

// refuse answers a hello with why there will be no link.
func (l *Link) refuse(why error, news *wire.Roster) {
	if frame.Write(l.stream, &wire.LinkHello{Protocol: wire.Protocol, Refusal: why.Error()}, news) == nil {
		_, _ = l.reader.ReadByte() // until it hangs up, having read that
	}
}

func (d *daemonLinks) sendHello(l *Link) error {
	return frame.Write(l.stream, &wire.LinkHello{
		Protocol: wire.Protocol, Credential: d.Identity.Bytes(), StartedMs: d.StartedMs, Metrics: d.Metrics(),
		SeenAt: l.stream.Conn().RemoteMultiaddr().Bytes(),
	}, d.table.introduction())
}

// readHello checks that the peer is a member that speaks our protocol.
func (d *daemonLinks) readHello(l *Link) error {
	var hello wire.LinkHello
	if err := frame.Read(l.reader, maxHello, &hello); err != nil {
		return err
	}
	if d.Roster.Tab(l.Peer) != nil {
		return errTab
	}
	if _, err := d.Roster.Member(l.Peer); errors.Is(err, roster.ErrUnknown) {
		c, err := d.Identity.Mesh.Verify(hello.Credential)
		if err != nil {
			return err
		}
		if roster.PeerID(c.Key) != l.Peer {
			return errors.New("it shows another peer's credential")
		}
		if c.Browser {
			return errTab
		}
	}
	// Its cards come before the verdict, because we may have been away while the
	// peer and its sponsor joined.
	var theirs wire.Roster
	if err := frame.Read(l.reader, admission.MaxRoster, &theirs); err != nil {
		return err
	}
	d.members.Merge(&theirs)
	card, err := d.Roster.Member(l.Peer)
	if err != nil {
		return err
	}
	if err := d.versions.Check(l.Peer, d.Name(d.Host.ID()), d.Name(l.Peer), hello.Protocol); err != nil {
		return err
	}
	if hello.Refusal != "" {
		return fmt.Errorf("it says of us: %q", hello.Refusal)
	}
	if p := theirs.Presences; len(p) != 1 || peer.ID(p[0].Peer) != l.Peer || p[0].StartedMs != hello.StartedMs || !d.table.isSound(p[0]) {
		return errors.New("it shows no presence of its own")
	}
	l.Role, l.StartedMs, l.Metrics = card.Role, hello.StartedMs, hello.Metrics
	l.presence, l.seenAt = theirs.Presences[0], hello.SeenAt
	l.told.hold(&theirs)
	return nil
}

// settle ends a handshake, and installs l unless it is redundant. The peer with the lower id decides that.
func (d *daemonLinks) settle(l *Link) error {
	decides := d.Host.ID() < l.Peer
	var first wire.Roster
	if !decides {
		if err := frame.Read(l.reader, admission.MaxRoster, &first); err != nil {
			return err
		}
		d.members.Merge(&first)
	}
	if !d.table.install(l, decides) {
		return errRedundant
	}
	d.hearOfLink(l, &first)
	return nil
}
