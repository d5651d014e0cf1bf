package instance

// Keepers space out commits to spare their disks, unless somebody is waiting for them.

import "time"

// A haste is how soon a commit is needed.
type haste uint8

const (
	usual   haste = iota
	awaited       // by a sender
	patient       // by nothing
)

// A sender is taken to wait for its acknowledgements once it has seemed to so many times in a
// row, and for so long afterwards. A broker does when it has as many messages under way as it allows.
const (
	stallsToHurry = 3
	hurryFor      = 30 * time.Second
	minStall      = 10 * time.Millisecond
)

// urgency is what a source has seen of that.
type urgency struct {
	awaited bool // the connector has said so, of a chunk for the next commit
	arrived time.Time
	resumes time.Time // if a chunk comes before this, its sender had stopped for the last commit
	stalls  int
	until   time.Time
}

// arrive notes a chunk.
func (u *urgency) arrive(now time.Time, told bool) {
	if now.Before(u.resumes) {
		if u.stalls++; u.stalls >= stallsToHurry {
			u.stalls, u.until = 0, now.Add(hurryFor)
		}
	} else if !u.resumes.IsZero() {
		u.stalls = 0
	}
	u.awaited, u.arrived, u.resumes = u.awaited || told, now, time.Time{}
}

// confirm notes that a commit which was made at some time is confirmed.
func (u *urgency) confirm(now, made time.Time) {
	if took := now.Sub(made); took >= minStall && now.Sub(u.arrived) >= took/2 {
		u.resumes = now.Add(took / 4)
	} else {
		u.stalls = 0
	}
}

// urgent reports whether the commit that is being made is.
func (u *urgency) urgent(now time.Time) bool {
	told := u.awaited
	u.awaited = false
	return told || now.Before(u.until)
}

// pressed reports whether records are piling up around the holder.
func (h *holder) pressed() bool {
	return h.inbox != nil && h.inbox.Bytes() >= h.Limits.Outbox/4 || h.outbox != nil && h.outbox.Bytes() >= h.Limits.Outbox/4
}
