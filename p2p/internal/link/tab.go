package link

// The daemon's end of a tab's link.

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	manet "github.com/multiformats/go-multiaddr/net"
	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
)

const (
	tabProtocol = "/wlsp2p/tab/1.0.0"

	maxTabFrame = maxHello + maxRequest // bytes
	maxListed   = 64                    // daemons that a tab is told of

	// A tab's beats are read no faster than this, a second. Every daemon checks each new card.
	beatRate, beatBurst = 10, 50

	startingFor = 30 * time.Second
	slackFactor = 10
	maxSlack    = 15 * time.Second
)

// answerTab serves a link that a tab opens.
func (n *Net) answerTab(s network.Stream) {
	if s.Conn().Stat().Direction != network.DirInbound || carrierOf(s.Conn().RemoteMultiaddr()) != "" || !n.claim(s.Conn()) {
		_ = s.Reset()
		return
	}
	defer s.Conn().Close()
	l := newLink(s)
	var hello wire.TabHello
	if frame.Read(l.reader, maxTabFrame, &hello) != nil {
		return
	}
	if err := n.admitTab(l, &hello); err != nil {
		log.Infow("refused a tab", "from", s.Conn().RemoteMultiaddr(), "err", err)
		if frame.Write(s, refusal(err)) == nil {
			_, _ = l.reader.ReadByte() // until it hangs up, having read that
		}
		return
	}
	n.run(l)
}

func (n *Net) admitTab(l *Link, hello *wire.TabHello) error {
	if err := checkVersion("the daemon", "this page", hello.Protocol); err != nil {
		return err
	}
	if !n.maySponsor() {
		return errCannotSponsor
	}
	card, err := n.Roster.AdmitTab(n.Identity, l.Peer, hello, l.ip(), time.Now())
	if err != nil {
		return err
	}
	// The roster's card may be of a later run than this hello, which is then stale.
	var own wire.MemberCard
	if err := proto.Unmarshal(hello.Card.Payload, &own); err != nil {
		return err
	}
	l.Role, l.Tab, l.StartedMs, l.Metrics = card.Role, true, own.Peer.StartedMs, hello.Metrics
	l.slowStart = time.Since(l.stream.Conn().Stat().Opened)
	l.measure.Window = tabWindow
	if l.Metrics != nil { // they are passed on
		l.Metrics.Links, l.Metrics.Reservations = nil, nil
		l.Metrics.ProtoReflect().SetUnknown(nil)
	}
	// A tab dials only when it has lost its link, so the new one always wins.
	if !n.install(l, false) {
		return errRedundant
	}
	return nil
}

// slack returns how many more heartbeats the peer may miss than others. A tab that was
// slow to greet us is on a busy device, and still has its page to start. Dropping it
// would only make it begin again.
func (l *Link) slack() int32 {
	if time.Since(l.Opened) > startingFor {
		return 0
	}
	return int32(min(slackFactor*l.slowStart, maxSlack) / tick)
}

func (l *Link) ip() string {
	ip, _ := manet.ToIP(l.stream.Conn().RemoteMultiaddr())
	return ip.String()
}

// refusal tells a visitor why a tab is not, or is no longer, let in.
func refusal(err error) *wire.TabNews {
	is := func(targets ...error) bool {
		return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
	}
	if m, ok := errors.AsType[mismatch](err); ok && m.theirs < wire.Protocol {
		return &wire.TabNews{Final: true, Refusal: "The mesh has been upgraded since this page was loaded. Reload it."}
	} else if ok {
		return &wire.TabNews{Final: true, Refusal: "This page is newer than the mesh. Upgrade wlsp2p on its daemons, or reload the page."}
	}
	const askAgain = " Ask whoever shared it for a new one."
	switch {
	case is(invite.ErrExpired):
		return &wire.TabNews{Final: true, Refusal: "This link has expired." + askAgain}
	case is(roster.ErrInviteRevoked):
		return &wire.TabNews{Final: true, Refusal: "This link was revoked." + askAgain}
	case is(roster.ErrRevoked):
		return &wire.TabNews{Final: true, Refusal: "An admin has revoked this device's place in the mesh."}
	case is(roster.ErrLeft):
		return &wire.TabNews{Final: true, Refusal: "This device has left the mesh."}
	case is(roster.ErrFull, roster.ErrUnknownIssuer, errCannotSponsor, errRedundant):
		return &wire.TabNews{Refusal: "This daemon cannot take the tab just now."}
	}
	return &wire.TabNews{Final: true, Refusal: "The mesh does not accept this link (" + err.Error() + ")." + askAgain}
}

// listenToTab reads a tab's beats and cards until the link breaks.
func (n *Net) listenToTab(l *Link) {
	limit := rate.NewLimiter(beatRate, beatBurst)
	for {
		var beat wire.TabBeat
		if frame.Read(l.reader, maxTabFrame, &beat) != nil {
			return
		}
		if beat.Card == nil {
			n.hearTab(l)
		}
		if limit.Wait(l.ctx) != nil {
			continue // the link has ended, and the tab has a moment to read why
		}
		l.missed.Store(0)
		known := n.Roster.Tab(l.Peer)
		if beat.Card == nil || known == nil {
			continue
		}
		beat.Card = &wire.Signed{Payload: beat.Card.Payload, Signature: beat.Card.Signature, Credential: known.Bytes()}
		card, err := n.Roster.MergeTab(l.Peer, beat.Card, l.ip(), time.Now())
		if err != nil || card.Peer.StartedMs != l.StartedMs {
			log.Debugw("a tab's card ends its link", "peer", l.Peer, "err", err)
			n.drop(l)
			l.end()
		}
		n.Spread()
		n.OnLiving()
	}
}

// speakToTab sends heartbeats and news, and at the end says why.
func (n *Net) speakToTab(l *Link) {
	card := n.Roster.Tab(l.Peer)
	if card == nil {
		return
	}
	n.listDaemons()
	news := &wire.TabNews{Protocol: wire.Protocol, Credential: card.Bytes(), IceServers: n.ICEServers}
	var name string
	var listed *wire.TabNews
	for ; l.ctx.Err() == nil; news.Reset() {
		if current := n.Name(l.Peer); current != name {
			name, news.Name = current, current
		}
		if current := n.daemons.Load(); current != listed {
			listed, news.Daemons = current, current.Daemons
		}
		n.askTab(l)
		if frame.Write(l.stream, news) != nil {
			return
		}
		select {
		case <-l.beat:
		case <-l.ctx.Done():
		}
	}
	_, err := n.Roster.Member(l.Peer)
	if card.Lapsed(time.Now()) {
		err = invite.ErrExpired
	} else if err == nil || errors.Is(err, roster.ErrUnknown) {
		err = errRedundant
	}
	if frame.Write(l.stream, refusal(err)) == nil {
		_ = l.stream.CloseWrite()
	}
}

// listDaemons replaces the list that tabs are told, if it has changed.
func (n *Net) listDaemons() {
	if list := (&wire.TabNews{Daemons: n.Daemons()}); !proto.Equal(list, n.daemons.Load()) {
		n.daemons.Store(list)
	}
}

// Daemons returns some of the live daemons that take tabs: this one, if it does, and
// then those that have been up the longest.
func (n *Net) Daemons() []*wire.Daemon {
	var cards []*roster.Card
	for _, l := range n.Links() {
		if c, err := n.Roster.Member(l.Peer); err == nil && c.Role >= wire.Role_ROLE_HOST {
			cards = append(cards, c)
		}
	}
	slices.SortFunc(cards, func(a, b *roster.Card) int {
		return cmp.Or(cmp.Compare(a.Peer.StartedMs, b.Peer.StartedMs), cmp.Compare(a.ID, b.ID))
	})
	if self, err := n.Roster.Member(n.Host.ID()); err == nil && self.Role >= wire.Role_ROLE_HOST {
		cards = slices.Insert(cards, 0, self)
	}
	var daemons []*wire.Daemon
	for _, c := range cards[:min(len(cards), maxListed)] {
		daemons = append(daemons, &wire.Daemon{Id: c.Peer.Id, Name: n.Name(c.ID), Addrs: c.TabAddrs})
	}
	return daemons
}
