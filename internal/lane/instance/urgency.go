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

// A broker that has as many messages under way as it allows falls silent until they are acknowledged.
// So does one whose TCP merely waits for our next packet, and loses nothing by it. So a source that
// has seen several such stalls in a row tries hurrying, and goes on only while more records come of it.
const (
	minStall      = 10 * time.Millisecond
	stallsToHurry = 5
	hurryGain     = 2 // times the rate of the stalls
	judgeEvery    = 250 * time.Millisecond
	hurryFor      = 15 * time.Second // at most, and the rest after a try that gained nothing
)

// urgency is what a source has seen of that.
type urgency struct {
	awaited bool // the connector has said so, of a chunk for the next commit
	arrived time.Time
	resumes time.Time // if a chunk comes before this, its sender had stopped for the last commit
	stalls  int

	records int // since the first stall, or since hurrying was last judged
	since   time.Time
	stalled float64   // records a second, during the stalls
	until   time.Time // it hurries
	began   bool      // with a commit; the one that was under way is still held
	gained  bool      // by that
	rests   time.Time // until when it does not try
}

// arrive notes a chunk of so many records.
func (u *urgency) arrive(now time.Time, records int, told bool) {
	passed := now.Sub(u.since)
	rate := float64(u.records) / passed.Seconds()
	switch {
	case now.Before(u.until):
		if !u.began || passed < judgeEvery {
			break
		}
		if rate >= hurryGain*u.stalled {
			u.gained = true
		} else if u.until = now; !u.gained {
			u.rests = now.Add(hurryFor)
		}
		u.records, u.since = 0, now
	case now.Before(u.resumes) && !now.Before(u.rests):
		if u.stalls++; u.stalls == stallsToHurry {
			u.stalls, u.stalled, u.until, u.began, u.gained = 0, rate, now.Add(hurryFor), false, false
		}
		if u.stalls <= 1 {
			u.records, u.since = 0, now
		}
	case !u.resumes.IsZero():
		u.stalls = 0
	}
	u.records += records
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
	if now.Before(u.until) && !u.began {
		u.began, u.records, u.since = true, 0, now
	}
	told := u.awaited
	u.awaited = false
	return told || now.Before(u.until)
}

// pressed reports whether records are piling up around the holder.
func (h *holder) pressed() bool {
	return h.inbox != nil && h.inbox.Bytes() >= h.Limits.Outbox/4 || h.outbox != nil && h.outbox.Bytes() >= h.Limits.Outbox/4
}
