package scheduler

import (
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// In a mesh of more than wholeMesh peers, a controller weighs only those that it has
// to do with or has been told of, and for each stage a sample of those that can run it.
const (
	wholeMesh = 512
	sample    = 32
)

func (c *Controller) narrow(s Situation) wire.Peers {
	if len(s.Peers) <= wholeMesh {
		return s.Peers
	}
	kept := map[string]bool{s.Self: true, s.Graph.Deploy.GetDeployer(): true}
	for _, in := range s.Plan.GetInstances() {
		kept[in.Peer] = true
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
		for _, id := range c.memory(s, stage).peers {
			kept[id] = true
		}
		// Each topology starts its sample elsewhere, so that they do not all crowd the same peers.
		first, wanted := int(chance(s.Graph, "sample")*float64(len(s.Peers))), sample+int(choice.GetPeers())
		if stage.Each() {
			wanted = len(s.Peers)
		}
		for i := 0; i < len(s.Peers) && wanted > 0 && pinned(s.Graph, stage, pin) == ""; i++ {
			if p := s.Peers[(first+i)%len(s.Peers)]; Unfit(s.Graph, stage, pin, p) == "" {
				kept[p.Id], wanted = true, wanted-1
			}
		}
	}
	var peers wire.Peers
	for _, p := range s.Peers {
		if _, told := c.atlas.above[p.Id]; told || kept[p.Id] || c.atlas.readings[p.Id] != nil || p.PredatesTabs() {
			peers = append(peers, p)
		}
	}
	return peers
}
