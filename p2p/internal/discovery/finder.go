package discovery

import (
	"maps"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	logging "github.com/ipfs/go-log/v2"
	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/time/rate"
)

const (
	port = 27740

	// every is the time between the beacons of daemons that see each other, taken together.
	every = 3 * time.Second

	readRate = 100 // beacons a second; the rest are dropped
)

var (
	group4 = net.ParseIP("239.255.77.80") // the system's default lets it go one hop
	group6 = net.ParseIP("ff12::7770:3270")
)

var log = logging.Logger("wlsp2p/link") // one name for all that concerns connecting

// A Finder looks for a daemon's missing members. One goroutine calls its methods.
type Finder struct {
	Credential []byte
	Found      func(peer.ID, netip.AddrPort)

	missing atomic.Pointer[map[peer.ID][]byte]
	addrs   []netip.AddrPort // those that the sockets are for
	sockets []socket
	readers sync.WaitGroup
	due     time.Time
}

type socket struct {
	*net.UDPConn
	group *net.UDPAddr
	at    netip.AddrPort
}

// Look is to be called about once a second, with the addresses that the daemon listens at, the
// credentials of the members that it misses, and how many daemons it sees, itself included.
func (f *Finder) Look(addrs []netip.AddrPort, missing map[peer.ID][]byte, alive int) {
	f.missing.Store(&missing)
	if len(missing) == 0 {
		addrs = nil
	}
	pause := time.Duration(alive) * every
	if !slices.Equal(addrs, f.addrs) {
		f.Close()
		f.open(addrs)
		f.due = time.Now().Add(rand.N(pause - every + 1))
	}
	if time.Until(f.due) > pause { // it has lost more of them
		f.due = time.Now()
	}
	if len(f.sockets) == 0 || time.Now().Before(f.due) {
		return
	}
	f.due = time.Now().Add(pause)
	to := slices.Collect(maps.Values(missing))
	rand.Shuffle(len(to), func(i, j int) { to[i], to[j] = to[j], to[i] })
	for _, s := range f.sockets {
		if _, err := s.WriteToUDP(encode(s.at, f.Credential, to), s.group); err != nil {
			log.Debugw("cannot send a beacon", "from", s.at, "err", err)
		}
	}
}

// open joins the group on the interface of each address. Loopback has none.
func (f *Finder) open(addrs []netip.AddrPort) {
	f.addrs = addrs
	for _, at := range addrs {
		lan := interfaceOf(at.Addr())
		if lan == nil {
			continue
		}
		proto, group := "udp4", &net.UDPAddr{IP: group4, Port: port}
		if at.Addr().Is6() {
			proto, group = "udp6", &net.UDPAddr{IP: group6, Port: port, Zone: lan.Name}
		}
		conn, err := net.ListenMulticastUDP(proto, lan, group)
		if err != nil {
			log.Debugw("cannot look for members", "on", lan.Name, "err", err)
			continue
		}
		f.sockets = append(f.sockets, socket{conn, group, at})
		f.readers.Go(func() { f.read(conn) })
	}
}

func interfaceOf(ip netip.Addr) *net.Interface {
	all, _ := net.Interfaces() // without them there is nowhere to look
	for _, lan := range all {
		addrs, _ := lan.Addrs()
		has := slices.ContainsFunc(addrs, func(a net.Addr) bool {
			prefix, _ := netip.ParsePrefix(a.String())
			return prefix.Addr() == ip
		})
		if has && lan.Flags&(net.FlagMulticast|net.FlagLoopback) == net.FlagMulticast {
			return &lan
		}
	}
	return nil
}

func (f *Finder) read(conn *net.UDPConn) {
	limit, buf := rate.NewLimiter(readRate, readRate), make([]byte, 1<<16) // Windows fails a read that cuts a packet short
	for n, err := conn.Read(buf); err == nil; n, err = conn.Read(buf) {
		if !limit.Allow() {
			continue
		}
		for id, credential := range *f.missing.Load() {
			if at, ok := decode(buf[:n], credential, f.Credential); ok {
				f.Found(id, at)
			}
		}
	}
}

// Close stops looking, until the next Look.
func (f *Finder) Close() {
	for _, s := range f.sockets {
		s.Close()
	}
	f.readers.Wait()
	f.addrs, f.sockets = nil, nil
}
