package netsim

import (
	"container/heap"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/actors/coordinator/cluster"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Daemons start one by one within joinIn, and topologies come at formedIn.
const joinIn, formedIn = 40 * time.Second, 80 * time.Second

// A Config describes a simulated mesh.
type Config struct {
	Peers       int    `json:"peers"`
	ClusterSize int    `json:"cluster_size"`
	Seed        uint64 `json:"seed"`
}

// A world is a daemon on each node of a network.
type world struct {
	*network
	now     time.Time
	events  events
	serial  int
	frozen  bool // cross traffic holds still
	peers   wire.Peers
	node    map[string]int
	daemons []*daemon
	tenants map[string]*tenant // by the name of its supervisor actor
}

type daemon struct {
	*cluster.Coordinator
	near  []string
	alarm time.Time
	bytes int // that it has sent and received for the hierarchy
}

// newWorld returns one whose hierarchy has formed.
func newWorld(c Config) *world {
	r := rand.New(rand.NewPCG(c.Seed, 1))
	w := &world{
		network: newNetwork(c.Peers, rand.New(rand.NewPCG(c.Seed, 0))), now: time.Unix(0, 0), frozen: true,
		node: map[string]int{}, daemons: make([]*daemon, c.Peers), tenants: map[string]*tenant{},
	}
	for i, turn := range r.Perm(c.Peers) {
		id := fmt.Sprintf("p%05d", i)
		w.node[id] = i
		w.peers = append(w.peers, &wire.Peer{
			Id: id, Name: id, Role: wire.Role_ROLE_ADMIN, Alive: true, Files: []string{"/data"},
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
	for _, id := range near {
		if way := w.way(node, w.node[id]); id != p.Id {
			m.Links = append(m.Links, &wire.Link{Peer: id, DelayUs: uint32(1e6 * way.Delay), Bandwidth: way.Bandwidth})
		}
	}
	w.daemons[node].near = near
	w.step(node, wire.Address{Peer: p.Id}, m)
}

func (w *world) step(node int, from wire.Address, msg any) {
	d, self := w.daemons[node], wire.Address{Peer: w.peers[node].Id, Actor: wire.CoordinatorActor}
	for _, m := range d.Step(w.now, from, msg) {
		w.post(self, m)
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
	w.at(w.now.Add(seconds(w.way(sender, node).Delay)), func() {
		d := w.daemons[node]
		switch body := m.Body.(type) {
		case *wire.LinkReport:
			w.tenants[m.To.Actor].takeLinkReport(from.Peer, body)
		case *wire.LinkSubscription:
			w.widen(node, body.Peers)
			w.step(node, from, body)
		case proto.Message:
			if d != nil {
				size := proto.Size(body)
				d.bytes, w.daemons[sender].bytes = d.bytes+size, w.daemons[sender].bytes+size
				w.step(node, from, body)
				w.widen(node, nil)
			}
		}
	})
}

// widen measures the links that a daemon has come to want.
func (w *world) widen(node int, more []string) {
	d := w.daemons[node]
	near := append(d.Near(), more...)
	if slices.ContainsFunc(near, func(id string) bool { _, has := slices.BinarySearch(d.near, id); return !has }) {
		slices.Sort(near)
		w.measure(node, slices.Compact(near))
	}
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func (w *world) at(t time.Time, do func()) {
	w.serial++
	heap.Push(&w.events, event{t.UnixNano(), w.serial, do})
}

func (w *world) every(period time.Duration, do func()) {
	w.at(w.now.Add(period), func() {
		do()
		w.every(period, do)
	})
}

func (w *world) run(d time.Duration) {
	end := w.now.Add(d)
	for len(w.events) > 0 && w.events[0].at <= end.UnixNano() {
		e := heap.Pop(&w.events).(event)
		w.now = time.Unix(0, e.at)
		e.do()
	}
	w.now = end
}

type event struct {
	at     int64
	serial int
	do     func()
}

// events is a heap.
type events []event

func (e events) Len() int      { return len(e) }
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)   { *e = append(*e, x.(event)) }

func (e events) Less(i, j int) bool {
	return e[i].at < e[j].at || e[i].at == e[j].at && e[i].serial < e[j].serial
}

func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
