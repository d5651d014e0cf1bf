package rank

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
)

// A Candidate is one peer, as judged for one stage.
type Candidate struct {
	*wire.Peer
	Standing filter.Standing
	Why      string // unless it is fit; to follow its name
	Load     float64
	Terms    Terms
	Rank     float64
}

// Find returns the candidate that has an id, or nil.
func Find(candidates []*Candidate, id string) *Candidate {
	if i := slices.IndexFunc(candidates, func(k *Candidate) bool { return k.Id == id }); i >= 0 {
		return candidates[i]
	}
	return nil
}

// Among returns the candidates that have these ids, in their own order.
func Among(candidates []*Candidate, ids []string) []*Candidate {
	return slices.DeleteFunc(slices.Clone(candidates), func(k *Candidate) bool { return !slices.Contains(ids, k.Id) })
}

// IDs lists the ids of some candidates.
func IDs(candidates []*Candidate) []string {
	ids := make([]string, len(candidates))
	for i, k := range candidates {
		ids[i] = k.Id
	}
	return ids
}
