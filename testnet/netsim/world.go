package netsim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/actors/coordinator/cluster"
	"github.com/wlsp2p/wlsp2p/internal/agenda"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Daemons start one by one within joinIn, and topologies come at formedIn.
const joinIn, formedIn = 40 * time.Second, 80 * time.Second

const (
	idLength  = 52                     // of a libp2p peer id, which is most of what the hierarchy's mail holds
	measureIn = 100 * time.Millisecond // a link that the hierarchy has come to want
)

// A Config describes a simulated mesh.
type Config struct {
	Peers       int    `json:"peers"`
	ClusterSize int    `json:"cluster_size"`
	Seed        uint64 `json:"seed"`
}

// A world is a daemon on each node of a network.
type world struct {
	*network
	now      time.Time
	events   agenda.Agenda
	frozen   bool            // cross traffic holds still
	counting bool            // what daemons send
	census   *census         // of links, or nil
	apart    bool            // tenants do not compete
	cut      map[[2]int]bool // the pairs of nodes that cannot reach each other, the lower first
	peers    wire.Peers
	node     map[string]int
	daemons  []*daemon
	tenants  map[string]*tenant // by the name of its supervisor actor
}

type daemon struct {
	*cluster.Coordinator
	near       []string
	alarm      time.Time
	subscribed bool // some topology has asked for its links
	measuring  bool // a look at what it wants measured is on its way

	sent, received int // bytes, of the hierarchy's mail and of heartbeats
}

// lacks reports whether the link to one of some peers is not measured.
func (d *daemon) lacks(peers []string) bool {
	return slices.ContainsFunc(peers, func(id string) bool { _, has := slices.BinarySearch(d.near, id); return !has })
}

// newWorld returns one whose hierarchy has formed.
func newWorld(c Config) *world {
	r := rand.New(rand.NewPCG(c.Seed, 1))
	w := &world{
		network: newNetwork(c.Peers, rand.New(rand.NewPCG(c.Seed, 0))), now: time.Unix(0, 0), frozen: true,
		node: map[string]int{}, daemons: make([]*daemon, c.Peers), tenants: map[string]*tenant{},
	}
	for i, turn := range r.Perm(c.Peers) {
		name := fmt.Sprintf("p%05d", i)
		id := name + strings.Repeat("-", idLength-len(name))
		w.node[id] = i
		w.peers = append(w.peers, &wire.Peer{
			Id: id, Name: name, Role: wire.Role_ROLE_ADMIN, Alive: true, Files: []string{"/data"},
			Cores: 1 << r.IntN(3), Speed: between(r, 0.5, 2), Metrics: &wire.Metrics{Load: between(r, 0, 0.5)},
			StartedMs: joinIn.Milliseconds() * int64(turn) / int64(c.Peers),
		})
	}
	directory := cluster.NewDirectory(w.peers)
	for i, p := range w.peers {
		w.at(time.UnixMilli(p.StartedMs), func() {
			w.daemons[i] = &daemon{Coordinator: cluster.New(cluster.Config{Self: p.Id, Size: c.ClusterSize, Rand: r})}
			w.step(i, wire.Address{Peer: p.Id}, directory)
			w.measure(i, nil)
		})
	}
	w.run(formedIn)
	w.every(snapshotEvery, func() {
		if !w.frozen {
			w.toggle(snapshotEvery.Seconds() / flowLife.Seconds())
			for i, d := range w.daemons {
				w.measure(i, d.Near())
			}
		}
	})
	return w
}

// measure tells a daemon of its links to some peers, and of no others.
func (w *world) measure(node int, near []string) {
	p := w.peers[node]
	m := &wire.Metrics{Load: p.Metrics.Load}
	links := make([]wire.Link, len(near))
	m.Links = make([]*wire.Link, 0, len(near))
	for i, id := range near {
		if l, way := &links[i], w.way(node, w.node[id]); id != p.Id && w.reaches(node, w.node[id]) {
			l.Peer, l.DelayUs, l.Bandwidth = id, uint32(1e6*way.Delay), way.Bandwidth
			m.Links = append(m.Links, l)
		}
	}
	w.daemons[node].near = near
	w.hold(node, near)
	w.step(node, wire.Address{Peer: p.Id}, m)
}

func (w *world) reaches(a, b int) bool {
	return w.peers[a].Alive && w.peers[b].Alive && !w.cut[[2]int{min(a, b), max(a, b)}]
}

func (w *world) step(node int, from wire.Address, msg any) {
	d, self := w.daemons[node], wire.Address{Peer: w.peers[node].Id, Actor: wire.CoordinatorActor}
	for _, m := range d.Step(w.now, from, msg) {
		w.post(self, m)
	}
	if d.subscribed {
		w.measureSoon(node)
	}
	if at := d.Wake(); !at.IsZero() && (!d.alarm.After(w.now) || at.Before(d.alarm)) {
		d.alarm = at
		w.at(at, func() {
			if d.alarm.Equal(at) {
				w.step(node, self, wire.Tick{})
			}
		})
	}
}

func (w *world) post(from wire.Address, m wire.Mail) {
	sender, node := w.node[from.Peer], w.node[m.To.Peer]
	if !w.reaches(sender, node) {
		return
	}
	w.at(w.now.Add(seconds(w.way(sender, node).Delay)), func() {
		d := w.daemons[node]
		w.linger(sender, node)
		switch body := m.Body.(type) {
		case *wire.LinkReport:
			w.tenants[m.To.Actor].takeLinkReport(from.Peer, body)
		case *wire.LinkSubscription:
			d.subscribed = true
			w.step(node, from, body)
		case proto.Message:
			if d != nil {
				if w.counting {
					charge(w.daemons[sender], d, proto.Size(body))
				}
				w.step(node, from, body)
				w.measureSoon(node)
			}
		}
	})
}

// measureSoon brings a daemon's links in line with what it wants, after a moment.
func (w *world) measureSoon(node int) {
	if d := w.daemons[node]; !d.measuring {
		d.measuring = true
		w.at(w.now.Add(measureIn), func() {
			d.measuring = false
			if near := d.Near(); d.lacks(near) {
				w.measure(node, near)
			} else {
				w.hold(node, near)
			}
		})
	}
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func (w *world) at(t time.Time, do func()) { w.events.Add(t, do) }

func (w *world) every(period time.Duration, do func()) {
	w.at(w.now.Add(period), func() {
		do()
		w.every(period, do)
	})
}

func (w *world) run(d time.Duration) {
	end := w.now.Add(d)
	for w.events.Due(end) {
		var do func()
		w.now, do = w.events.Next()
		do()
	}
	w.now = end
}
