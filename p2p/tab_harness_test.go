package p2p

// A tab for tests: a Go libp2p client that speaks the browser peer's protocols.

import (
	"bufio"
	"crypto/ed25519"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/libp2p/go-libp2p"
	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/crypto"
	libp2phost "github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/p2p/security/noise"
	"github.com/libp2p/go-libp2p/p2p/transport/websocket"
	webtransport "github.com/libp2p/go-libp2p/p2p/transport/webtransport"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
)

const mailProtocol = "/wlsp2p/mail/1.0.0"

type tab struct {
	t       *testing.T
	host    libp2phost.Host
	private ed25519.PrivateKey
	invite  *invite.Invite
	signer  invite.Identity
	card    *wire.MemberCard
	inbox   chan tabLetter
	heard   chan *pb.RPC // GossipSub's
}

type tabLetter struct {
	header *wire.MailHeader
	body   proto.Message
}

func (d *daemon) inviteBrowser() string {
	d.t.Helper()
	text, err := d.Issue(Terms{TTL: time.Hour, Browser: true})
	check(d.t, err)
	return text
}

// newTab returns a tab with an invite that d issued. It has not dialled.
func (d *daemon) newTab(name, word string) *tab {
	t := d.t
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	key, err := crypto.UnmarshalEd25519PrivateKey(private)
	check(t, err)
	b := &tab{
		t: t, private: private, card: &wire.MemberCard{Peer: &wire.Peer{Name: name, Browser: true, StartedMs: 1}},
		inbox: make(chan tabLetter, 64), heard: make(chan *pb.RPC, 1024),
	}
	b.host, err = libp2p.New(libp2p.Identity(key), libp2p.NoListenAddrs, libp2p.DisableRelay(), libp2p.DisableMetrics(),
		libp2p.Transport(websocket.New), libp2p.Transport(webtransport.New), libp2p.Security(noise.ID, noise.New),
		libp2p.ResourceManager(&network.NullResourceManager{}))
	check(t, err)
	t.Cleanup(func() { b.host.Close() })

	// Go signs only with a credential. No daemon is shown this one, or knows of it.
	b.invite, err = invite.Parse(word)
	check(t, err)
	c, err := d.net.Identity.Admit(d.net.Identity.Credential, b.invite.Bind(invite.KeyOf(private)), time.UnixMilli(1))
	check(t, err)
	b.signer, err = invite.NewIdentity(private, c.Bytes())
	check(t, err)

	b.host.SetStreamHandler(mailProtocol, func(s network.Stream) {
		for r := bufio.NewReader(s); ; {
			l := tabLetter{header: new(wire.MailHeader)}
			if frame.Read(r, 1<<10, l.header) != nil {
				return
			}
			if l.body = frame.New(l.header.Type); frame.Read(r, wire.MaxMessage, l.body) == nil {
				b.inbox <- l
			}
		}
	})
	b.host.SetStreamHandler(pubsub.GossipSubID_v12, func(s network.Stream) {
		for r, rpc := bufio.NewReader(s), new(pb.RPC); frame.Read(r, 1<<20, rpc) == nil; rpc = new(pb.RPC) {
			b.heard <- rpc
		}
	})
	return b
}

func (b *tab) id() string { return b.host.ID().String() }

func (b *tab) signedCard() *wire.Signed {
	b.card.Revision++
	signed := b.signer.Sign(invite.ForCard, wire.Encode(b.card))
	signed.Credential = nil
	return signed
}

// A tabLink is a tab's connection to one daemon.
type tabLink struct {
	*tab
	daemon peer.ID
	beats  chan *wire.TabBeat
	news   chan *wire.TabNews // all but bare heartbeats; closed with the link
	first  *wire.TabNews
	mail   network.Stream
}

// dial connects through d's WebSocketHandler, and says nothing.
func (b *tab) dial(d *daemon) *tabLink {
	b.t.Helper()
	server := httptest.NewServer(d.WebSocketHandler())
	b.t.Cleanup(server.Close)
	addr, err := manet.FromNetAddr(server.Listener.Addr())
	check(b.t, err)
	return b.dialAt(d, addr.String()+"/ws")
}

func (b *tab) dialAt(d *daemon, addr string) *tabLink {
	b.t.Helper()
	l := &tabLink{tab: b, daemon: d.net.Host.ID(), beats: make(chan *wire.TabBeat, 16), news: make(chan *wire.TabNews, 64)}
	check(b.t, b.host.Network().ClosePeer(l.daemon))
	check(b.t, b.host.Connect(b.t.Context(), peer.AddrInfo{ID: l.daemon, Addrs: []ma.Multiaddr{ma.StringCast(addr)}}))
	return l
}

func (l *tabLink) stream(id protocol.ID) network.Stream {
	l.t.Helper()
	s, err := l.host.NewStream(network.WithNoDial(l.t.Context(), "one connection"), l.daemon, id)
	check(l.t, err)
	return s
}

// greet sends a hello, waits for the answer, and from then on answers heartbeats.
func (l *tabLink) greet() *tabLink {
	l.t.Helper()
	s, issuer := l.stream("/wlsp2p/tab/1.0.0"), l.invite.Issuer()
	check(l.t, frame.Write(s, &wire.TabHello{
		Protocol: wire.Protocol, Card: l.signedCard(), IssuerKey: issuer[:], Admission: l.invite.Bind(l.signer.Key), Metrics: &wire.Metrics{Battery: new(80.0)},
	}))
	go func() {
		defer close(l.news)
		for r, news := bufio.NewReader(s), new(wire.TabNews); frame.Read(r, 1<<20, news) == nil; news = new(wire.TabNews) {
			if proto.Size(news) > 0 {
				l.news <- news
			}
			beat := new(wire.TabBeat)
			if len(l.beats) > 0 {
				beat = <-l.beats
			}
			_ = frame.Write(s, beat) // the next read fails too
		}
	}()
	l.first = receive(l.t, l.news)
	return l
}

// addTab links a new tab to another daemon, by d's invite, and waits until both daemons see it.
func (d *daemon) addTab(name string, to *daemon) *tabLink {
	d.t.Helper()
	l := d.newTab(name, d.inviteBrowser()).dial(to).greet()
	eventually(d.t, name+" is alive", func() bool { return d.peer(name).GetAlive() && to.peer(name).GetAlive() })
	return l
}

// revise sends the tab's card with its next beat.
func (l *tabLink) revise() { l.beats <- &wire.TabBeat{Card: l.signedCard()} }

// refusal waits for the daemon to end the link for good, and returns why.
func (l *tabLink) refusal() string {
	l.t.Helper()
	news := l.first
	for news != nil && news.Refusal == "" {
		news = receive(l.t, l.news)
	}
	if !news.GetFinal() {
		l.t.Fatalf("the link ended with %v", news)
	}
	return news.Refusal
}

func (l *tabLink) waitClosed() {
	l.t.Helper()
	for receive(l.t, l.news) != nil {
		continue
	}
}

// send sends m to the inbox of the link's daemon, or else of the peer with the given id.
func (l *tabLink) send(to string, m proto.Message) {
	l.t.Helper()
	if l.mail == nil {
		l.mail = l.stream(mailProtocol)
	}
	check(l.t, frame.Write(l.mail, &wire.MailHeader{Type: string(proto.MessageName(m)), Target: "inbox", Sender: "me", To: to}, m))
}

// expect checks that the tab's next letter is m, and what its header says of who wrote it.
func (b *tab) expect(from string, fromTab bool, m proto.Message) {
	b.t.Helper()
	got := receive(b.t, b.inbox)
	if got.header.From != from || got.header.FromTab != fromTab || !proto.Equal(got.body, m) {
		b.t.Fatalf("the tab got %v with %v, want %v from %q", got.body, got.header, m, from)
	}
}

func (d *daemon) sendToTab(to *tabLink, m proto.Message) {
	d.system.Root.Send(actor.NewPID(to.id(), "peer"), m)
}

func (d *daemon) expectFromTab(from *tabLink, m proto.Message) {
	d.t.Helper()
	got := receive(d.t, d.inbox)
	if !got.from.Equal(actor.NewPID(from.id(), "me")) || !proto.Equal(got.body.(proto.Message), m) {
		d.t.Fatalf("%s got %.200v from %s, want %.200v from %s", d.Self().Name, got.body, got.from, m, from.id())
	}
}
