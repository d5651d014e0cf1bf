package netsim

// What it costs a daemon to keep its links, and so to know who is alive. These follow p2p/internal/liveness.

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	smallMesh      = 16 // daemons, which all link to each other
	smallPace      = 500 * time.Millisecond
	ringNeighbours = 6 // of each daemon in a larger mesh
	neighbourPace  = 1500 * time.Millisecond
	idlePace       = 10 * time.Second // of a link that either end wants measured

	// packet is the bytes of IP, UDP and QUIC around a message, or in the acknowledgement of one.
	packet = 70
)

// beat is the bytes of a heartbeat on a link that has been up for a day.
var beat = proto.Size(&wire.Roster{Beat: &wire.Beat{SentUs: 86e9, EchoUs: 86e9, HeldUs: 1e6, Received: 1e7, LateUs: 1000, ClockMs: 1.8e12}})

// charge counts a message, and its acknowledgement.
func charge(from, to *daemon, size int) {
	from.sent, to.received = from.sent+size+packet, to.received+size+packet
	to.sent, from.received = to.sent+packet, from.received+packet
}

// beat charges each daemon for the heartbeats of some time, on the links that are wanted now.
func (w *world) beat(d time.Duration) {
	beats := make([]float64, w.nodes) // a second
	linked := map[[2]int]bool{}
	for i, daemon := range w.daemons {
		for _, id := range daemon.near {
			if j := w.node[id]; !linked[[2]int{min(i, j), max(i, j)}] {
				linked[[2]int{min(i, j), max(i, j)}] = true
				beats[i], beats[j] = beats[i]+1/idlePace.Seconds(), beats[j]+1/idlePace.Seconds()
			}
		}
	}
	for i, daemon := range w.daemons {
		if beats[i] += ringNeighbours / neighbourPace.Seconds(); w.nodes <= smallMesh {
			beats[i] = float64(w.nodes-1) / smallPace.Seconds()
		}
		bytes := int(beats[i] * d.Seconds() * float64(beat+2*packet)) // its own, and the acknowledgements of as many
		daemon.sent, daemon.received = daemon.sent+bytes, daemon.received+bytes
	}
}
