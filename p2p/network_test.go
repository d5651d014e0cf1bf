package p2p

import (
	"io"
	"math"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// hide makes d take no more calls, as if behind a NAT, and returns where it took them.
func (d *daemon) hide() ma.Multiaddr {
	addr := d.address().Addrs[0]
	d.net.Host.Network().(*swarm.Swarm).ListenClose(addr)
	eventually(d.t, "the port is closed", func() bool { return len(d.net.Host.Reachable()) == 0 })
	return addr
}

// listenAnew takes any port, since another program may have the old one by now.
func (d *daemon) listenAnew() {
	check(d.t, d.net.Host.Network().Listen(ma.StringCast("/ip4/127.0.0.1/tcp/0")))
}

// link returns what d has measured of its link to another daemon, or nil.
func (d *daemon) link(to *daemon) *wire.Link { return d.Self().Metrics.Link(to.id()) }

func (d *daemon) hangUp(on *daemon) { d.net.Link(on.net.Host.ID()).Close() }

// forceRelay ends the direct link of two hidden daemons. If both had dialled at once, the other call may yet become one.
func (d *daemon) forceRelay(to *daemon) {
	d.t.Helper()
	eventually(d.t, "the link is relayed", func() bool {
		l := d.net.Link(to.net.Host.ID())
		transport, _, _ := d.Traffic(to.id())
		if l != nil && transport == "tcp" {
			l.Close()
		}
		return transport == "relayed" && d.link(to).GetVia() != ""
	})
}

func TestDaemonsThatCannotDialEachOtherLinkThroughAHost(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	first, second := a.add("first", host), a.add("second", host)
	b := a.add("b", host)
	visitor := a.add("visitor", guest)
	meet(a, b, first, second, visitor)
	b.hide()
	a.hide()
	a.forceRelay(b)

	linked := func(transport string, carriers ...string) {
		t.Helper()
		eventually(t, "a and b are linked by "+transport, func() bool {
			got, _, _ := a.Traffic(b.id())
			there, back := a.link(b), b.link(a)
			return got == transport && there != nil && back != nil && there.Via == back.Via && slices.Contains(carriers, there.Via)
		})
		meet(a, b)
		for _, m := range []proto.Message{text("small"), text(string(make([]byte, 1<<20)))} {
			a.send(b, m)
			b.expect(a, m)
			b.send(a, m)
			a.expect(b, m)
		}
	}
	linked("relayed", first.id(), second.id())

	if a.link(b).GetVia() == second.id() {
		first, second = second, first
	}
	check(t, first.Close())
	linked("relayed", second.id())

	defer a.Subscribe(func(peers []*wire.Peer) {
		if !wire.Peers(peers).Find(b.id()).GetAlive() {
			t.Error("b seemed away while its link became direct")
		}
	})()
	a.listenAnew()
	a.revise(func(card *wire.MemberCard) { setAddrs(card, a.cfg, a.net.Host) })
	linked("tcp", "")

	// With no other host left, only their own link can bring this.
	check(t, second.Close())
	a.hail(b)
}

func TestARelayedLinkBearsGossipAndEndsWithItsPeer(t *testing.T) {
	t.Parallel()
	carrier := found(t, "carrier")
	a, b := carrier.add("a", host), carrier.add("b", host)
	meet(a, b)
	a.hide()
	b.hide()
	a.forceRelay(b)
	carrier.gossip.Close()
	a.hail(b)
	check(t, b.Close())
	a.sees("a (b) carrier")
	eventually(t, "the link is no longer listed", func() bool { return a.link(b) == nil })
}

// narrow forwards calls from one address to another. What the caller sends passes at a
// rate in bytes a second, and all arrives after a delay.
func narrow(t *testing.T, from, to ma.Multiaddr, rate float64, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	pass := func(dst io.WriteCloser, src io.Reader, rate float64) {
		packets := make(chan packet, 1024)
		defer close(packets)
		go func() {
			defer dst.Close()
			for p := range packets {
				select {
				case <-time.After(time.Until(p.due)):
					_, _ = dst.Write(p.data) // the reader of dst notices
				case <-t.Context().Done():
				}
			}
		}()
		for free := time.Now(); ; {
			data := make([]byte, 1024)
			n, err := src.Read(data)
			if err != nil {
				return
			}
			free = free.Add(max(time.Since(free), 0) + time.Duration(float64(n)/rate*float64(time.Second)))
			packets <- packet{data[:n], free.Add(delay)}
		}
	}
	listener, err := manet.Listen(from)
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for caller, err := listener.Accept(); err == nil; caller, err = listener.Accept() {
			var callee net.Conn
			if callee, err = manet.Dial(to); err == nil {
				go pass(callee, caller, rate)
				go pass(caller, callee, math.Inf(1))
			}
		}
	}()
}

func TestASlowAndThinLinkIsMeasured(t *testing.T) {
	t.Parallel()
	const rate, delay = 250_000, 20 * time.Millisecond
	a := found(t, "a")
	b := a.add("b", host)
	a.hide()
	front := b.hide()
	b.listenAnew()
	narrow(t, front, b.address().Addrs[0], rate, delay)
	a.hangUp(b)

	eventually(t, "a probe has found the limit", func() bool {
		l := a.link(b)
		return l.Delay() >= delay && l.GetBandwidth() > rate/2 && l.GetBandwidth() < 2*rate
	})
	eventually(t, "the way back has the delay, and no such limit", func() bool {
		l := b.link(a)
		return l.Delay() >= delay && (l.GetBandwidth() == 0 || l.GetBandwidth() > 2*rate)
	})
	waiting := 0 // seconds' worth
	eventually(t, "our own traffic shows as a queue", func() bool {
		for ; len(b.inbox) > 0; waiting-- {
			<-b.inbox
		}
		for ; waiting < 8; waiting++ {
			a.send(b, &wire.Batch{Lane: string(make([]byte, rate))})
		}
		l := a.link(b)
		return l.GetQueueUs() > l.GetDelayUs() && l.GetTraffic() > rate/2
	})
}

func TestATabsLinkIsMeasured(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	tab := a.addTab("tab", a)
	eventually(t, "it has a delay", func() bool { return a.Self().Metrics.Link(tab.id()).Delay() > 0 })
}

func TestOnlyNearHostsHearOfLinksAndReservations(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	near, far, visitor := a.add("near", host), a.add("far", host), a.add("visitor", guest)
	a.Reserve([]*wire.Reservation{{Peer: a.id(), Topology: "t", Priority: 2, Cores: math.NaN()}})
	visitor.Reserve([]*wire.Reservation{{Topology: "a guest's"}})
	hears := func(d *daemon, reservations int, links ...*daemon) {
		t.Helper()
		eventually(t, d.Self().Name+" has heard what it should", func() bool {
			m := d.peer("a").GetMetrics()
			return len(m.GetReservations()) == reservations && len(m.GetLinks()) == len(links) &&
				!slices.ContainsFunc(links, func(to *daemon) bool { return m.Link(to.id()) == nil })
		})
	}
	hears(far, 1, near, far, visitor)
	a.Confine([]string{near.id(), visitor.id()})
	hears(a, 1, near, far, visitor)
	hears(near, 1, near, visitor)
	hears(far, 0)
	hears(visitor, 0)
	if r := near.peer("a").Metrics.Reservations[0]; r.Priority != 2 || r.Cores != 0 {
		t.Errorf("the reservation is %v", r)
	}

	eventually(t, "gossip reaches all", func() bool {
		a.tell(&wire.Metrics{Battery: new(7.0), Links: []*wire.Link{{Peer: "by gossip"}}})
		return far.peer("a").Metrics.GetBattery() == 7
	})
	hears(far, 0)
	hears(near, 1, near, visitor)
	if m := a.peer("visitor").Metrics; len(m.Links)+len(m.Reservations) > 0 {
		t.Errorf("a guest was believed about %v", m)
	}
}

func TestAPriorityComesFromTheInviteAlone(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	for _, priority := range []float64{-1, 2e6, math.NaN()} {
		_, err := a.Issue(Terms{Role: host, TTL: time.Hour, Priority: priority})
		wantError(t, err, "give a number above 0")
	}
	word, err := a.Issue(Terms{Role: host, TTL: time.Hour, Priority: 2.5})
	check(t, err)
	b := join(t, "b", word)
	b.revise(func(card *wire.MemberCard) { card.Peer.Priority, card.Peer.Leaving = 9, true })
	eventually(t, "the new card has come", func() bool { return a.peer("b").GetLeaving() })
	if got := a.peer("b").Priority; got != 2.5 {
		t.Errorf("its priority is %v", got)
	}
}
