package wire

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// Compare orders two positions in one lane. A nil position is the start.
func (p *Position) Compare(q *Position) int {
	return cmp.Or(cmp.Compare(p.GetEpoch(), q.GetEpoch()), cmp.Compare(p.GetOffset(), q.GetOffset()))
}

// Compare orders two listings of one name; the greater one is the truth. A
// later life supersedes an earlier. Of two incarnations founded for the same
// life, as on the two sides of a partition, the older one survives.
func (l *Listing) Compare(m *Listing) int {
	return cmp.Or(
		cmp.Compare(l.GetLife(), m.GetLife()),
		cmp.Compare(m.GetCreatedMs(), l.GetCreatedMs()),
		cmp.Compare(l.GetIncarnation(), m.GetIncarnation()),
		cmp.Compare(l.GetEra(), m.GetEra()),
		cmp.Compare(l.GetTerm(), m.GetTerm()),
		cmp.Compare(l.GetRevision(), m.GetRevision()),
	)
}

// Listing returns h as the supervisor of that term lists it.
func (h *Head) Listing(supervisor string, term uint64) *Listing {
	return &Listing{
		Name: h.Name, Incarnation: h.Incarnation, Life: h.Life, CreatedMs: h.CreatedMs,
		Era: h.Era, Term: term, Revision: h.Revision,
		State: h.State, Reason: h.Reason, LastDeploy: h.LastDeploy,
		Supervisor: supervisor, Keepers: h.Keepers, Hosts: h.Hosts(),
	}
}

// Hosts lists the peers that have an instance in h's plan, and those that relay between them.
func (h *Head) Hosts() (peers []string) {
	for _, in := range h.Plan.GetInstances() {
		if !slices.Contains(peers, in.Peer) {
			peers = append(peers, in.Peer)
		}
	}
	for _, r := range h.Plan.GetRelays() {
		if slices.Contains(peers, r.A) && slices.Contains(peers, r.B) && !slices.Contains(peers, r.Via) {
			peers = append(peers, r.Via)
		}
	}
	return peers
}

// Via returns the daemon that relays between the instances on two peers, or nothing.
func (p *Plan) Via(a, b string) string {
	for _, r := range p.GetRelays() {
		if r.A == a && r.B == b || r.A == b && r.B == a {
			return r.Via
		}
	}
	return ""
}

// Is reports whether d is a deploy of h's incarnation.
func (h *Head) Is(d *Deploy) bool {
	return d.Name == h.Name && d.Incarnation == h.Incarnation && d.Life == h.Life && d.CreatedMs == h.CreatedMs
}

// Over reports whether s is a state that no deploy resumes.
func (s State) Over() bool { return s == State_STATE_FINISHED || s == State_STATE_REMOVED }

// Plus returns the sum of two counts, either of which may be nil.
func (c *Counts) Plus(d *Counts) *Counts {
	return &Counts{
		In: c.GetIn() + d.GetIn(), Out: c.GetOut() + d.GetOut(), Errors: c.GetErrors() + d.GetErrors(), Late: c.GetLate() + d.GetLate(),
		BytesDone: c.GetBytesDone() + d.GetBytesDone(), BytesTotal: c.GetBytesTotal() + d.GetBytesTotal(),
	}
}

// Word returns s as users read it.
func (s State) Word() string { return strings.ToLower(strings.TrimPrefix(s.String(), "STATE_")) }

// Pauses reports whether h, which may be nil, holds sources, timers and clocks still.
func (h *Halt) Pauses() bool { return h != nil && h.Outcome != State_STATE_FINISHED }

// Closes reports whether h, which may be nil, ends the live sources.
func (h *Halt) Closes() bool { return h.GetOutcome() == State_STATE_FINISHED }

// Satisfies reports whether h does all that other asks for. Any halt ends a topology that was to finish.
func (h *Halt) Satisfies(other *Halt) bool {
	return (h.Outcome == other.Outcome || other.Closes()) && (h.Now || !other.Now) && (h.Force || !other.Force)
}

// Total returns how many rejects are kept.
func (t *RejectTotals) Total() (n uint64) {
	for _, count := range t.GetCounts() {
		n += count
	}
	return n
}

// rejectOverhead makes limits in bytes bound the number of rejects too.
const rejectOverhead = 128

// Size is the memory or disk that r accounts for, in bytes.
func (r *Reject) Size() int {
	return len(r.Data) + len(r.Cause) + len(r.Meta) + len(r.Unread.GetContext()) + rejectOverhead
}

// SizeOf is the memory that rejects account for, in bytes.
func SizeOf(rejects []*Reject) (bytes int) {
	for _, r := range rejects {
		bytes += r.Size()
	}
	return bytes
}

// BundleHash returns the name by which a deploy refers to a bundle.
func BundleHash(bundle []byte) string {
	sum := sha256.Sum256(bundle)
	return hex.EncodeToString(sum[:])
}

// Relays reports whether the plan of h, which may be nil, has a peer pass r on.
func (h *Head) Relays(peer string, r *Relayed) bool {
	return h.GetPlan().Via(r.FromPeer, r.ToPeer) == peer && r.Incarnation == h.GetIncarnation() &&
		IsInstanceActor(r.Incarnation, r.FromActor) && IsInstanceActor(r.Incarnation, r.ToActor)
}
