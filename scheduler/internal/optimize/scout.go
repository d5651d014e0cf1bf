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
	leavesAtOnce  = 4                // clusters of level 1 that a scout measures, beside one of each other level
	maxNewOpening = 40               // within roundPatience; each costs the supervisor a link
)

// A scout is one daemon's progress through the clusters around it. Its slices are replaced, never changed.
type scout struct {
	rounds  int
	own     []network.Cluster // those that it is under, where it starts
	leads   []lead            // the nearest first
	probing []probe
}

// A lead is a cluster that a scout has heard of.
type lead struct {
	network.Cluster
	delay   float64  // to its coordinator
	members []string // if the cluster above has named them
}

// A probe is a lead whose members a scout is measuring.
type probe struct {
	lead
	partner string // another scout that measures them too; above level 1 the scout itself
	since   time.Time
}

// An opening is a request to a coordinator for its members, and for theirs.
type opening struct {
	asked  time.Time
	answer *wire.Cluster
}

// scout takes each scout one round on. It returns their finds, and by daemon the peers to measure.
func (d *Descent) scout() (finds []find, probes map[string][]string) {
	daemons, scouts, probes := d.scouts(), d.State.scouts, map[string][]string{}
	for c, o := range d.State.opened {
		d.State.opened[c] = opening{o.asked, cmp.Or(d.View.Described(c), o.answer)}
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
		s = d.advance(s, daemon, daemons[(i+1+s.rounds%max(len(daemons)-1, 1))%len(daemons)]) // each other in turn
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

// newScout returns one that knows only its own clusters. That of level 2 will tell it of that of level 1.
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

// takeStock ends a scout's probes that have their answers. Those of level 1 give finds, and the others leads.
func (d *Descent) takeStock(s scout, daemon string) (scout, []find) {
	next, seen := scout{rounds: s.rounds, own: s.own, leads: slices.Clone(s.leads)}, map[string][]string{}
	for _, p := range s.probing {
		switch answered := d.View.Knows(daemon, p.members) && d.View.Knows(p.partner, p.members); {
		case !answered && d.Now.Sub(p.since) < roundPatience:
			next.probing = append(next.probing, p)
		case p.Level == 1:
			seen[p.partner] = append(seen[p.partner], p.members...)
		default:
			for _, m := range d.State.opened[p.Cluster].answer.Members {
				if c := (network.Cluster{Peer: m.Peer, Level: p.Level - 1}); !slices.Contains(s.own, c) {
					next.leads = append(next.leads, lead{c, d.View.Delay(daemon, m.Peer), m.Members})
				}
			}
		}
	}
	slices.SortStableFunc(next.leads, func(a, b lead) int { return cmp.Compare(a.delay, b.delay) })
	var finds []find
	for partner, peers := range seen {
		finds = append(finds, d.appraise(daemon, partner, peers)...)
	}
	return next, finds
}

// advance has a scout probe its nearest leads of each level, and open the next nearest.
func (d *Descent) advance(s scout, daemon, partner string) scout {
	next := scout{rounds: s.rounds + 1, own: s.own, probing: slices.Clone(s.probing)}
	probing, waiting := map[uint32]int{}, map[uint32]int{}
	for _, p := range s.probing {
		probing[p.Level]++
	}
	for _, l := range s.leads {
		o, asked := d.State.opened[l.Cluster]
		p, room := probe{l, partner, d.Now}, leavesAtOnce
		if l.Level > 1 {
			p.partner, room = daemon, 1
		}
		switch known := o.answer != nil || l.Level == 1 && l.members != nil; {
		case known && probing[l.Level] < room:
			if o.answer != nil {
				p.members = nil
			}
			for _, m := range o.answer.GetMembers() {
				p.members = append(p.members, m.Peer)
			}
			probing[l.Level]++
			next.probing = append(next.probing, p)
		case !known && asked && d.Now.Sub(o.asked) >= roundPatience: // it has no such cluster any more
		default:
			if waiting[l.Level]++; !known && !asked && waiting[l.Level] <= room {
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
