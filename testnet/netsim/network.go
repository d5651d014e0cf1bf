// Package netsim runs the real hierarchy and the real controller on generated
// transit-stub networks, in virtual time. A seed decides everything.
//
// Records are a fluid. A topology's own traffic must fit each way that it uses, but does
// not slow the cables beneath, and a move takes no time.
package netsim

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"time"

	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
)

// These are the paper's.
const (
	PaperPeers = 256

	transitNodes  = 128
	stubNodes     = 32
	flowsPerStub  = 900 / 4
	mbps          = 1e6 / 8
	transitCable  = 622 * mbps
	stubCable     = 100 * mbps
	snapshotEvery = 5 * time.Second
)

// These it does not give.
const (
	transitWidth = 0.040 // seconds across the square that a domain's nodes lie in
	stubWidth    = 0.008
	uplinkDelay  = 0.002
	smallFlow    = 0.4 * mbps // on average
	largeFlow    = 15 * mbps
	largeFlows   = 0.05
	flowLife     = 2 * time.Minute // on, and then off, on average
	burst        = 64 << 10        // bytes; a cable's queue is that of M/M/1 with these
	fullest      = 0.95
)

type cable struct{ delay, capacity, load float64 }

// A domain is the transit network or a stub. A stub's node 0 is its gateway.
type domain struct {
	cables [][]*cable
	next   [][]int // on the shortest way, by both ends
	uplink *cable
	joins  int // the transit node at the uplink's other end
}

// A flow is cross traffic at a constant rate.
type flow struct {
	from, to int
	rate     float64
	on       bool
}

// A network numbers the transit nodes first, and then each stub's.
type network struct {
	nodes   int
	transit *domain
	stubs   []*domain
	flows   []flow
	rand    *rand.Rand

	// Ways that have been worked out since cross traffic last changed. The others have no bandwidth.
	exits  []mapping.Way // by node: to the transit network
	across []mapping.Way // by two transit nodes
}

func newNetwork(nodes int, r *rand.Rand) *network {
	n := &network{nodes: nodes, transit: newDomain(min(transitNodes, nodes/2), transitWidth, transitCable, r), rand: r}
	for left := nodes - n.transit.size(); left > 0; left -= stubNodes {
		stub := newDomain(min(left, stubNodes), stubWidth, stubCable, r)
		stub.uplink, stub.joins = &cable{delay: uplinkDelay, capacity: transitCable}, r.IntN(n.transit.size())
		n.stubs = append(n.stubs, stub)
	}
	n.flows = make([]flow, flowsPerStub*(nodes-n.transit.size())/stubNodes)
	for i := range n.flows {
		rate := smallFlow
		if r.Float64() < largeFlows {
			rate = largeFlow
		}
		n.flows[i] = flow{from: n.stubNode(r), to: n.stubNode(r), rate: rate * between(r, 0.5, 1.5)}
	}
	n.toggle(0.5)
	return n
}

func between(r *rand.Rand, low, high float64) float64 { return low + (high-low)*r.Float64() }

func (n *network) stubNode(r *rand.Rand) int {
	return n.transit.size() + r.IntN(n.nodes-n.transit.size())
}

// newDomain joins each node to the nearest before it, and others as Waxman does: the nearer, the likelier.
func newDomain(size int, width, capacity float64, r *rand.Rand) *domain {
	d := new(domain)
	at, far := make([]complex128, size), make([][]float64, size)
	for i := range size {
		at[i], far[i] = complex(r.Float64(), r.Float64()), make([]float64, size)
		d.cables, d.next = append(d.cables, make([]*cable, size)), append(d.next, make([]int, size))
	}
	for i := range size {
		nearest := 0
		for j := range i {
			if cmplx.Abs(at[i]-at[j]) < cmplx.Abs(at[i]-at[nearest]) {
				nearest = j
			}
		}
		for j := range i {
			far[i][j], d.next[i][j], d.next[j][i] = math.Inf(1), j, i
			if length := cmplx.Abs(at[i] - at[j]); j == nearest || r.Float64() < 20/float64(size)*math.Exp(-4*length) {
				far[i][j] = width * length
				d.cables[i][j] = &cable{delay: far[i][j], capacity: capacity}
			}
			far[j][i], d.cables[j][i] = far[i][j], d.cables[i][j]
		}
	}
	for via := range size {
		for i := range size {
			for j := range size {
				if detour := far[i][via] + far[via][j]; detour < far[i][j] {
					far[i][j], d.next[i][j] = detour, d.next[i][via]
				}
			}
		}
	}
	return d
}

func (d *domain) size() int { return len(d.next) }

func (d *domain) walk(from, to int, visit func(*cable)) {
	for ; from != to; from = d.next[from][to] {
		visit(d.cables[from][d.next[from][to]])
	}
}

// walk visits the cables between two nodes. The path does not depend on the load.
func (n *network) walk(from, to int, visit func(*cable)) {
	ends, size := [2]int{from, to}, n.transit.size()
	if n.inOneStub(from, to) {
		n.stubs[(from-size)/stubNodes].walk((from-size)%stubNodes, (to-size)%stubNodes, visit)
		return
	}
	for i, end := range ends {
		if end >= size {
			stub := n.stubs[(end-size)/stubNodes]
			stub.walk((end-size)%stubNodes, 0, visit)
			visit(stub.uplink)
			ends[i] = stub.joins
		}
	}
	n.transit.walk(ends[0], ends[1], visit)
}

func (n *network) inOneStub(a, b int) bool {
	size := n.transit.size()
	return min(a, b) >= size && (a-size)/stubNodes == (b-size)/stubNodes
}

// entry returns the transit node by which a node reaches other domains.
func (n *network) entry(node int) int {
	if size := n.transit.size(); node >= size {
		return n.stubs[(node-size)/stubNodes].joins
	}
	return node
}

// way returns the truth about the way between two nodes. It is sum, put together from remembered parts.
func (n *network) way(from, to int) mapping.Way {
	if n.inOneStub(from, to) {
		return n.sum(from, to)
	}
	part := func(known *mapping.Way, from, to int) mapping.Way {
		if known.Bandwidth == 0 {
			*known = n.sum(from, to)
		}
		return *known
	}
	a, b := n.entry(from), n.entry(to)
	up, across, down := part(&n.exits[from], from, a), part(&n.across[a*n.transit.size()+b], a, b), part(&n.exits[to], to, b)
	return mapping.Way{Delay: up.Delay + across.Delay + down.Delay, Bandwidth: min(up.Bandwidth, across.Bandwidth, down.Bandwidth)}
}

// sum adds up the cables between two nodes.
func (n *network) sum(from, to int) mapping.Way {
	w := mapping.Way{Bandwidth: math.Inf(1)}
	n.walk(from, to, func(c *cable) {
		used := min(c.load/c.capacity, fullest)
		w.Delay += c.delay + burst/c.capacity*used/(1-used)
		w.Bandwidth = min(w.Bandwidth, c.capacity*(1-used))
	})
	return w
}

// toggle starts or stops each flow, with some chance.
func (n *network) toggle(chance float64) {
	n.exits, n.across = make([]mapping.Way, n.nodes), make([]mapping.Way, n.transit.size()*n.transit.size())
	for i := range n.flows {
		if f := &n.flows[i]; n.rand.Float64() < chance {
			change := f.rate
			if f.on = !f.on; !f.on {
				change = -change
			}
			n.walk(f.from, f.to, func(c *cable) { c.load += change })
		}
	}
}
