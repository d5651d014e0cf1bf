package connector

import "time"

// An Event is a change in the mesh.
type Event struct {
	Time     time.Time `json:"time"`
	Kind     string    `json:"kind"`
	Topology string    `json:"topology,omitempty"`
	Peer     string    `json:"peer,omitempty"`
	Text     string    `json:"text"`
}

// A Journal holds the latest events that a daemon has heard, in the order in which it heard them.
type Journal interface {
	// Since returns those that follow the first seen, the number so far, and a channel that the next one closes.
	Since(seen int64) (events []Event, total int64, added <-chan struct{})
}
