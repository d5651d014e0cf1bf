package instance

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A phase is how far a holder has come in taking its units over from the ledger.
type phase uint8

const (
	preparing phase = iota
	warming         // a standby loads the keys that another instance is still changing
	standing        // by, until the plan says go
	claiming
	loadingKeys
	loadingOutputs
	working
	undoing // a commit was refused for its tentative batches, and the job that is running must end first
)

// takeOver enters the phases that no answer from the ledger leads to.
func (h *holder) takeOver() {
	if h.phase == preparing && h.prepared {
		h.phase = standing
		if h.keys != nil {
			h.phase = warming
			h.load(wire.Load_PART_KEYS, nil, false)
		}
	}
	if h.phase == undoing && h.meter.running == 0 {
		next := newHolder(h.Instance)
		next.number, next.undone, h.body = h.number, h.undone, next
		next.takeGrant(h.undone)
		if next.phase == working {
			next.proceed()
		}
	}
	if h.phase == standing && !h.self.Standby {
		h.phase = claiming
		h.ask(&wire.Claim{Incarnation: h.place.Head.Incarnation, Instance: h.ID, Since: h.since})
	}
}

func (h *holder) takePage(page *wire.Page) {
	more := len(page.Cursor) > 0
	if len(page.Keys) > 0 {
		if h.keys.load(page.Keys); h.outgrows(0, 0) { // the keys of several peers may not fit one
			return
		}
		if more && h.keys.memory() > h.room() {
			h.keys.spill()
			more = false
		}
	}
	for _, change := range page.Outputs {
		records, err := change.Outputs.Unpack()
		if err != nil {
			h.fail(fmt.Sprintf("the stored output of %s is damaged: %v", h.stage.Op.Name, err))
			return
		}
		h.outputs[change.Unit.GetName()] = append(h.outputs[change.Unit.GetName()], records...)
	}
	if h.phase == warming && (h.since == 0 || page.Index < h.since) {
		h.since = page.Index
	}
	switch {
	case more && h.phase == loadingOutputs:
		h.load(wire.Load_PART_OUTPUTS, page.Cursor, true)
	case more:
		h.load(wire.Load_PART_KEYS, page.Cursor, h.phase == loadingKeys)
	case h.phase == warming:
		h.phase = standing
	case h.phase == loadingKeys:
		h.loadOutputs()
	default:
		h.begin()
	}
}

func (h *holder) takeGrant(grant *wire.Grant) {
	h.answered(&h.request)
	for _, u := range grant.Units {
		u = proto.CloneOf(u) // on one daemon, the ledger's own
		u.Counts = u.Counts.Plus(nil)
		if u.Inputs == nil {
			u.Inputs = map[string]*wire.Position{}
		}
		h.units = append(h.units, u)
	}
	if h.keys != nil && !grant.CaughtUp {
		h.keys, h.phase = newKeyStore(h.Limits.Patch), loadingKeys
		h.load(wire.Load_PART_KEYS, nil, true)
		return
	}
	if h.keys != nil {
		h.keys.load(grant.Keys)
	}
	h.loadOutputs()
}

func (h *holder) loadOutputs() {
	if slices.ContainsFunc(h.units, func(u *wire.Unit) bool { return u.Floor < u.Next }) {
		h.phase = loadingOutputs
		h.load(wire.Load_PART_OUTPUTS, nil, true)
	} else {
		h.begin()
	}
}

func (h *holder) begin() {
	h.phase = working
	if h.units[0].Ended || h.place.StandsIn(h.self) { // it will open nothing
		h.health.state = wire.Health_STATE_OK
	}
	if h.stage.Origin() {
		h.outbox = lane.NewOutbox(h.place, h.self, h.Limits.Limits, h.post)
		for _, u := range h.units {
			h.origins = append(h.origins, h.outbox.Resume(u, h.outputs[u.Name]))
		}
	}
	if h.stage.Consumer() {
		h.inbox = lane.NewInbox(h.place, h.self, h.units, h.Limits.Limits, h.post)
	}
	switch h.stage.Kind {
	case plan.Source:
		switch {
		case h.stage.Subscribes() != nil:
			h.role = newSubscriber(h)
		case h.place.StandsIn(h.self):
			h.role = standIn{}
		default:
			h.role = newSource(h)
		}
	case plan.Channel:
		h.role = newPublisher(h)
	case plan.Keyed:
		h.role = newKeyed(h)
	case plan.Clock:
		h.role = newClock(h)
	case plan.View:
		h.role = newView(h)
	case plan.Sink:
		h.role = &sink{holder: h}
	default:
		if h.role = (&helper{holder: h}); h.stage.Buffer != nil {
			h.role = newBuffer(h)
		}
	}
	h.outputs = nil
}
