package estimate

import "time"

// floorLasts is how long the drift between two machines' clocks can be ignored.
const floorLasts = time.Minute

// A floor is a link's shortest recent round trip. Congestion is mostly in one direction, and
// what the two clocks have shown since the floor tells which.
type floor struct{ at, roundTrip, inward time.Duration }

// outward returns the part of a round trip that is on the way to the peer.
func (f *floor) outward(now, roundTrip, inward time.Duration) time.Duration {
	if f.at == 0 || roundTrip <= f.roundTrip || now-f.at > floorLasts {
		*f = floor{now, roundTrip, inward}
	}
	excess := roundTrip - f.roundTrip
	return f.roundTrip/2 + excess - min(max(inward-f.inward, 0), excess)
}
