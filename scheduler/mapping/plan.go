package mapping

// Dynamic programming. If a graph were a tree, and its vertices did not compete for sites and
// links, this would give the least delay exactly, relays included. As it is, it gives good starts.

import (
	"math"
	"slices"
)

const (
	// mostBans bounds how often a plan is made again, with vertices banned from the sites that they overloaded.
	mostBans = 12
	// Each plan gives vertices and edges this much of what the last did, down to a least share of their needs.
	ratioStep, leastRatio = 0.85, 0.1
)

// Replan returns the better of m and a mapping made from scratch by dynamic programming. That finds
// sites which are good only with the right relays, which no series of single moves reaches. It looks
// at every pair of sites. It also returns the plans, whose sites are good even if they lost.
func (p *Problem) Replan(m Mapping, effort int) (best Mapping, plans []Mapping) {
	s, sites := p.newSearch(m, effort), make([]int, len(p.Sites))
	for i := range sites {
		sites[i] = i
	}
	plans = p.Plans(sites)
	for _, plan := range plans {
		if plan = p.prune(plan); len(plan.Relays) <= len(m.Relays) || worthRelaying(p.Score(plan), p.Score(m)) {
			s.try(plan)
		}
	}
	s.climb()
	s.detour()
	return s.best, plans
}

// Plans returns a few quick mappings onto some sites: first those that give every vertex
// and edge all that it needs, then those that give less, for as long as their speed could make up for that.
func (p *Problem) Plans(sites []int) (plans []Mapping) {
	pl := &planner{Problem: p, sites: sites}
	for _, from := range sites {
		ways := make([]Way, len(sites))
		for i, to := range sites {
			if ways[i].Bandwidth = math.Inf(1); from != to {
				ways[i] = p.Way(from, to)
			}
		}
		pl.ways = append(pl.ways, ways)
	}
	ideal, found := pl.quickest() // at a ratio of 0
	if !found {
		return nil
	}
	least, best := p.Score(ideal).Delay, Score{Excess: math.Inf(1)}
	for pl.ratio = 1; pl.ratio > leastRatio; pl.ratio *= ratioStep {
		for _, m := range pl.plan() {
			if s := p.Score(m); s.Better(best) || plans == nil {
				best = s
			}
			plans = append(plans, m)
		}
		if best.Excess == 0 && best.Utility > 0 && best.Utility >= p.Worth(least, pl.ratio*ratioStep, 1) {
			break
		}
	}
	return plans
}

type planner struct {
	*Problem
	sites  []int
	ways   [][]Way // by index into sites, as all its slices are
	ratio  float64 // of its needs that each vertex and edge must get
	banned map[[2]int]bool
}

// plan returns the quickest mapping, and the one that is left once vertices have
// been banned from the sites that they overload.
func (pl *planner) plan() (tried []Mapping) {
	pl.banned = map[[2]int]bool{}
	for range mostBans {
		m, found := pl.quickest()
		if !found {
			break
		}
		used, bans, valid := map[int]float64{}, len(pl.banned), true
		for v, site := range m.At {
			cores, crowded := pl.ratio*pl.Vertices[v].Fits[site].Cores, pl.crowded(Mapping{At: m.At[:v]}, v, site)
			if used[site] += cores; crowded || cores > 0 && used[site] > pl.Sites[site].Cores {
				pl.banned[[2]int{v, site}], valid = true, valid && !crowded
			}
		}
		if valid {
			tried = append(tried[:min(len(tried), 1)], m)
		}
		if len(pl.banned) == bans {
			break
		}
	}
	return tried
}

// hops says, for each site, how an edge gets there soonest: through which site, and from which.
type hops struct{ via, from []int }

func (pl *planner) quickest() (m Mapping, found bool) {
	done, back := make([][]float64, len(pl.Vertices)), make([][]hops, len(pl.Vertices))
	for v, vertex := range pl.Vertices {
		done[v] = make([]float64, len(pl.sites))
		for _, in := range vertex.Inputs {
			halfway, from := pl.hop(done[in.From], in.Bytes)
			arrive, via := pl.hop(halfway, in.Bytes)
			back[v] = append(back[v], hops{via, from})
			for i, t := range arrive {
				done[v][i] = max(done[v][i], t)
			}
		}
		for i, site := range pl.sites {
			done[v][i] += pl.service(v, site)
		}
		if math.IsInf(slices.Min(done[v]), 1) {
			return m, false
		}
	}
	return pl.trace(done, back), true
}

// service returns how long a vertex holds a record on a site, which is for ever if it cannot be there.
func (pl *planner) service(v, site int) float64 {
	switch fit := pl.Vertices[v].Fits[site]; {
	case !fit.Allowed || pl.ratio*fit.Cores > fit.Most || pl.banned[[2]int{v, site}]:
		return math.Inf(1)
	case pl.Vertices[v].Commits && site != pl.Leader:
		return fit.Service + 2*pl.Way(site, pl.Leader).Delay
	default:
		return fit.Service
	}
}

// hop returns how soon records can be at each site, and from where, if they leave each at some time.
func (pl *planner) hop(leave []float64, bytes float64) (arrive []float64, from []int) {
	arrive, from = slices.Clone(leave), make([]int, len(leave))
	for i := range from {
		from[i] = i
	}
	for i, t := range leave {
		if math.IsInf(t, 1) {
			continue
		}
		for j, way := range pl.ways[i] {
			if t+way.Delay < arrive[j]-1e-6 && way.Bandwidth >= pl.ratio*bytes {
				arrive[j], from[j] = t+way.Delay, i
			}
		}
	}
	return arrive, from
}

// trace follows the hops back from the sinks. A vertex with several readers goes where the last wants it.
func (pl *planner) trace(done [][]float64, back [][]hops) Mapping {
	at, m := slices.Repeat([]int{-1}, len(done)), Mapping{At: make([]int, len(done))}
	for v, vertex := range slices.Backward(pl.Vertices) {
		if at[v] < 0 {
			at[v] = slices.Index(done[v], slices.Min(done[v]))
		}
		m.At[v] = pl.sites[at[v]]
		for i, in := range vertex.Inputs {
			if via := back[v][i].via[at[v]]; at[in.From] < 0 {
				at[in.From] = back[v][i].from[via]
				if r := (Relay{A: pl.sites[at[in.From]], B: m.At[v], Via: pl.sites[via]}); pl.mayAdd(m, r) {
					m.Relays = append(m.Relays, r)
				}
			}
		}
	}
	return m
}

func (p *Problem) mayAdd(m Mapping, r Relay) bool {
	return r.Via != r.A && r.Via != r.B && r.A != r.B && m.via(r.A, r.B) == r.A && p.Sites[r.A].Relays && p.Sites[r.B].Relays && p.Sites[r.Via].Relays
}
