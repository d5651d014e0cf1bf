package mesh

// A network with real delays and limits, for kernels without netem. Each namespace
// has a tun device, and this process carries the packets between them.

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	mtu = 1500
	// buffer is how long a packet may queue for a limited path. One that would wait longer is dropped.
	buffer = 200 * time.Millisecond
	// maxInFlight bounds the packets on their way from one machine to another.
	maxInFlight = 4096
)

// A Path is what lies between two machines, the same each way. The zero one is perfect.
type Path struct {
	Delay time.Duration // one way
	Rate  int           // bytes a second; 0 for no limit
	Cut   bool          // every packet is silently dropped
}

// Paths gives the Path between two daemons or browsers, by their names. It is asked in either order.
type Paths func(a, b string) Path

// Sites returns the paths of a network whose machines are at some sites. One that is
// not listed is at a site of its own.
func Sites(within, between Path, sites ...[]string) Paths {
	return func(a, b string) Path {
		if slices.ContainsFunc(sites, func(site []string) bool { return slices.Contains(site, a) && slices.Contains(site, b) }) {
			return within
		}
		return between
	}
}

// But returns the same paths, except for that between two machines.
func (paths Paths) But(a, b string, p Path) Paths {
	return func(x, y string) Path {
		if x == a && y == b || x == b && y == a {
			return p
		}
		return paths(x, y)
	}
}

// Shape changes the path between two daemons of a mesh that has Paths. Packets that
// are on their way still arrive.
func (m *Mesh) Shape(a, b *Daemon, p Path) error {
	s, ok := m.network.(*shaper)
	if !ok {
		return errUnshaped
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	from, to := s.ports[netip.MustParseAddr(a.ip)], s.ports[netip.MustParseAddr(b.ip)]
	s.cable(from, to).Path, s.cable(to, from).Path = p, p
	return nil
}

var errUnshaped = errors.New("this mesh cannot be shaped: set Paths in its Config")

// A shaper is a network. As with a bridge, nothing joins it to the machine's own.
type shaper struct {
	paths  Paths
	links  map[string]int
	closed chan struct{}

	mu     sync.Mutex
	ports  map[netip.Addr]*port
	cables map[[2]*port]*cable // from, to
}

type port struct {
	name string
	tun  *os.File

	send, receive func(packet []byte) // of its machine; the caller holds mu
}

func (p *port) write(data []byte) { _, _ = p.tun.Write(data) } // a network may lose a packet

// A cable carries packets one way, in order.
type cable struct {
	Path
	busyUntil time.Time // with what is queued, at the Rate
	packets   chan packet
}

type packet struct {
	data []byte
	due  time.Time
}

func newShaper(c Config) *shaper {
	return &shaper{paths: c.Paths, links: c.Links, closed: make(chan struct{}), ports: map[netip.Addr]*port{}, cables: map[[2]*port]*cable{}}
}

func (s *shaper) plug(t *thread, name, ip string) (err error) {
	if _, err := t.isolate(); err != nil {
		return err
	}
	p := &port{name: name}
	p.send, p.receive = func(data []byte) { s.route(p, data) }, p.write
	if rate := s.links[name]; rate > 0 {
		up, down := s.lay(Path{Rate: rate}, p.send), s.lay(Path{Rate: rate}, p.receive)
		p.send, p.receive = func(data []byte) { up.send(time.Now(), data) }, func(data []byte) { down.send(time.Now(), data) }
	}
	if p.tun, err = t.openTun("eth0"); err != nil {
		return fmt.Errorf("making a tun device for %s: %w", name, err)
	}
	s.mu.Lock()
	s.ports[netip.MustParseAddr(ip)] = p
	s.mu.Unlock()
	go s.read(p)
	return t.bringUp(ip)
}

// read passes on what a machine sends, until its device is closed.
func (s *shaper) read(from *port) {
	for data := make([]byte, mtu); ; {
		n, err := from.tun.Read(data)
		if err != nil {
			return
		}
		if n < 20 || data[0]>>4 != 4 { // not IPv4
			continue
		}
		s.mu.Lock()
		from.send(data[:n])
		s.mu.Unlock()
	}
}

// route puts a packet on the path to its addressee. The caller holds mu.
func (s *shaper) route(from *port, data []byte) {
	if to := s.ports[netip.AddrFrom4([4]byte(data[16:]))]; to != nil {
		s.cable(from, to).send(time.Now(), data)
	}
}

// cable lays one when it is first needed. The caller holds mu.
func (s *shaper) cable(from, to *port) *cable {
	c := s.cables[[2]*port{from, to}]
	if c == nil {
		c = s.lay(s.paths(from.name, to.name), func(data []byte) { to.receive(data) })
		s.cables[[2]*port{from, to}] = c
	}
	return c
}

// lay returns a cable that ends in a function, which is called with mu held.
func (s *shaper) lay(path Path, end func(packet []byte)) *cable {
	c := &cable{Path: path, packets: make(chan packet, maxInFlight)}
	go s.deliver(c, end)
	return c
}

func (c *cable) send(now time.Time, data []byte) {
	queued := max(c.busyUntil.Sub(now), 0)
	if c.Cut || queued > buffer || len(c.packets) == maxInFlight {
		return
	}
	if c.Rate > 0 {
		queued += time.Duration(len(data)) * time.Second / time.Duration(c.Rate)
	}
	c.busyUntil = now.Add(queued)
	c.packets <- packet{bytes.Clone(data), c.busyUntil.Add(c.Delay)}
}

func (s *shaper) deliver(c *cable, end func(packet []byte)) {
	for {
		select {
		case p := <-c.packets:
			time.Sleep(time.Until(p.due))
			s.mu.Lock()
			end(p.data)
			s.mu.Unlock()
		case <-s.closed:
			return
		}
	}
}

func (s *shaper) close() {
	close(s.closed)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.ports {
		p.tun.Close()
	}
}
