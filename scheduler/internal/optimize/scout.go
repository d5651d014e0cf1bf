package optimize

// A cluster's summary says little of a member whose own link is congested, and the way around such a
// link is through one particular neighbour, often in another cluster. So in a large mesh the daemons
// that a graph uses go through the clusters around them, the nearest first, for peers that are on their way.

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/network"
)

// These bound the work of scouts, whatever the size of the mesh. They were fitted to simulated meshes of 10,000 peers.
const (
	maxScouts     = 24
	scoutFor      = 40 * time.Second // from the start of a sweep
	maxProbe      = 128              // peers
	openAhead     = 2                // leads of each level
	maxNewOpening = 40               // within roundPatience; each costs the supervisor a link

	// What an anchor needs to get round its own congested link looks useless from anywhere else. So it
	// measures its nearest districts even if another scout has.
	ownDistricts = 3
)

// A district is a cluster of this level, or the top if that is lower. Its coordinator can name all the peers in it.
const districtLevel = 2

// A scout is one daemon's progress through the clusters around it. Its slices are replaced, never changed.
type scout struct {
	rounds    int
	own       []network.Cluster // those that it is under, where it starts
	leads     []lead            // the nearest first
	probing   []probe
	districts []string // the coordinators of those that it has probed, in order
}

// A lead is a cluster that a scout has heard of.
type lead struct {
	network.Cluster
	delay   float64  // to its coordinator
	members []string // that are left, once the scout has begun on it
}

// A probe is some members of a lead that a scout is measuring: peers of a district, or else coordinators.
type probe struct {
	level   uint32
	members []string
	partner string // a daemon elsewhere that measures them too; above a district the scout itself
	since   time.Time
}

// An opening is a request to a coordinator for its members, and for theirs.
type opening struct {
	asked  time.Time
	answer *wire.Cluster
	taken  bool // it is a district, and some scout has begun on it
}

// members lists those that a scout is to measure.
func (o opening) members() (ids []string) {
	for _, m := range o.answer.Members {
		if o.answer.Level == districtLevel {
			ids = append(ids, m.Members...)
		} else {
			ids = append(ids, m.Peer)
		}
	}
	return ids
}

// scout takes each scout one round on. It returns their finds, and by daemon the peers to measure.
func (d *Descent) scout() (finds []find, probes map[string][]string) {
	daemons, scouts, probes := d.scouts(), d.State.scouts, map[string][]string{}
	for c, o := range d.State.opened {
		o.answer = cmp.Or(d.View.Described(c), o.answer)
		d.State.opened[c] = o
	}
	for _, daemon := range slices.Sorted(maps.Keys(scouts)) {
		s, found := d.takeStock(scouts[daemon], daemon)
		if scouts[daemon], finds = s, append(finds, found...); len(s.probing) == 0 && !slices.Contains(daemons, daemon) {
			delete(scouts, daemon)
		}
	}
	d.State.Scouting = false
	for i, daemon := range daemons {
		s := scouts[daemon]
		if s.own == nil {
			s = newScout(d.View.Chain(daemon))
		}
		// The partner stands in for each other scout in turn. Those have enough to measure, while the
		// coordinator that one has last turned to is idle, and has a link to the supervisor already.
		partner := daemons[(i+1+s.rounds%max(len(daemons)-1, 1))%len(daemons)]
		if near := scouts[partner].districts; len(near) > 0 && near[len(near)-1] != daemon {
			partner = near[len(near)-1]
		}
		s = d.advance(s, daemon, partner)
		for _, p := range s.probing {
			for _, end := range slices.Compact([]string{daemon, p.partner}) {
				probes[end] = append(probes[end], p.members...)
			}
		}
		scouts[daemon], d.State.Scouting = s, d.State.Scouting || len(s.leads)+len(s.probing) > 0
	}
	return finds, probes
}

// scouts lists the daemons of the best mapping, the anchors first, until their time is up.
func (d *Descent) scouts() []string {
	if d.Now.Sub(d.State.began) >= scoutFor {
		return nil
	}
	daemons := slices.DeleteFunc(distinct(append(d.anchors(), peersAt(d.best.sites())...)), func(id string) bool { return !d.peers[id].Daemon() })
	return daemons[:min(len(daemons), maxScouts)]
}

// newScout returns one that knows only its own clusters, from its district up.
func newScout(chain []network.Cluster) scout {
	s := scout{own: chain}
	if len(chain) > 1 {
		s.own = chain[1:]
	}
	for _, c := range s.own {
		s.leads = append(s.leads, lead{Cluster: c})
	}
	return s
}

// takeStock ends a scout's probes that have their answers. Those of districts give finds, and the others leads.
func (d *Descent) takeStock(s scout, daemon string) (next scout, finds []find) {
	next = s
	next.leads, next.probing = slices.Clone(s.leads), nil
	for _, p := range s.probing {
		switch answered := d.View.Knows(daemon, p.members) && d.View.Knows(p.partner, p.members); {
		case !answered && d.Now.Sub(p.since) < roundPatience:
			next.probing = append(next.probing, p)
		case p.level <= districtLevel:
			finds = append(finds, d.appraise(daemon, p.partner, p.members)...)
		default:
			for _, id := range p.members {
				if c := (network.Cluster{Peer: id, Level: p.level - 1}); !slices.Contains(s.own, c) {
					next.leads = append(next.leads, lead{Cluster: c, delay: d.View.Delay(daemon, id)})
				}
			}
		}
	}
	slices.SortStableFunc(next.leads, func(a, b lead) int { return cmp.Compare(a.delay, b.delay) })
	return next, finds
}

// advance has a scout probe its nearest lead of each level, and open the next nearest. It leaves a
// district to the scout that got there first.
func (d *Descent) advance(s scout, daemon, partner string) scout {
	next := scout{rounds: s.rounds + 1, own: s.own, probing: slices.Clone(s.probing), districts: slices.Clone(s.districts)}
	anchor, waiting := slices.Contains(d.anchors(), daemon), map[uint32]int{}
	for _, l := range s.leads {
		o, asked := d.State.opened[l.Cluster]
		own := slices.Contains(s.own, l.Cluster) || anchor && len(next.districts)+waiting[l.Level] < ownDistricts
		busy := slices.ContainsFunc(next.probing, func(p probe) bool { return p.level == l.Level })
		switch {
		case o.taken && l.members == nil && !own:
		case o.answer != nil && !busy:
			if l.members == nil {
				l.members = o.members()
			}
			p := probe{l.Level, l.members[:min(len(l.members), maxProbe)], daemon, d.Now}
			if l.Level <= districtLevel {
				p.partner, o.taken, next.districts = partner, true, append(next.districts, l.Peer)
			}
			d.State.opened[l.Cluster], next.probing = o, append(next.probing, p)
			if l.members = l.members[len(p.members):]; len(l.members) > 0 {
				next.leads = append(next.leads, l)
			}
		case o.answer == nil && asked && d.Now.Sub(o.asked) >= roundPatience: // it has no such cluster any more
		default:
			if waiting[l.Level]++; !asked && waiting[l.Level] <= openAhead {
				d.open(l.Cluster)
			}
			next.leads = append(next.leads, l)
		}
	}
	return next
}

// open asks a coordinator for its cluster, unless too many have lately been asked.
func (d *Descent) open(c network.Cluster) {
	recent := 0
	for _, o := range d.State.opened {
		if d.Now.Sub(o.asked) < roundPatience {
			recent++
		}
	}
	if recent < maxNewOpening {
		d.State.opened[c] = opening{asked: d.Now}
		d.Subscriptions.Ask(d.Now, c)
	}
}
