package optimize

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/scheduler/mapping"
	"github.com/wlsp2p/wlsp2p/scheduler/network"
)

// Network delays, in seconds. A mapping that spends at most local on the network counts as on one
// LAN, where rank decides. A move by rank must stay within nearby, which is lower, so that noise
// in the measurements does not undo it.
const (
	local  = 0.020
	nearby = 0.015
)

// A Descent maps a graph recursively: onto the members of the top cluster, then each
// part onto the members of the cluster that it fell to, and so on down to peers.
// Each step waits for the link reports that it needs.
type Descent struct {
	*Model
	step     step // the next, or nil when it is done
	began    time.Time
	deadline time.Time // after it, no step waits
	paused   bool
	large    bool // the mesh is, so it has a shortlist
	running  bool // the topology is

	frontier    []network.Cluster
	sites       []network.Cluster // that the next step chooses from
	lead        arrangement       // the best of the last step
	best        arrangement       // the best that has every vertex on a peer
	final       *problem          // the last step's
	shortlisted bool              // so every link on it has been asked for
}

// A step is the next thing that a descent does. It takes the descent as an argument and holds
// no pointer to it, so that a copy can go on where the original stopped.
type step func(*Descent)

// Resume returns a copy of a waiting descent, to be advanced in a later decision.
func (d *Descent) Resume(e *Env) *Descent {
	next := *d
	next.Model = d.in(e)
	return &next
}

// Descend begins a descent that waits for link reports for so long in all.
func (k *Model) Descend(wait time.Duration) *Descent {
	d := &Descent{Model: k, began: k.Now, deadline: k.Now.Add(wait), lead: k.present, best: k.present, large: len(k.peers) > smallMesh || k.State.Sweeping(k.Now)}
	d.next(nil, (*Descent).checkPresent)
	return d
}

// Reassess begins a descent for a running topology. In a large mesh it goes on from the last
// assessment, which may be nil, with another round on the shortlist.
func (k *Model) Reassess(wait time.Duration, last *Assessment) *Descent {
	d := k.Descend(wait)
	if d.running = true; k.State.Sweeping(k.Now) {
		d.deadline = k.Now // a round takes what has been measured, and waits for nothing
	}
	if d.large && last != nil && slices.Equal(last.Model.present.at, k.present.at) && k.feasible(last.best) {
		d.best = last.best
	}
	return d
}

// Advance takes steps until one has to wait, and reports whether all are taken.
func (d *Descent) Advance() bool {
	now := d.Current.Now
	if d.Subscriptions.Renew(now, d.began); d.paused && d.waits(now) {
		return false
	} else if d.paused {
		d.judgePeers()
	}
	for d.paused = true; d.step != nil; {
		if d.waits(now) {
			return false
		}
		next := d.step
		d.step = nil
		next(d)
	}
	return true
}

func (d *Descent) waits(now time.Time) bool {
	return now.Before(d.deadline) && d.Subscriptions.Awaited(now)
}

// next makes a step choose among the members of some clusters, once they and the links to them are known.
func (d *Descent) next(frontier []network.Cluster, then step) {
	for _, c := range frontier {
		d.ask(c)
	}
	d.frontier, d.step = frontier, func(d *Descent) {
		d.askForLinks()
		d.step = then
	}
}

// askForLinks lists the sites of the next step, and subscribes to the links to them from where the graph is.
// In a large mesh, what coordinators know of the links between clusters must do.
func (d *Descent) askForLinks() {
	isCluster := func(site network.Cluster) bool { return site.Level > 0 }
	d.sites = slices.Concat(d.best.sites(), d.topRanked(), slices.DeleteFunc(d.lead.sites(), isCluster))
	for _, c := range d.frontier {
		d.sites = append(d.sites, d.View.Members(c)...)
	}
	from, to := slices.Concat([]network.Cluster{{Peer: d.Self}}, d.present.sites(), d.lead.sites()), slices.Clone(d.sites)
	if d.large {
		from, to = slices.DeleteFunc(from, isCluster), slices.DeleteFunc(to, isCluster)
	}
	for _, site := range from {
		d.ask(network.Cluster{Peer: d.View.DaemonOf(site.Peer)})
	}
	for _, site := range append(from, to...) {
		d.Subscriptions.AskAbout(d.Now, site.Peer)
	}
	for _, keeper := range d.Keepers {
		d.Subscriptions.AskAbout(d.Now, keeper.Peer)
	}
}

func (d *Descent) ask(c network.Cluster) {
	if d.peers[c.Peer].Daemon() {
		d.Subscriptions.Ask(d.Now, c)
	}
}

// search maps the graph onto the sites of this step.
func (d *Descent) search() {
	b := d.problem(d.sites...)
	start := d.best
	if inside := d.inside(b); b.score(inside).Better(b.score(start)) {
		start = inside
	}
	var m mapping.Mapping
	if d.large || slices.ContainsFunc(d.sites, func(site network.Cluster) bool { return site.Level > 0 }) {
		m = b.Place(b.mapping(start), d.effort()) // a later step has the links for relays
	} else {
		m, _ = b.Search(b.mapping(start), d.effort())
	}
	if d.lead, d.final = b.arrangement(m), b; d.lead.concrete() {
		d.best = d.lead
	}
}

// inside returns the lead, with each vertex that is on a cluster on the first member
// that may take it: its coordinator, if possible.
func (d *Descent) inside(b *problem) arrangement {
	a := arrangement{at: slices.Clone(d.best.at)}
	for n, site := range d.lead.at {
		members := []network.Cluster{site}
		if site.Level > 0 {
			members = slices.Concat([]network.Cluster{{Peer: site.Peer, Level: site.Level - 1}}, d.View.Members(site))
		}
		for _, member := range members {
			if i, on := b.index[member]; on && b.Vertices[n].Fits[i].Allowed && b.Vertices[n].Group == 0 {
				a.at[n] = member
				break
			}
		}
	}
	return a
}

// checkPresent weighs the present arrangement. On one LAN with room for it, that is all.
func (d *Descent) checkPresent() {
	now := d.ScorePresent()
	top, known := d.View.Top(d.Self)
	switch {
	case !known || d.satisfied(now):
		d.search()
	case d.running && d.State.Sweeping(d.Now):
		d.round()
	default:
		d.search()
		d.next(append(d.homes(d.present), top), (*Descent).down)
	}
}

// satisfied reports whether the network gives no reason to look for a better mapping.
func (k *Model) satisfied(s mapping.Score) bool {
	return s.Network <= k.networkAllowance(local) && s.Bandwidth == 1 && s.CPU == 1 && s.Excess == 0
}

// down maps onto one level, and goes on to the clusters that were chosen there.
func (d *Descent) down() {
	flat := !slices.ContainsFunc(d.frontier, func(c network.Cluster) bool { return c != d.frontier[0] || c.Level > 1 })
	d.search()
	switch chosen := d.prospects(); {
	case len(chosen) > 0:
		d.next(chosen, (*Descent).down)
	case d.large && d.running:
		d.beginSweep()
		d.measureShortlist(d.problem(d.best.sites()...), nil)
		d.step = (*Descent).round
	case !flat || !slices.Equal(d.best.at, d.present.at):
		d.next(d.homes(d.best), (*Descent).confirm)
	}
}

// confirm searches once more, now with the links from the peers that were chosen.
func (d *Descent) confirm() {
	if d.search(); d.large && d.State.scouts == nil {
		d.beginSweep()
	}
}

// prospects lists the clusters to go down into: those that were chosen, and for the vertices on
// each site the next best. A coordinator that loses narrowly may well have a member that wins.
func (d *Descent) prospects() []network.Cluster {
	b, lead := d.final, d.final.mapping(d.lead)
	chosen := slices.DeleteFunc(slices.Clone(d.lead.at), func(site network.Cluster) bool { return site.Level == 0 })
	for n, from := range lead.At {
		if !d.vertices[n].movable {
			continue
		}
		var best network.Cluster
		var score mapping.Score
		for i, site := range b.sites {
			if site.Level == 0 || !b.Vertices[n].Fits[i].Allowed || slices.Contains(chosen, site) {
				continue
			}
			m := lead.Clone()
			for v := range m.At {
				if m.At[v] == from && b.Vertices[v].Fits[i].Allowed {
					m.At[v] = i
				}
			}
			if s := b.Score(m); best.Level == 0 || s.Better(score) {
				best, score = site, s
			}
		}
		if best.Level > 0 {
			chosen = append(chosen, best)
		}
	}
	return chosen
}

// homes lists the clusters of level 1 that an arrangement uses.
func (k *Model) homes(a arrangement) (homes []network.Cluster) {
	for _, site := range a.at {
		if home := (network.Cluster{Peer: k.View.HomeOf(site.Peer), Level: 1}); home.Peer != "" && !slices.Contains(homes, home) {
			homes = append(homes, home)
		}
	}
	return homes
}

// target is the best arrangement, adjusted towards high ranks and few moves as far as that costs next to
// no utility.
func (d *Descent) target() arrangement {
	return d.final.arrangement(d.final.Settle(d.final.mapping(d.best), d.networkAllowance(nearby), d.effort()))
}
