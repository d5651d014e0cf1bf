// Package rank orders the peers that may run a stage.
//
// It holds the ranking function of Web Liquid Streams (§4.2), r(p) = Σ αᵢ·Mᵢ(p), over energy, spare
// processing power and cost. [Weigh] gives the terms and [Of] the rank. This is the ranking half
// of that paper's Algorithm 1. A rank is negative only for a low battery or heavy outside load.
package rank
