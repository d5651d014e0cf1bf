package wire

import (
	"slices"
	"strings"
)

// Actor names r's instance on its peer.
func (r *Reader) Actor() string { return InstanceActor(r.Incarnation, r.Instance) }

// Deny returns the mail that tells m's reader why it gets no records.
func (m *Subscribe) Deny(d *Denial) Mail {
	d.Actor, d.Attempt, d.Serial = m.Reader.Actor(), m.Reader.Attempt, m.Serial
	return Mail{To: Address{Peer: m.Reader.Peer, Actor: PeerActor}, Body: d}
}

// Listings is a catalog, by name.
type Listings map[string]*Listing

// Cycle returns a way from a topology that reads some streams back to itself, as
// "a reads b.x, and b reads a.y", or nothing if there is none.
func (ls Listings) Cycle(name string, reads []string) string {
	var seen []string
	var follow func(reader string, reads []string) string
	follow = func(reader string, reads []string) string {
		for _, stream := range reads {
			step := reader + " reads " + stream
			producer, _, _ := strings.Cut(stream, ".")
			if producer == name {
				return step
			}
			if l := ls[producer]; l != nil && !l.State.Over() && !slices.Contains(seen, producer) {
				seen = append(seen, producer)
				if rest := follow(producer, l.Reads); rest != "" {
					return step + ", and " + rest
				}
			}
		}
		return ""
	}
	return follow(name, reads)
}
