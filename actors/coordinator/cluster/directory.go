package cluster

import (
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/hierarchy"
)

// A Directory is the members of the mesh, indexed so that no step need read them all.
// It never changes, so coordinators may share one.
type Directory struct {
	byID   map[string]*wire.Peer
	tabs   []string // those that are alive
	senior string   // the daemon whose tree every other root joins
}

// NewDirectory indexes peers.
func NewDirectory(peers wire.Peers) *Directory {
	d := &Directory{byID: make(map[string]*wire.Peer, len(peers))}
	for _, p := range peers {
		d.byID[p.Id] = p
		if p.Browser && p.Alive && len(d.tabs) < hierarchy.MaxTabs {
			d.tabs = append(d.tabs, p.Id)
		}
		if d.takesPart(p.Id) && (d.senior == "" || isSenior(p, d.byID[d.senior])) {
			d.senior = p.Id
		}
	}
	return d
}

func isSenior(p, q *wire.Peer) bool {
	return p.StartedMs < q.StartedMs || p.StartedMs == q.StartedMs && p.Id < q.Id
}

func (d *Directory) takesPart(id string) bool {
	p := d.byID[id]
	return p.Daemon() && !p.Leaving
}
