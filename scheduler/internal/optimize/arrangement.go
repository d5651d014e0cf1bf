package optimize

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/network"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

// An arrangement is a mapping by name. A vertex that is on a cluster above level 0
// has yet to be mapped onto its members.
type arrangement struct {
	at     []network.Cluster
	Relays []*wire.Relay
}

// A Move gives a stage other peers.
type Move struct {
	Stage *plan.Stage
	IDs   []string
	Peers []*rank.Candidate // those of the ids, best first
}

// sites lists where an arrangement has vertices and relays.
func (a arrangement) sites() []network.Cluster {
	sites := slices.Clone(a.at)
	for _, r := range a.Relays {
		sites = append(sites, network.Cluster{Peer: r.A}, network.Cluster{Peer: r.B}, network.Cluster{Peer: r.Via})
	}
	return sites
}

// concrete reports whether every vertex is on a peer.
func (a arrangement) concrete() bool {
	return !slices.ContainsFunc(a.at, func(site network.Cluster) bool { return site.Level > 0 })
}

// Overtaken reports whether an arrangement has a move that was ruled out while its descent
// waited: to a peer that is no longer fit, or of a stage that has been migrated.
func (k *Model) Overtaken(a arrangement) bool {
	for n, site := range a.at {
		if site != k.present.at[n] && (!k.fitOn(n, site.Peer).Allowed || k.Plan.GetChoices()[k.vertices[n].Stage.Name].GetPeer() != "") {
			return true
		}
	}
	return false
}

// feasible reports whether an earlier arrangement of these vertices could still be taken.
func (k *Model) feasible(a arrangement) bool {
	return !k.Overtaken(a) && !slices.ContainsFunc(a.Relays, func(r *wire.Relay) bool { return !filter.MayRelay(k.Graph, k.peers[r.Via]) })
}

// peersOf lists the peers that an arrangement gives a stage.
func (k *Model) peersOf(a arrangement, stage *plan.Stage) (ids []string) {
	for n, v := range k.vertices {
		if v.Stage == stage {
			ids = append(ids, a.at[n].Peer)
		}
	}
	return ids
}

// Moves lists what it takes to get from the present arrangement to another: one for each vertex that moves.
func (k *Model) Moves(a arrangement) (moves []Move) {
	for n, v := range k.vertices {
		if a.at[n] != k.present.at[n] {
			ids := k.peersOf(a, v.Stage)
			moves = append(moves, Move{v.Stage, ids, rank.Among(v.all, ids)})
		}
	}
	return moves
}

// InertiaTowards returns the highest inertia among the stages that an arrangement would move.
func (k *Model) InertiaTowards(a arrangement) float64 {
	inertia := 1.0
	for n, site := range a.at {
		if site != k.present.at[n] {
			inertia = max(inertia, k.vertices[n].Inertia())
		}
	}
	return inertia
}
