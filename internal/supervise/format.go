package supervise

// A mesh is upgraded one daemon at a time, and an older one would misread a newer head.

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// channelFormat is the first format whose daemons know what is published.
const channelFormat = 3

// capable returns the peers that may keep or host the topology, as far as their release goes.
func (s *Supervisor) capable() wire.Peers {
	format := s.view.Topology.Format()
	if len(s.head().Published) > 0 {
		format = max(format, channelFormat)
	}
	return slices.DeleteFunc(slices.Clone(s.peers), func(p *wire.Peer) bool { return p.Predates(format) })
}
