package vault

// Sending secrets to the other daemons, and tracking which each has stored.

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	envelopeBytes = 256 << 10 // and one more secret

	// An envelope that is not confirmed is sent again, after pauses that double.
	minPause = 500 * time.Millisecond
	maxPause = time.Minute

	// feeders is how many holders send a secret to a daemon that is not their neighbour, beside the admin that set it.
	feeders = 3
)

// A recipient is one run of a live daemon. It gets the entries in the order of their
// revisions, one envelope at a time.
type recipient struct {
	*wire.Peer
	has uint64 // its share of all up to this revision

	skipped map[Key]bool // of those, the ones that were left to other holders

	// Of the envelope under way.
	ticket, upTo uint64
	due          time.Time
	pause        time.Duration
}

// An envelope is a set of secrets for one daemon, before it is sealed.
type envelope struct {
	to      string
	ticket  uint64
	secrets []*wire.Secret
}

// setPeers takes the directory. A daemon that has restarted, or whose share may have changed, gets all again.
func (v *vault) setPeers(peers wire.Peers) {
	old := v.recipients
	v.peers, v.recipients, v.fed = peers, map[string]*recipient{}, nil
	for _, p := range peers {
		switch r := old[p.Id]; {
		case p.Id == v.self || !p.Daemon() || p.Leaving:
		case r != nil && r.StartedMs == p.StartedMs && r.Name == p.Name && slices.Equal(r.Ips, p.Ips) && !v.owes(p, r.skipped):
			r.Peer, v.recipients[p.Id] = p, r // the rest lasts for a run
		default:
			v.recipients[p.Id] = &recipient{Peer: p, skipped: map[Key]bool{}}
		}
	}
}

// feeds reports whether it falls to this daemon to send e to p. If all holders sent to all, each would link to every
// other. So the daemons that may hold a secret stand in a ring by id, and each sends it to the next few.
func (v *vault) feeds(p *wire.Peer, e *entry) bool {
	if !p.Distant || e.Terms.SetBy == v.self {
		return true
	}
	if v.fed == nil {
		v.fed = map[*entry][]string{}
	}
	if _, known := v.fed[e]; !known {
		var ring []string
		for _, p := range v.peers {
			if p.Id != v.self && p.Daemon() && !p.Leaving && e.Terms.Admits(p) {
				ring = append(ring, p.Id)
			}
		}
		slices.Sort(ring)
		at, _ := slices.BinarySearch(ring, v.self)
		v.fed[e] = slices.Concat(ring[at:], ring[:at])[:min(len(ring), feeders)]
	}
	return e.Texts != nil && slices.Contains(v.fed[e], p.Id)
}

// owes reports whether it now falls to this daemon to send p one of some secrets.
func (v *vault) owes(p *wire.Peer, keys map[Key]bool) bool {
	for key := range keys {
		if e := v.entries[key]; e != nil && v.feeds(p, e) {
			return true
		}
	}
	return false
}

// envelopes returns those to send now, and when to ask again, or zero.
func (v *vault) envelopes(now time.Time) (envelopes []envelope, next time.Time) {
	var entries []*entry
	for id, r := range v.recipients {
		if r.has < v.revision && !now.Before(r.due) {
			if entries == nil {
				entries = slices.SortedFunc(maps.Values(v.entries), func(a, b *entry) int { return cmp.Compare(a.revision, b.revision) })
			}
			if secrets := v.pack(now, r, entries); secrets != nil {
				envelopes = append(envelopes, envelope{id, r.ticket, secrets})
			}
		}
		next = wire.Earliest(next, r.due)
	}
	return envelopes, next
}

// pack returns the next secrets for r, and notes them as under way. A repeat has the same
// ticket and covers the same revisions, so that a late confirmation counts.
func (v *vault) pack(now time.Time, r *recipient, entries []*entry) (secrets []*wire.Secret) {
	if r.due.IsZero() {
		v.tickets++
		r.ticket, r.upTo = v.tickets, v.revision
	}
	room := envelopeBytes
	for _, e := range entries {
		share, ok := e.shareOf(r.Peer)
		switch {
		case !ok || e.revision <= r.has || e.revision > r.upTo:
		case !v.feeds(r.Peer, e):
			r.skipped[keyOf(e.Terms)] = true
		case !v.used(e.Terms) && now.Sub(time.UnixMilli(e.Terms.SetMs)) > grace: // or daemons would give each other what they have dropped
			e.withheld = true
		case room <= 0:
			r.upTo = e.revision - 1
		default:
			delete(r.skipped, keyOf(e.Terms))
			secrets, room = append(secrets, share.signed), room-proto.Size(share.signed)
		}
	}
	r.pause = min(max(2*r.pause, minPause), maxPause)
	if r.due = now.Add(r.pause); secrets == nil {
		v.confirm(r.Id, r.ticket)
		if r.has < v.revision {
			return v.pack(now, r, entries)
		}
	}
	return secrets
}

// confirm notes that a daemon has stored an envelope.
func (v *vault) confirm(peer string, ticket uint64) {
	if r := v.recipients[peer]; r != nil && r.ticket == ticket {
		r.has, r.due, r.pause = r.upTo, time.Time{}, 0
	}
}

// holders counts the other live daemons that have stored a secret's value, and all that are yet to store their share.
func (v *vault) holders(key Key) (have, owed int) {
	e := v.entries[key]
	if e == nil {
		return 0, 0
	}
	for _, r := range v.recipients {
		switch share, ok := e.shareOf(r.Peer); {
		case ok && r.has < e.revision:
			owed++
		case share.Texts != nil && !r.skipped[key]:
			have++
		}
	}
	return have, owed
}
