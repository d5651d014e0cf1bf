package link

import (
	"bufio"
	"errors"
	"fmt"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/estimate"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
)

const (
	linkProtocol = "/wlsp2p/link/1.0.0"

	maxHello  = invite.MaxCredential + 1<<10 // bytes; all that a stranger may send
	maxRoster = 32 << 20
)

var (
	errRedundant = errors.New("the link is not needed")
	errTab       = errors.New("a tab cannot link as a daemon")
)

func newLink(s network.Stream) *Link {
	return &Link{
		Peer:   s.Conn().RemotePeer(),
		name:   s.Conn().RemotePeer().String(),
		via:    carrierOf(s.Conn().RemoteMultiaddr()),
		stream: s,
		reader: bufio.NewReader(s),
		beat:   make(chan struct{}, 1),
		closed: make(chan struct{}),
		told:   map[peer.ID]*roster.Card{},
		tabs:   map[peer.ID]int64{},

		measure:   measure{began: time.Now(), Estimator: estimate.Estimator{Window: daemonWindow}},
		reach:     reach{},
		toldReach: new(reach),
	}
}

// greet opens a link on a connection that we dialled.
func (n *Net) greet(conn network.Conn) (*Link, error) {
	s, err := newStream(n.ctx, conn, linkProtocol)
	if err != nil {
		return nil, err
	}
	l := newLink(s)
	if err := n.sendHello(l); err != nil {
		return nil, err
	}
	if err := n.readHello(l); err != nil {
		return nil, err
	}
	return l, n.settle(l)
}

// answer serves a link that a peer opens.
func (n *Net) answer(s network.Stream) {
	if s.Conn().Stat().Direction != network.DirInbound || !betweenDaemons(s.Conn()) || !n.claim(s.Conn()) {
		_ = s.Reset()
		return
	}
	defer s.Conn().Close()
	l := newLink(s)
	err := n.readHello(l)
	if errors.Is(err, roster.ErrRevoked) || errors.Is(err, roster.ErrLeft) {
		l.refuse(err, n.Roster.Notice())
	} else if _, other := errors.AsType[mismatch](err); other {
		all, _ := n.Roster.Since(0) // by which it lists our release, and hears of revocations
		l.refuse(err, all)
	}
	if err == nil {
		err = n.sendHello(l)
	}
	if err == nil {
		err = n.settle(l)
	}
	if err != nil {
		log.Debugw("refused a link", "peer", l.Peer, "err", err)
		return
	}
	n.run(l)
}

// refuse answers a hello with why there will be no link.
func (l *Link) refuse(why error, news *wire.Roster) {
	if frame.Write(l.stream, &wire.LinkHello{Protocol: wire.Protocol, Refusal: why.Error()}, news) == nil {
		_, _ = l.reader.ReadByte() // until it hangs up, having read that
	}
}

func (n *Net) sendHello(l *Link) error {
	var all *wire.Roster
	all, l.sent = n.Roster.Since(0)
	hello := &wire.LinkHello{Protocol: wire.Protocol, Credential: n.Identity.Bytes(), StartedMs: n.StartedMs, Metrics: n.Metrics()}
	return frame.Write(l.stream, hello, all)
}

// readHello learns what the peer knows, and then checks that it is a member that speaks our protocol.
func (n *Net) readHello(l *Link) error {
	var hello wire.LinkHello
	if err := frame.Read(l.reader, maxHello, &hello); err != nil {
		return err
	}
	if n.Roster.Tab(l.Peer) != nil {
		return errTab
	}
	if _, err := n.Roster.Member(l.Peer); errors.Is(err, roster.ErrUnknown) {
		c, err := n.Identity.Mesh.Verify(hello.Credential)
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
	// The roster comes before the verdict, because we may have been away while the
	// peer and its sponsor joined.
	var theirs wire.Roster
	if err := frame.Read(l.reader, maxRoster, &theirs); err != nil {
		return err
	}
	n.Merge(&theirs)
	card, err := n.Roster.Member(l.Peer)
	if err != nil {
		return err
	}
	if err := n.checkMember(l.Peer, hello.Protocol); err != nil {
		return err
	}
	if hello.Refusal != "" {
		return fmt.Errorf("it says of us: %q", hello.Refusal)
	}
	l.Role, l.StartedMs, l.Metrics = card.Role, hello.StartedMs, hello.Metrics
	return nil
}

// settle installs l if the peer with the lower id wants it.
func (n *Net) settle(l *Link) error {
	decides := n.Host.ID() < l.Peer
	var first wire.Roster
	if !decides {
		if err := frame.Read(l.reader, maxRoster, &first); err != nil {
			return err
		}
		n.Merge(&first)
	}
	if !n.install(l, decides) {
		return errRedundant
	}
	n.hearOfLink(l, &first)
	return nil
}
