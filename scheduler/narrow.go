package scheduler

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/filter"
	"github.com/wlsp2p/wlsp2p/scheduler/rank"
)

// In a mesh of more than wholeMesh peers, a controller weighs only those that it has
// to do with or has been told of, and for each stage a sample of those that can run it.
const (
	wholeMesh = 512
	sample    = 32
)

// narrow returns the peers that are worth judging.
func (c *cycle) narrow(s Situation) wire.Peers {
	if len(s.Peers) <= wholeMesh {
		return s.Peers
	}
	if !slices.Equal(s.Peers, c.samples.directory) {
		c.samples = samples{directory: slices.Clone(s.Peers), drawn: map[draw][]string{}}
	}
	kept := map[string]bool{s.Self: true, s.Graph.Deploy.GetDeployer(): true}
	if !c.search.Sweeping(s.Now) { // else the shortlist has the best of them
		for _, id := range c.view.Peers() {
			kept[id] = true
		}
	}
	for _, in := range s.Plan.GetInstances() {
		kept[in.Peer] = true
	}
	for _, id := range c.search.Shortlist {
		kept[id] = true
	}
	for _, r := range c.relays {
		kept[r.Via] = true
	}
	for _, k := range s.Keepers {
		kept[k.Peer] = true
	}
	for _, stage := range s.Graph.Stages {
		pin, choice := s.Plan.GetPins()[stage.Name], s.Plan.GetChoices()[stage.Name]
		kept[pin], kept[choice.GetPeer()] = true, true
		for _, id := range c.stage(s, stage).peers {
			kept[id] = true
		}
		if filter.Pinned(s.Graph, stage, pin) == "" {
			for _, id := range c.samples.of(s, stage, sample+int(choice.GetPeers())) {
				kept[id] = true
			}
		}
	}
	var peers wire.Peers
	for _, p := range s.Peers {
		if kept[p.Id] {
			peers = append(peers, p)
		}
	}
	return peers
}

// samples caches each stage's sample of peers until the directory changes, since drawing one for a
// stage that few can run scans the whole directory.
type samples struct {
	directory wire.Peers
	drawn     map[draw][]string
}

type draw struct {
	stage *plan.Stage
	size  int
}

func (all samples) of(s Situation, stage *plan.Stage, size int) []string {
	ids, drawn := all.drawn[draw{stage, size}]
	if drawn {
		return ids
	}
	// Each topology starts elsewhere, so that they do not all crowd the same peers.
	first := int(rank.Chance(s.Graph, "sample") * float64(len(s.Peers)))
	for i := 0; i < len(s.Peers) && (len(ids) < size || stage.Each()); i++ {
		if p := s.Peers[(first+i)%len(s.Peers)]; filter.Unfit(s.Graph, stage, "", p) == "" {
			ids = append(ids, p.Id)
		}
	}
	all.drawn[draw{stage, size}] = ids
	return ids
}
