package mapping

import (
	"math"
	"slices"
)

// A Score is what a mapping gives.
type Score struct {
	Utility   float64
	Delay     float64 // along the critical path
	Network   float64 // the most that any path spends between sites
	Bandwidth float64 // capacity over demand on the tightest link, up to 1
	CPU       float64 // likewise on the tightest site
	Narrowest float64 // the least bandwidth of a link in use
	Excess    float64 // by what share it breaks the bounds, and 1 more for each cut
	Cuts      int     // the links in use that do not exist

	// The worst path or link hides all others, so a search needs sums to make headway.
	strain, haul float64
}

// Better reports whether s is to be preferred to t.
func (s Score) Better(t Score) bool {
	for _, less := range [...][2]float64{
		{s.Excess, t.Excess}, {t.Utility, s.Utility}, {s.Delay, t.Delay}, {s.strain, t.strain}, {s.haul, t.haul},
	} {
		if a, b := less[0], less[1]; math.Abs(a-b) > 1e-9*math.Abs(b) {
			return a < b
		}
	}
	return false
}

// A link is a way that a mapping uses.
type link struct {
	from, to int
	bytes    float64
	Way
}

// delay counts a queue that was seen only against a load like the one that caused it.
func (l *link) delay() float64 {
	if l.bytes > 0.7*l.Traffic {
		return l.Delay + l.Queue
	}
	return l.Delay
}

// An arrival is when a record leaves a vertex, at the latest.
type arrival struct {
	time, network float64
	by            int // the vertex before it on that path, or -1
}

// Score evaluates a mapping.
func (p *Problem) Score(m Mapping) Score {
	s := Score{Bandwidth: 1, CPU: 1, Narrowest: math.Inf(1)}
	p.loadSites(m, &s)
	p.loadLinks(m, &s)
	p.walk(m, &s)
	if p.MaxDelay > 0 {
		s.Excess += max(0, s.Delay/p.MaxDelay-1)
	}
	if p.MinBandwidth > 0 {
		s.Excess += max(0, 1-s.Narrowest/p.MinBandwidth)
	}
	s.Utility = p.Worth(s.Delay, s.Bandwidth, s.CPU)
	return s
}

// tighten takes one more demand into a ratio.
func (s *Score) tighten(ratio *float64, capacity, demand float64) {
	if demand > capacity {
		*ratio = min(*ratio, capacity/demand)
		s.strain += 1 - capacity/demand
	}
}

func (p *Problem) loadSites(m Mapping, s *Score) {
	if len(p.cores) != len(p.Sites) {
		p.cores = make([]float64, len(p.Sites))
	}
	for v, site := range m.At {
		fit := &p.Vertices[v].Fits[site]
		p.cores[site] += fit.Cores
		s.tighten(&s.CPU, fit.Most, fit.Cores)
	}
	for _, site := range m.At {
		s.tighten(&s.CPU, p.Sites[site].Cores, p.cores[site])
		p.cores[site] = 0
	}
}

func (p *Problem) loadLinks(m Mapping, s *Score) {
	p.links, p.ends, p.hops = p.links[:0], p.ends[:0], p.hops[:0]
	for v, site := range m.At {
		vertex := &p.Vertices[v]
		for _, in := range vertex.Inputs {
			from := m.At[in.From]
			via := m.via(from, site)
			p.carry(from, via, in.Bytes)
			p.carry(via, site, in.Bytes)
		}
		if vertex.Commits {
			p.carry(site, p.Leader, vertex.Output)
		}
	}
	for i := range p.links {
		l := &p.links[i]
		s.tighten(&s.Bandwidth, l.Bandwidth, l.bytes)
		s.Narrowest = min(s.Narrowest, l.Bandwidth)
		if s.haul += (1 + l.bytes) * l.Delay; l.Cut() {
			s.Cuts, s.Excess = s.Cuts+1, s.Excess+1
		}
	}
}

// via returns the relay between two sites, or else the first of them.
func (m Mapping) via(from, to int) int {
	for _, r := range m.Relays {
		if r.joins(from, to) {
			return r.Via
		}
	}
	return from
}

// carry adds a hop, and its bytes to the link that it takes.
func (p *Problem) carry(from, to int, bytes float64) {
	i, ends := -1, uint64(from)<<32|uint64(to)
	if from != to {
		if i = slices.Index(p.ends, ends); i < 0 {
			i, p.ends, p.links = len(p.ends), append(p.ends, ends), append(p.links, link{from: from, to: to, Way: p.Way(from, to)})
		}
		p.links[i].bytes += bytes
	}
	p.hops = append(p.hops, i)
}

func (p *Problem) crossing(hop int) float64 {
	if i := p.hops[hop]; i >= 0 {
		return p.links[i].delay()
	}
	return 0
}

func (p *Problem) walk(m Mapping, s *Score) {
	p.arrival = p.arrival[:0]
	hop := 0
	for v, site := range m.At {
		vertex, a := &p.Vertices[v], arrival{by: -1}
		for _, in := range vertex.Inputs {
			before, trip := p.arrival[in.From], p.crossing(hop)+p.crossing(hop+1)
			if hop += 2; a.by < 0 || before.time+trip > a.time {
				a.time, a.by = before.time+trip, in.From
			}
			a.network = max(a.network, before.network+trip)
		}
		a.time += vertex.Fits[site].Service
		if vertex.Commits {
			commit := 2*p.crossing(hop) + p.Quorum
			a.time, a.network, hop = a.time+commit, a.network+commit, hop+1
		}
		p.arrival = append(p.arrival, a)
		s.Delay, s.Network = max(s.Delay, a.time), max(s.Network, a.network)
	}
}

// Path returns the vertices on a mapping's critical path, upstream first.
func (p *Problem) Path(m Mapping) (path []int) {
	p.Score(m)
	last := -1
	for v, a := range p.arrival {
		if last < 0 || a.time >= p.arrival[last].time {
			last = v
		}
	}
	for v := last; v >= 0; v = p.arrival[v].by {
		path = append(path, v)
	}
	slices.Reverse(path)
	return path
}

// A Flow is the bytes that a mapping sends from one site straight to another.
type Flow struct {
	From, To         int
	Bytes, Bandwidth float64
}

// Flows lists the links that a mapping uses.
func (p *Problem) Flows(m Mapping) (flows []Flow) {
	p.Score(m)
	for _, l := range p.links {
		flows = append(flows, Flow{l.from, l.to, l.bytes, l.Bandwidth})
	}
	return flows
}
