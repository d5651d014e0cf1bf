package host

// What follows the end of a supervisor, or a panic in an instance.

import (
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// retryEvery spaces the reports of a crashed instance, and the starts of a supervisor that keeps crashing.
const retryEvery = 400 * time.Millisecond

// Crashed tells a Host that an instance has ended without being dismissed. It comes from
// that instance's address. The instance is not started again: its supervisor plans another.
type Crashed Start

// Ended tells a Host that any other actor has ended, and comes from that actor's address.
type Ended struct{}

// A supervision is the state of one topology's supervisor on this daemon.
type supervision struct {
	view     ledger.View // the latest; empty once the keeper no longer leads
	running  bool        // an actor has the name, if only to read its ledger.Deposed
	deposed  bool        // it has been sent that
	attempts uint64
}

func (h *Host) supervises(incarnation string) bool {
	s := h.supervisions[incarnation]
	return s != nil && s.running && !s.deposed
}

func (h *Host) takeView(v ledger.View) {
	incarnation := v.Head.Incarnation
	s, known := h.supervisions[incarnation]
	if !known {
		s = &supervision{}
		h.supervisions[incarnation] = s
	}
	if s.view = v; !known {
		h.startSupervisor(s)
	} else if h.supervises(incarnation) {
		h.send(wire.SupervisorActor(incarnation), v)
	}
}

func (h *Host) startSupervisor(s *supervision) {
	name := wire.SupervisorActor(s.view.Head.Incarnation)
	h.send(name, Supervise{Attempt: s.attempts})
	h.send(name, h.peers)
	h.send(name, s.view)
	s.running, s.deposed = true, false
	s.attempts++
}

func (h *Host) depose(incarnation string) {
	switch s := h.supervisions[incarnation]; {
	case s == nil:
	case !s.running:
		delete(h.supervisions, incarnation)
	default:
		if !s.deposed {
			h.send(wire.SupervisorActor(incarnation), ledger.Deposed{Incarnation: incarnation})
		}
		s.view, s.deposed = ledger.View{}, true
	}
}

// ended frees a supervisor's name for the next term's, or notes that it has crashed.
func (h *Host) ended(actor string) {
	for incarnation, s := range h.supervisions {
		if wire.SupervisorActor(incarnation) != actor {
			continue
		}
		switch s.running = false; {
		case s.view.Placement == nil:
			delete(h.supervisions, incarnation)
		case s.deposed:
			h.startSupervisor(s)
		default:
			h.retrySoon()
		}
	}
}

func (h *Host) crash(actor string, c Crashed) {
	h.crashed[actor] = c
	if t := h.hosted[c.Listing.Incarnation]; t != nil {
		t.instances = slices.DeleteFunc(t.instances, func(id uint64) bool { return id == c.Instance.Id })
	}
	h.reportCrash(c)
}

func (h *Host) reportCrash(c Crashed) {
	incarnation, supervisor := c.Listing.Incarnation, c.Listing.Supervisor
	if l := h.listings[c.Listing.Name]; l.GetIncarnation() == incarnation && l.Compare(c.Listing) > 0 {
		supervisor = l.Supervisor
	}
	if t := h.hosted[incarnation]; t != nil { // a new supervisor assigns at once, while gossip may be lost
		supervisor = t.Supervisor
	}
	h.mail = append(h.mail, wire.Mail{To: wire.Address{Peer: supervisor, Actor: wire.SupervisorActor(incarnation)}, Body: &wire.Crashed{Instance: c.Instance.Id}})
	h.retrySoon()
}

// forgetCrashed dismisses the crashed instances that no plan can name again.
func (h *Host) forgetCrashed(gone func(Crashed) bool) {
	for _, actor := range slices.Sorted(maps.Keys(h.crashed)) {
		if gone(h.crashed[actor]) {
			delete(h.crashed, actor)
			h.send(actor, instance.Dismissed{})
		}
	}
}

func (h *Host) retrySoon() { h.retryAt = wire.Earliest(h.retryAt, h.now.Add(retryEvery)) }

func (h *Host) retry() {
	if h.retryAt.IsZero() || h.now.Before(h.retryAt) {
		return
	}
	h.retryAt = time.Time{}
	for _, actor := range slices.Sorted(maps.Keys(h.crashed)) {
		h.reportCrash(h.crashed[actor])
	}
	for _, incarnation := range slices.Sorted(maps.Keys(h.supervisions)) {
		if s := h.supervisions[incarnation]; !s.running {
			h.startSupervisor(s)
		}
	}
}

// Wake returns when a wire.Tick is wanted, or zero.
func (h *Host) Wake() time.Time { return h.retryAt }
