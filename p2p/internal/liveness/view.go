package liveness

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	// SmallMesh is the most live daemons that all link to each other: one cluster of the default size.
	SmallMesh = 16

	// In a larger mesh the live hosts stand on a few rings, each in the order of another hash. A daemon's
	// neighbours are the hosts before and after it on each. That makes a random graph, which is hard
	// to cut and a few hops across, and a join or a death changes only one place on each ring.
	rings = 3
)

// A View is a Detector's verdict. It never changes: the Detector makes another.
type View struct {
	Daemons    map[peer.ID]int64 // the StartedMs of each other daemon that counts as alive
	Tabs       map[peer.ID]Tab   // those that they are linked to
	Rumoured   map[peer.ID]bool  // daemons that are alive to others, and that we are yet to reach
	Neighbours map[peer.ID]bool
	Small      bool
}

// A Tab is the latest run of a tab.
type Tab struct {
	StartedMs int64
	Carriers  []peer.ID // the live daemons that are linked to it, sorted
}

// View returns the same View for as long as it holds.
func (d *Detector) View() *View {
	if d.view != nil {
		return d.view
	}
	v := &View{
		Daemons: map[peer.ID]int64{}, Tabs: map[peer.ID]Tab{}, Rumoured: map[peer.ID]bool{},
		Neighbours: map[peer.ID]bool{}, Small: d.alone || d.small(),
	}
	for id, m := range d.members {
		switch {
		case !m.up || d.alone:
		case m.unreached:
			v.Rumoured[id] = true
		default:
			v.Daemons[id] = m.StartedMs
			v.addTabs(id, m.Tabs)
		}
	}
	for _, tab := range v.Tabs {
		slices.Sort(tab.Carriers)
	}
	d.chooseNeighbours(v)
	d.view = v
	return v
}

func (d *Detector) small() bool {
	up := 1
	for _, m := range d.members {
		if m.up {
			up++
		}
	}
	return up <= d.smallMesh
}

func (v *View) addTabs(carrier peer.ID, runs []*wire.TabRun) {
	for _, run := range runs {
		switch id := peer.ID(run.Peer); {
		case run.StartedMs > v.Tabs[id].StartedMs:
			v.Tabs[id] = Tab{run.StartedMs, []peer.ID{carrier}}
		case run.StartedMs == v.Tabs[id].StartedMs:
			v.Tabs[id] = Tab{run.StartedMs, append(v.Tabs[id].Carriers, carrier)}
		}
	}
}

func sameTabs(a, b *wire.Presence) bool {
	return slices.EqualFunc(a.GetTabs(), b.GetTabs(), func(a, b *wire.TabRun) bool {
		return a.StartedMs == b.StartedMs && bytes.Equal(a.Peer, b.Peer)
	})
}

func (d *Detector) chooseNeighbours(v *View) {
	var nearest [2 * rings]struct {
		id  peer.ID
		gap uint64
	}
	for id := range v.Daemons {
		m := d.members[id]
		if v.Small {
			v.Neighbours[id] = true
		}
		for i := range nearest {
			gap := m.places[i/2] - d.self.places[i/2] // which wraps round
			if i%2 == 1 {
				gap = -gap
			}
			if n := &nearest[i]; m.host && (n.id == "" || gap < n.gap) {
				n.id, n.gap = id, gap
			}
		}
	}
	for _, n := range nearest {
		if n.id != "" {
			v.Neighbours[n.id] = true
		}
	}
	// A guest chooses its hosts, but may be lost along with all of them. So the host before it on the first ring chooses it too.
	for id := range v.Daemons {
		if next := nearest[0]; d.self.host && (next.id == "" || d.members[id].places[0]-d.self.places[0] < next.gap) {
			v.Neighbours[id] = true
		}
	}
}

func placesOf(id peer.ID) (places [rings]uint64) {
	sum := sha256.Sum256([]byte(id))
	for i := range places {
		places[i] = binary.BigEndian.Uint64(sum[8*i:])
	}
	return places
}
