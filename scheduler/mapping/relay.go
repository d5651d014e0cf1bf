package mapping

import (
	"math"
	"slices"
)

// A relay costs a peer's work, and is one more thing to fail. So it must gain
// this share of the utility, and more than this much delay or some capacity.
const (
	relayGain   = 0.02
	relaySaving = 0.001
)

// detour gives each pair of sites that talk the relay that serves it best, or none.
func (s *search) detour() {
	s.best.Relays = s.used(s.best)
	for _, pair := range s.pairs(s.best) {
		if !s.Sites[pair.A].Relays || !s.Sites[pair.B].Relays {
			continue
		}
		direct := s.best.Clone()
		direct.Relays = slices.DeleteFunc(direct.Relays, func(r Relay) bool { return r.joins(pair.A, pair.B) })
		s.best, s.score = direct, s.Score(direct)
		plain := s.score
		for via, site := range s.Sites {
			if pair.Via = via; site.Relays && via != pair.A && via != pair.B {
				if m := (Mapping{direct.At, append(slices.Clip(direct.Relays), pair)}); worthRelaying(s.Score(m), plain) {
					s.try(m)
				}
			}
		}
	}
}

// used lists those of a mapping's relays whose ends talk.
func (p *Problem) used(m Mapping) []Relay {
	pairs := p.pairs(m)
	return slices.DeleteFunc(slices.Clone(m.Relays), func(r Relay) bool {
		return !slices.ContainsFunc(pairs, func(pair Relay) bool { return r.joins(pair.A, pair.B) })
	})
}

// prune drops the relays that do too little.
func (p *Problem) prune(m Mapping) Mapping {
	with := p.Score(m) // and not of what is left, or small losses would add up
	for i := range slices.Backward(m.Relays) {
		if without := (Mapping{m.At, slices.Delete(slices.Clone(m.Relays), i, i+1)}); !worthRelaying(with, p.Score(without)) {
			m = without
		}
	}
	return m
}

func worthRelaying(with, without Score) bool {
	saved := without.Delay - with.Delay
	faster := saved > relaySaving
	richer := with.Utility-without.Utility > relayGain*math.Abs(without.Utility)
	roomier := with.Bandwidth > without.Bandwidth || with.CPU > without.CPU
	return with.Excess < without.Excess || roomier && richer || faster && (richer || with.Utility == without.Utility && saved > relayGain*without.Delay)
}

// pairs lists the sites that an edge joins, as relays without a Via.
func (p *Problem) pairs(m Mapping) (pairs []Relay) {
	for v, b := range m.At {
		for _, in := range p.Vertices[v].Inputs {
			if a := m.At[in.From]; a != b && !slices.ContainsFunc(pairs, func(r Relay) bool { return r.joins(a, b) }) {
				pairs = append(pairs, Relay{A: min(a, b), B: max(a, b)})
			}
		}
	}
	return pairs
}
