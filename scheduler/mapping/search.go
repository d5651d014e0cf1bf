package mapping

import "slices"

// Search returns the best mapping that it finds, which is no worse than start, and
// whether it has tried every site for every vertex. It scores about so many
// mappings at most. Relays are searched for afterwards, and never exhaustively.
func (p *Problem) Search(start Mapping, effort int) (best Mapping, exhaustive bool) {
	s := p.newSearch(start, effort)
	exhaustive = s.place()
	s.detour()
	s.searchDetours(effort / 2)
	return s.best, exhaustive
}

// Place is Search without the search for relays.
func (p *Problem) Place(start Mapping, effort int) Mapping {
	s := p.newSearch(start, effort)
	s.place()
	s.best.Relays = s.used(s.best)
	return s.best
}

func (s *search) place() (exhaustive bool) {
	start := s.best.Clone()
	if exhaustive = s.combinations() <= float64(s.effort); exhaustive {
		s.enumerate(start, 0)
	} else {
		s.explore(start)
	}
	return exhaustive
}

// A search keeps the best mapping that it has been shown.
type search struct {
	*Problem
	options [][]int // by vertex: the sites that it may have
	free    []int   // the vertices that have a choice
	effort  int

	best  Mapping
	score Score
}

func (p *Problem) newSearch(start Mapping, effort int) *search {
	s := &search{Problem: p, options: make([][]int, len(p.Vertices)), effort: effort, best: start.Clone(), score: p.Score(start)}
	for v, vertex := range p.Vertices {
		for site, fit := range vertex.Fits {
			if fit.Allowed || site == start.At[v] {
				s.options[v] = append(s.options[v], site)
			}
		}
		if len(s.options[v]) > 1 {
			s.free = append(s.free, v)
		}
	}
	return s
}

func (s *search) combinations() float64 {
	n := 1.0
	for _, v := range s.free {
		n *= float64(len(s.options[v]))
	}
	return n
}

// try keeps m if it is the best so far.
func (s *search) try(m Mapping) bool {
	s.effort--
	score := s.Score(m)
	if !score.Better(s.score) {
		return false
	}
	s.best, s.score = m.Clone(), score
	return true
}

// enumerate tries every site for the free vertices from the nth on.
func (s *search) enumerate(m Mapping, n int) {
	if n == len(s.free) {
		if !slices.ContainsFunc(s.free, func(v int) bool { return s.crowded(m, v, m.At[v]) }) {
			s.try(m)
		}
		return
	}
	for _, m.At[s.free[n]] = range s.options[s.free[n]] {
		s.enumerate(m, n+1)
	}
}

// crowded reports whether another of v's group has a site.
func (p *Problem) crowded(m Mapping, v, site int) bool {
	if group := p.Vertices[v].Group; group != 0 {
		for w, at := range m.At {
			if at == site && w != v && p.Vertices[w].Group == group {
				return true
			}
		}
	}
	return false
}

// move puts those of some vertices on a site that may go there, and reports whether any did.
func (p *Problem) move(m Mapping, site int, vertices ...int) (moved bool) {
	for _, v := range vertices {
		if m.At[v] != site && p.Vertices[v].Fits[site].Allowed && !p.crowded(m, v, site) {
			m.At[v], moved = site, true
		}
	}
	return moved
}

// explore climbs from where things are, and from each vertex being beside its heaviest input.
func (s *search) explore(start Mapping) {
	greedy := start.Clone()
	for _, v := range s.free {
		var heaviest float64
		for _, in := range s.Vertices[v].Inputs {
			if in.Bytes >= heaviest {
				heaviest = in.Bytes
				s.move(greedy, greedy.At[in.From], v)
			}
		}
	}
	other := *s
	other.best, other.score, other.effort = greedy, s.Score(greedy), s.effort/2
	other.climb()
	s.effort -= s.effort/2 - other.effort
	s.climb()
	s.try(other.best)
}

// climb makes moves and swaps for as long as one helps.
func (s *search) climb() {
	m := s.best.Clone()
	for better := true; better && s.effort > 0; {
		better = false
		for _, party := range s.parties() {
			for _, site := range s.options[party[0]] {
				if copy(m.At, s.best.At); s.effort > 0 && s.move(m, site, party...) && s.try(m) {
					better = true
				}
			}
		}
		for i, v := range s.free {
			for _, w := range s.free[:i] {
				copy(m.At, s.best.At)
				if a, b := m.At[v], m.At[w]; s.effort > 0 && s.move(m, b, v) && s.move(m, a, w) && s.try(m) {
					better = true
				}
			}
		}
	}
}

// parties lists the sets of vertices that are worth moving together: all of them,
// those on one site, and each alone and with all that is before it. Moved one at
// a time, neighbours would hold each other back.
func (s *search) parties() [][]int {
	var parties [][]int
	add := func(party []int) {
		if len(party) > 0 && !slices.ContainsFunc(parties, func(known []int) bool { return slices.Equal(known, party) }) {
			parties = append(parties, party)
		}
	}
	those := func(keep func(w int) bool) []int {
		return slices.DeleteFunc(slices.Clone(s.free), func(w int) bool { return !keep(w) })
	}
	add(s.free)
	for _, v := range s.free {
		add(those(func(w int) bool { return s.best.At[w] == s.best.At[v] }))
	}
	for _, v := range s.free {
		add([]int{v})
	}
	for _, v := range s.free {
		before := s.upstream(v)
		add(those(func(w int) bool { return before[w] }))
	}
	return parties
}

// upstream marks v, and every vertex that leads to it.
func (p *Problem) upstream(v int) []bool {
	marked := make([]bool, len(p.Vertices))
	for marked[v] = true; v >= 0; v-- {
		for _, in := range p.Vertices[v].Inputs {
			marked[in.From] = marked[in.From] || marked[v]
		}
	}
	return marked
}
