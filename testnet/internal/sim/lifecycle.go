package sim

// The user's `stop`, `start` and `rejects --retry`. Each is repeated until it shows, as the real ones are.

import (
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// stop has the topology stopped, and started again a little later.
func (u *user) stop() {
	if !u.Shared { // a reader that is away for long has a gap
		u.halt = &wire.Halt{Outcome: wire.State_STATE_STOPPED, Now: u.chance(0.3)}
	}
}

func (u *user) tend() {
	if u.halt != nil || u.listing.GetState() == wire.State_STATE_STOPPED || u.fixes == maxFixes {
		u.asked = true
		u.tell(&wire.Command{Incarnation: incarnation})
	}
	if u.job.held {
		u.tell(&wire.ReadRejects{Incarnation: incarnation})
	}
	if u.job.picky != "" && !u.job.mended && u.deploy == nil && u.now.Sub(start) > stormTime/2 {
		u.job.mended = true
		u.update()
	}
}

func (u *user) takeStatus(s *wire.Status) {
	if !u.asked { // each command is answered with a status too
		return
	}
	if u.asked = false; u.halt != nil && u.halt.Turn == 0 {
		u.halt.Turn = s.Turn + 1
	}
	switch {
	case u.halt != nil && s.Turn < u.halt.Turn:
		u.tell(&wire.Command{Incarnation: incarnation, Verb: &wire.Command_Halt{Halt: u.halt}})
		if s.Turn+1 < u.halt.Turn { // `recover` has gone back
			u.halt = nil
		}
	case u.halt != nil:
		u.note("stop", u.halt)
		u.halt, u.restart = nil, u.now.Add(u.upTo(3*time.Second))
	case s.State == wire.State_STATE_FAILED && u.fixes == maxFixes:
		u.fixes = 0
		fallthrough
	case s.State == wire.State_STATE_STOPPED && u.now.After(u.restart):
		if u.note("start", s.Owed); s.Owed == 0 {
			u.stats["drained"]++
		}
		u.tell(&wire.Command{Incarnation: incarnation, Verb: &wire.Command_Resume{Resume: &wire.Resume{Turn: s.Turn + 1}}})
	}
}

// takeRejects retries what there is, mended or not. Once the storm is over, and the
// mended version has had none for a while, it lets the sources end.
func (u *user) takeRejects(keeper wire.Address, page *wire.RejectsPage) {
	if len(page.Entries) > 0 || page.Retrying > 0 || page.Deploy == "" || u.deploy != nil || u.now.Sub(start) < stormTime {
		u.clearSince = u.now
	} else if u.now.Sub(u.clearSince) > 15*time.Second {
		u.job.held = false
	}
	if len(page.Entries) == 0 || page.Deploy == "" || !u.chance(0.15) {
		return
	}
	t := &wire.TakeRejects{Incarnation: incarnation, Deploy: page.Deploy}
	for _, e := range page.Entries {
		t.Takes = append(t.Takes, &wire.TakeRejects_Take{Serial: e.Serial, UpTo: e.Count})
	}
	u.note("retry", len(t.Takes))
	u.post(u.home(), wire.Mail{To: keeper, Body: t})
	if u.job.mended && u.deploy == nil && u.chance(0.2) { // the last may have been refused for its shape
		u.update()
	}
}
