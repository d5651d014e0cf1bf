package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

// A request is what one stage wants of its peers.
type request struct {
	manual  *wire.Choice
	fixed   bool     // it stays where it is, even on a peer that is strained
	remote  bool     // it talks to a server, so a move would change its address, or repeat records
	spread  int      // over how many peers, if they are fit
	held    []string // the peers that it has
	advised []string // those that give the highest utility
	advice  string   // why
	near    []string // those that it would do well to have
	scripts map[string]int
}

// reluctance is a peer's standing for this request, adjusted for whether it already runs the stage
// and for what the user has asked. The lowest is chosen first.
func (r request) reluctance(k *rank.Candidate) filter.Standing {
	held := slices.Contains(r.held, k.Id)
	switch {
	case k.Standing >= filter.Leaving:
		return k.Standing
	case k.Id == r.manual.GetPeer(), held && (r.fixed || k.Standing == filter.Marginal):
		return filter.Fit
	case held && (k.Standing == filter.Overloaded || k.Standing == filter.Cramped):
		return filter.Marginal // only a fit peer is worth the move
	case k.Standing == filter.Marginal:
		return filter.Overloaded
	}
	return k.Standing
}

// choose picks the stage's peers: by reluctance, then those that it has or is advised to have, then by rank.
func (r request) choose(all []*rank.Candidate) []*rank.Candidate {
	preferred := slices.Concat([]string{r.manual.GetPeer()}, r.held, r.advised, r.near)
	preference := func(k *rank.Candidate) int {
		if i := slices.Index(preferred, k.Id); i >= 0 {
			return i
		}
		return len(preferred)
	}
	// Scripts spread over peers that are much alike, and never so far that adapt would undo it.
	shared := func(k *rank.Candidate) float64 { return k.Rank + rank.ClearlyBetter/2/float64(1+r.scripts[k.Id]) }
	count := max(len(r.held), r.spread, 1)
	if r.manual != nil {
		count = max(int(r.manual.Peers), 1)
	}
	able := slices.DeleteFunc(rank.Among(all, preferred), func(k *rank.Candidate) bool { return r.reluctance(k) != filter.Fit })
	if len(able) < count { // else the rest would come after them, and need no sorting
		able = slices.DeleteFunc(slices.Clone(all), func(k *rank.Candidate) bool { return k.Standing == filter.Ineligible })
	}
	slices.SortStableFunc(able, func(a, b *rank.Candidate) int {
		return cmp.Or(
			cmp.Compare(r.reluctance(a), r.reluctance(b)),
			cmp.Compare(preference(a), preference(b)),
			cmp.Compare(shared(b), shared(a)),
		)
	})

	// The first is taken whatever its standing, since the stage must run somewhere.
	chosen := able[:min(len(able), count)]
	for n := 1; n < len(chosen); n++ {
		limit := filter.Marginal
		if r.manual != nil {
			limit = filter.Overloaded
		}
		if r.manual != nil || slices.Contains(r.held, chosen[n].Id) {
			limit = max(limit, r.reluctance(chosen[0]))
		}
		if r.reluctance(chosen[n]) > limit {
			return chosen[:n]
		}
	}
	return chosen
}

// cause says why a stage's peers become the chosen ones.
func (r request) cause(all, chosen []*rank.Candidate) string {
	var causes []string
	for _, id := range r.held {
		switch k := rank.Find(all, id); {
		case k == nil:
			causes = append(causes, "its peer has left the mesh")
		case rank.Find(chosen, id) == nil && r.reluctance(k) != filter.Fit:
			causes = append(causes, k.Name+" "+k.Why)
		}
	}
	switch {
	case len(causes) > 0:
		return enumerate(causes, "; ")
	case r.manual != nil:
		return "an admin asked for it"
	case r.remote && slices.Contains(r.near, chosen[0].Id):
		return "it was deployed there"
	case slices.Contains(r.near, chosen[0].Id) && r.advised == nil:
		return "its input is there"
	}
	able := len(slices.DeleteFunc(slices.Clone(all), func(k *rank.Candidate) bool { return k.Standing == filter.Ineligible }))
	if able == 1 {
		return "no other peer can run it"
	} else if slices.Contains(r.advised, chosen[0].Id) {
		return r.advice
	}
	return fmt.Sprintf("its rank is %.2f, and %d peers can run it", chosen[0].Rank, able)
}
