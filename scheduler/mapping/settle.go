package mapping

// Where the network makes no difference, rank decides.

import "math"

// Tolerance is the share of the best utility that rank may give up.
const Tolerance = 0.02

// maxHaul bounds what rank may add to the time that all bytes spend on the network.
// Utility sees only the critical path, and would let any other stay on a bad link.
const maxHaul = 1.25

// AsGood reports whether a mapping with the score s is worth as much as one with
// the best. Delay is no argument against one that spends at most local on the network.
func (p *Problem) AsGood(s, best Score, local float64) bool {
	if s.Network <= local {
		s.Utility, s.Delay = max(s.Utility, p.Worth(best.Delay, s.Bandwidth, s.CPU)), best.Delay
	}
	if s.Utility == best.Utility { // as when both are worth nothing
		choked := s.Utility == 0 && s.Bandwidth < best.Bandwidth*(1-Tolerance)
		return s.Excess <= best.Excess && s.Delay <= best.Delay*(1+Tolerance) && !choked
	}
	return s.Excess <= best.Excess && s.Utility >= best.Utility-Tolerance*math.Abs(best.Utility)
}

// Allows reports whether rank may choose a mapping with the score s over one with the best.
func (p *Problem) Allows(s, best Score, local float64) bool {
	return p.AsGood(s, best, local) && (s.Network <= local || s.haul <= maxHaul*best.haul)
}

// Settle returns a mapping that the best Allows, with as high a sum of ranks
// as it can reach by moving one vertex at a time.
func (p *Problem) Settle(best Mapping, local float64, effort int) Mapping {
	s := p.newSearch(best, effort)
	m := s.best
	for better := true; better; {
		better = false
		for _, v := range s.free {
			fits := p.Vertices[v].Fits
			for _, site := range s.options[v] {
				was := m.At[v]
				if s.effort <= 0 || fits[site].Rank <= fits[was].Rank || !p.move(m, site, v) {
					continue
				}
				if s.effort--; p.Allows(p.Score(m), s.score, local) {
					better = true
				} else {
					m.At[v] = was
				}
			}
		}
	}
	s.detour()
	return s.best
}
