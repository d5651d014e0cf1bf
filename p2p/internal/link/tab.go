package link

import (
	"cmp"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	manet "github.com/multiformats/go-multiaddr/net"
	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/admission"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

const (
	tabProtocol = "/wlsp2p/tab/1.0.0"

	maxTabFrame = maxHello + admission.MaxRequest // bytes
	maxListed   = 64                              // daemons that a tab is told of

	// A tab's beats are read no faster than this, a second. Every daemon checks each new card.
	beatRate, beatBurst = 10, 50

	startingFor = 30 * time.Second
	slackFactor = 10
	maxSlack    = 15 * time.Second
)

// Tabs is the daemon's end of its links to tabs. It admits them, tells them of the
// daemons, and tells the other daemons of them.
type Tabs struct {
	*Config
	table   *Table
	prober  *Prober
	daemons atomic.Pointer[wire.TabNews] // those that tabs are told of
}

// answerTab serves a link that a tab opens.
func (t *Tabs) answerTab(s network.Stream) {
	if s.Conn().Stat().Direction != network.DirInbound || transport.RelayOf(s.Conn().RemoteMultiaddr()) != "" || !t.table.gates.Claim(s.Conn()) {
		_ = s.Reset()
		return
	}
	defer s.Conn().Close()
	l := newLink(s)
	var hello wire.TabHello
	if frame.Read(l.reader, maxTabFrame, &hello) != nil {
		return
	}
	if err := t.admitTab(l, &hello); err != nil {
		log.Infow("refused a tab", "from", s.Conn().RemoteMultiaddr(), "err", err)
		if frame.Write(s, refusal(err)) == nil {
			_, _ = l.reader.ReadByte() // until it hangs up, having read that
		}
		return
	}
	t.table.run(l, t.speakToTab, t.listenToTab)
}

func (t *Tabs) admitTab(l *Link, hello *wire.TabHello) error {
	if err := admission.CheckVersion("the daemon", "this page", hello.Protocol); err != nil {
		return err
	}
	if !t.table.sponsor.MayAdmit() {
		return admission.ErrCannotSponsor
	}
	card, err := t.Roster.AdmitTab(t.Identity, l.Peer, hello, l.ip(), t.Clock.Latest())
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
	if !t.table.install(l, false) {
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
	if m, ok := errors.AsType[admission.Mismatch](err); ok && m.TheyAreOlder() {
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
	case is(roster.ErrFull, roster.ErrUnknownIssuer, admission.ErrCannotSponsor, errRedundant):
		return &wire.TabNews{Refusal: "This daemon cannot take the tab just now."}
	}
	return &wire.TabNews{Final: true, Refusal: "The mesh does not accept this link (" + err.Error() + ")." + askAgain}
}

// listenToTab reads a tab's beats and cards until the link breaks.
func (t *Tabs) listenToTab(l *Link) {
	limit := rate.NewLimiter(beatRate, beatBurst)
	for {
		var beat wire.TabBeat
		if frame.Read(l.reader, maxTabFrame, &beat) != nil {
			return
		}
		if beat.Card == nil {
			t.prober.hearTab(l)
		}
		if limit.Wait(l.ctx) != nil {
			continue // the link has ended, and the tab has a moment to read why
		}
		l.heard.Store(true)
		known := t.Roster.Tab(l.Peer)
		if beat.Card == nil || known == nil {
			continue
		}
		beat.Card = &wire.Signed{Payload: beat.Card.Payload, Signature: beat.Card.Signature, Credential: known.Bytes()}
		card, err := t.Roster.MergeTab(l.Peer, beat.Card, l.ip(), t.Clock.Now())
		if err != nil || card.Peer.StartedMs != l.StartedMs {
			log.Debugw("a tab's card ends its link", "peer", l.Peer, "err", err)
			t.table.drop(l)
			l.end()
		}
		t.table.Spread()
		t.OnLiving()
	}
}

// speakToTab sends heartbeats and news. When the link ends, it sends the reason.
func (t *Tabs) speakToTab(l *Link) {
	card := t.Roster.Tab(l.Peer)
	if card == nil {
		return
	}
	t.listDaemons()
	news := &wire.TabNews{Protocol: wire.Protocol, Credential: card.Bytes(), IceServers: t.ICEServers}
	var name string
	var listed *wire.TabNews
	for ; l.ctx.Err() == nil; news.Reset() {
		if current := t.Name(l.Peer); current != name {
			name, news.Name = current, current
		}
		if current := t.daemons.Load(); current != listed {
			listed, news.Daemons = current, current.Daemons
		}
		t.prober.askTab(l)
		if frame.Write(l.stream, news) != nil {
			return
		}
		select {
		case <-l.beat:
		case <-l.ctx.Done():
		}
	}
	_, err := t.Roster.Member(l.Peer)
	if card.Lapsed(t.Clock.Now()) {
		err = invite.ErrExpired
	} else if err == nil || errors.Is(err, roster.ErrUnknown) {
		err = errRedundant
	}
	if frame.Write(l.stream, refusal(err)) == nil {
		_ = l.stream.CloseWrite()
	}
}

// listDaemons replaces the list that tabs are told, if it has changed.
func (t *Tabs) listDaemons() {
	if list := (&wire.TabNews{Daemons: t.Daemons()}); !proto.Equal(list, t.daemons.Load()) {
		t.daemons.Store(list)
	}
}

// Daemons returns some of the live daemons that take tabs: this one, if it does, and
// then those that have been up the longest.
func (t *Tabs) Daemons() []*wire.Daemon {
	var cards []*roster.Card
	for id := range t.table.View().Daemons {
		if c, err := t.Roster.Member(id); err == nil && c.Role >= wire.Role_ROLE_HOST {
			cards = append(cards, c)
		}
	}
	slices.SortFunc(cards, func(a, b *roster.Card) int {
		return cmp.Or(cmp.Compare(a.Peer.StartedMs, b.Peer.StartedMs), cmp.Compare(a.ID, b.ID))
	})
	if self, err := t.Roster.Member(t.Host.ID()); err == nil && self.Role >= wire.Role_ROLE_HOST {
		cards = slices.Insert(cards, 0, self)
	}
	var daemons []*wire.Daemon
	for _, c := range cards[:min(len(cards), maxListed)] {
		daemons = append(daemons, &wire.Daemon{Id: c.Peer.Id, Name: t.Name(c.ID), Addrs: c.TabAddrs})
	}
	return daemons
}
