package p2p

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

func wantWords(t *testing.T, got, words string) {
	t.Helper()
	if !strings.Contains(got, words) {
		t.Errorf("got %q, want it to say %q", got, words)
	}
}

func (d *daemon) dialInfo() (info dialInfo) {
	w := httptest.NewRecorder()
	d.WebSocketHandler().ServeHTTP(w, httptest.NewRequestWithContext(d.t.Context(), http.MethodGet, "/p2p", nil))
	check(d.t, json.Unmarshal(w.Body.Bytes(), &info))
	return info
}

func (d *daemon) webTransport() string {
	addrs := d.dialInfo().Daemons[0].Addrs
	return addrs[slices.IndexFunc(addrs, func(a string) bool { return strings.Contains(a, "/webtransport/certhash/") })]
}

func TestTabIsAdmittedByAnyHost(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	cfg := config(t, "b", a.invite(host))
	cfg.ICEServers = []string{"turn:user:secret@turn.invalid"}
	b := open(t, cfg)
	meet(a, b)
	word, err := a.Issue(Terms{TTL: time.Hour, Labels: map[string]string{"room": "1"}, Browser: true, View: "t/op"})
	check(t, err)

	visitor := a.newTab("a", word)
	claims := visitor.card.Peer
	claims.Cores, claims.Role, claims.View, claims.Leaving = 4, admin, "other/op", true
	claims.Labels, claims.Files, claims.Ips = map[string]string{"trusted": "yes"}, []string{"/"}, []string{"192.0.2.1"}
	l := visitor.dial(b).greet()
	if news := l.first; !strings.HasPrefix(news.Name, "a-") || len(news.Credential) == 0 || len(news.IceServers) != 1 ||
		len(news.Daemons) != 2 || news.Daemons[0].Name != "b" || news.Daemons[1].Id != a.id() {
		t.Fatalf("the tab was told %v", news)
	}
	want := &wire.Peer{
		Id: l.id(), Name: l.first.Name, Role: guest, Browser: true, Cores: 4, StartedMs: 1, Alive: true, View: "t/op",
		Labels: map[string]string{"room": "1"}, Ips: []string{"127.0.0.1"}, Metrics: &wire.Metrics{Battery: new(80.0)},
	}
	for _, d := range []*daemon{a, b} {
		eventually(t, fmt.Sprint("the tab is listed as ", want), func() bool { return proto.Equal(d.peer(want.Name), want) })
		if stored, _ := d.net.Roster.Since(0); len(stored.Cards) != 2 {
			t.Errorf("%d cards are stored", len(stored.Cards))
		}
	}
	if info, _ := json.Marshal(b.dialInfo()); strings.Contains(string(info), "secret") || strings.Contains(string(info), a.id()) {
		t.Errorf("a stranger is told %s", info)
	}

	claims.Name, claims.Paused = "phone", true
	l.revise()
	eventually(t, "the new card has spread", func() bool { return a.peer("phone").GetPaused() })
	if news := receive(t, l.news); news.Name != "phone" {
		t.Errorf("the tab was told %v", news)
	}
}

func TestDialInfo(t *testing.T) {
	t.Parallel()
	cfg := config(t, "a", "")
	cfg.HTTP, cfg.PublicURL = netip.MustParseAddrPort("0.0.0.0:8080"), "https://mesh.invalid/lab/"
	a := open(t, cfg)
	addrs := strings.Join(a.dialInfo().Daemons[0].Addrs, " ")
	udp, _, _ := strings.Cut(a.webTransport(), "/quic-v1/")
	for _, want := range []string{"wss://mesh.invalid/lab/p2p", "ws://127.0.0.1:8080/p2p", "/ip4/127.0.0.1/udp/", udp + "/webrtc-direct/certhash/"} {
		wantWords(t, addrs, want)
	}
	if info := a.add("g", guest).dialInfo(); len(info.Daemons) != 1 || info.Daemons[0].Id != a.id() {
		t.Errorf("a guest, which cannot take tabs, sends them to %v", info.Daemons)
	}
}

func TestTakenUDPPortStopsNothing(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	at, _ := transport.Endpoint(a.net.Host.Reachable()[0])
	if socket, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(at)); err == nil {
		socket.Close()
		t.Error("the daemon does not hold the UDP port of the same number")
	}
	check(t, a.Close())
	if socket, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(at)); err == nil { // or else it is taken anyway
		defer socket.Close()
	}

	a = open(t, a.again())
	l := a.newTab("tab", a.inviteBrowser()).dialAt(a, a.webTransport()).greet()
	if transport, _, _ := a.Traffic(l.id()); transport != "webtransport" {
		t.Errorf("the transport is %q", transport)
	}
}

func TestConfigForTabs(t *testing.T) {
	for _, server := range []string{"stun:h.invalid", "stuns:[::1]:5349", "turn:u:p@ss:word@h.invalid:3478?transport=tcp"} {
		check(t, Config{ICEServers: []string{server}}.checkForTabs())
	}
	for _, server := range []string{"", "h.invalid:3478", "stun://h.invalid", "turn:h.invalid", "turn:u:secret@h/x"} {
		_, err := Config{Dir: "d", ICEServers: []string{server}}.check()
		if wantError(t, err, "--ice-server"); strings.Contains(err.Error(), "secret") {
			t.Errorf("%q shows the password", err)
		}
	}
	for _, url := range []string{"h.invalid", "ftp://h.invalid", "https://", "https://h.invalid/#x"} {
		wantError(t, Config{PublicURL: url}.checkForTabs(), "--public-url")
	}
}

func TestTabsAreToldWhy(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b := a.add("b", host)
	try := func(word string) *tabLink { return a.newTab("tab", word).dial(b).greet() }
	lasting := func(ttl time.Duration) string {
		word, err := a.Issue(Terms{TTL: ttl, Browser: true})
		check(t, err)
		return word
	}
	wantWords(t, try(lasting(time.Nanosecond)).refusal(), "has expired")
	wantWords(t, try(lasting(2*time.Second)).refusal(), "has expired")
	wantWords(t, try(a.invite(host)).refusal(), "only a guest can be a browser")
	refused(t, config(t, "daemon", a.inviteBrowser()), "is for browsers")

	word := a.inviteBrowser()
	revoked, other := try(word), a.newTab("other", word).dial(b).greet()
	a.sees("a b other tab")
	check(t, a.Revoke("tab"))
	wantWords(t, revoked.refusal(), "revoked this device")
	wantWords(t, revoked.dial(a).greet().refusal(), "revoked this device")
	wantWords(t, try(word).refusal(), "link was revoked")
	if news := other.dial(a).greet().first; news.Refusal != "" {
		t.Errorf("a tab that the invite had already admitted was told %v", news)
	}
}

func TestTabLeavesNoTrace(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b := a.add("b", host)
	l := a.addTab("tab", b)
	l.card.Left = true
	l.revise()
	wantWords(t, l.refusal(), "has left")
	for _, d := range []*daemon{a, b} {
		if d.sees("a b"); len(d.net.Roster.Notice().Removals) > 0 {
			t.Error("a removal is stored")
		}
	}
}

func TestTabLivesWhileAnyCarrierDoes(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b := a.add("b", host)
	first := a.addTab("tab", b)
	c := a.add("c", host) // it hears of the tab with its first link
	c.sees("a b c tab")
	second := first.dial(c).greet()

	check(t, b.Close())
	a.sees("a (b) c tab")
	a.sendToTab(second, &wire.Fenced{})
	second.expect(a.id(), false, &wire.Fenced{})

	// A new run outdates the links of the old.
	second.card.Peer.StartedMs++
	third := second.dial(a).greet()
	second.waitClosed()
	eventually(t, "c sees the new run", func() bool { return c.peer("tab").Alive && c.peer("tab").StartedMs == 2 })

	check(t, third.host.Close())
	c.sees("a (b) c (tab)")
}

func TestSilentTabIsDead(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	l := a.newTab("tab", a.inviteBrowser()).dial(a)
	issuer := l.invite.Issuer()
	write(t, l.stream("/wlsp2p/tab/1.0.0"), &wire.TabHello{Protocol: wire.Protocol, Card: l.signedCard(), IssuerKey: issuer[:], Admission: l.invite.Bind(l.signer.Key)})
	a.sees("a tab")
	a.sees("a (tab)")
}

func batchOf(data string) *wire.Batch {
	return &wire.Batch{Lane: "l", To: 1, Records: wire.Pack([]record.Record{{Data: []byte(data)}})}
}

func TestMailIsCarried(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b := a.add("b", host)
	x, y, z := a.addTab("x", a), a.addTab("y", b), a.addTab("z", b)
	b.sees("a b x y z")
	large := batchOf(`"` + strings.Repeat("x", 1<<20) + `"`)

	x.send("", large)
	a.expectFromTab(x, large)
	a.sendToTab(x, &wire.Page{Ticket: 1})
	x.expect("", false, &wire.Page{Ticket: 1})

	x.send(b.id(), &wire.Claim{Instance: 1})
	b.expectFromTab(x, &wire.Claim{Instance: 1})
	b.sendToTab(x, &wire.TabAssign{Round: 1})
	x.expect(b.id(), false, &wire.TabAssign{Round: 1})

	x.send(y.id(), large)
	y.expect(x.id(), true, large)
	z.send(y.id(), &wire.Signal{Offer: "sdp"})
	y.expect(z.id(), true, &wire.Signal{Offer: "sdp"})

	if transport, in, out := a.Traffic(x.id()); transport != "websocket" || in>>20 != 2 || out>>20 != 0 {
		t.Errorf("x's traffic is %q, %d in, %d out", transport, in, out)
	}
	if transport, in, _ := b.Traffic(a.id()); transport != "tcp" || in < 1<<20 { // with any number of probes
		t.Errorf("a's traffic is %q, %d in", transport, in)
	}
}
