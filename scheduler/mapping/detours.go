package mapping

// maxDetourSites bounds the sites of searchDetours, which looks at every three of them.
const maxDetourSites = 200

// searchDetours searches as if each way took its quickest detour. That finds sites which are good only with
// relays, and relays that help only together. Those that turn out to do nothing are dropped.
func (s *search) searchDetours(effort int) {
	if effort == 0 || len(s.free) == 0 || len(s.Sites) > maxDetourSites {
		return
	}
	n, detoured := len(s.Sites), *s.Problem
	ways, vias := make([]Way, n*n), make([]int, n*n)
	detoured.scratch = scratch{}
	detoured.Way = func(from, to int) Way {
		i := from*n + to
		if ways[i].Bandwidth == 0 {
			ways[i], vias[i] = s.quickest(from, to)
		}
		return ways[i]
	}
	r := detoured.newSearch(Mapping{At: s.best.At}, effort)
	r.climb()
	m := r.best
	for _, pair := range s.pairs(m) {
		if detoured.Way(pair.A, pair.B); vias[pair.A*n+pair.B] >= 0 {
			pair.Via = vias[pair.A*n+pair.B]
			m.Relays = append(m.Relays, pair)
		}
	}
	if m = s.prune(m); worthRelaying(s.Score(m), s.score) {
		s.try(m)
	}
}

// quickest returns the way between two sites by the relay that saves the most time and is no narrower, or -1.
func (p *Problem) quickest(from, to int) (best Way, via int) {
	direct := p.Way(from, to)
	best, via = direct, -1
	for i, site := range p.Sites {
		if !site.Relays || !p.Sites[from].Relays || !p.Sites[to].Relays || i == from || i == to {
			continue
		}
		if a := p.Way(from, i); a.Delay < best.Delay {
			b := p.Way(i, to)
			if w := (Way{Delay: a.Delay + b.Delay, Bandwidth: min(a.Bandwidth, b.Bandwidth)}); w.Delay < min(best.Delay, direct.Delay-relaySaving) && w.Bandwidth >= direct.Bandwidth {
				best, via = w, i
			}
		}
	}
	return best, via
}
