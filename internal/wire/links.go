package wire

import "time"

// LinkLease is how long a LinkSubscription holds, with its reservations.
const LinkLease = 6 * time.Second

// TraitBrowser is the trait of a tab in a Summary. No capability or label can spell it.
const TraitBrowser = "(browser)"

// Link returns the link to a peer, or nil.
func (m *Metrics) Link(peer string) *Link {
	for _, l := range m.GetLinks() {
		if l.Peer == peer {
			return l
		}
	}
	return nil
}

// Delay returns the one-way delay of a link that carries little.
func (l *Link) Delay() time.Duration { return time.Duration(l.GetDelayUs()) * time.Microsecond }
