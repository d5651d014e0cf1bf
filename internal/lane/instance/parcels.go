package instance

// Every commit crosses the leading keeper's link three times. So where a stage emits much from many
// hosts, each instance leaves its outputs with the keepers of its own partitions, as a parcel, and commits
// only stubs. It needs the word of all of them. Without that the commit goes whole, as any other does.

import (
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	minParcelSpan  = 50 * time.Millisecond // a rate is taken over this long at least, so a few records make no parcel
	parcelPatience = 2 * time.Second       // at least, with a keeper that does not answer
	maxParcelRests = 7                     // doublings of the time without parcels that follows a failure
)

// A shipment is an instance's latest parcel.
type shipment struct {
	number  uint64
	sent    time.Time
	awaited []string     // keepers
	stubbed *wire.Commit // to follow their answers; nil once a commit has gone

	roundTrip time.Duration // of the last answer, even a late one
	failures  int           // in a row
	rests     time.Time     // until when no parcel is sent
}

// due returns when the keepers are given up, or zero if nothing waits for them.
func (s *shipment) due() time.Time {
	if s.stubbed == nil {
		return time.Time{}
	}
	return s.sent.Add(max(parcelPatience, min(4*s.roundTrip, time.Minute)))
}

// ship sends a commit's outputs to the keepers of its partitions, and reports whether that is worth it.
func (h *holder) ship(c *wire.Commit) bool {
	bytes := 0
	for _, change := range c.Changes {
		bytes += len(change.Outputs.GetData())
	}
	rate := float64(bytes) / max(h.now.Sub(h.commitAt), minParcelSpan).Seconds()
	// An eager lane may go back to offsets that were delivered, whose parcels are gone.
	if h.Limits.ParcelRate == 0 || rate < h.Limits.ParcelRate || h.units[0].Eager || h.now.Before(h.shipment.rests) {
		return false
	}
	keepers := h.place.GroupKeepers(h.self)
	if keepers == nil {
		return false
	}
	parcel := &wire.Parcel{Incarnation: c.Incarnation, Instance: c.Instance, Number: c.Number, Outputs: map[string]*wire.Records{}}
	stubbed := &wire.Commit{Incarnation: c.Incarnation, Instance: c.Instance, Number: c.Number, Rejects: c.Rejects, After: c.After, Urgent: c.Urgent, ParcelKeepers: keepers}
	for _, change := range c.Changes {
		if change.Outputs != nil {
			parcel.Outputs[change.Unit.Name] = change.Outputs
			change = &wire.Change{Unit: change.Unit, Keys: change.Keys, Outputs: change.Outputs.Stubs()}
		}
		stubbed.Changes = append(stubbed.Changes, change)
	}
	s := &h.shipment
	s.number, s.sent, s.awaited, s.stubbed = c.Number, h.now, slices.Clone(keepers), stubbed
	for _, peer := range keepers {
		h.post(wire.Address{Peer: peer, Actor: wire.KeeperActor}, parcel)
	}
	return true
}

func (h *holder) takeParcelKept(peer string, m *wire.ParcelKept) {
	s := &h.shipment
	at := slices.Index(s.awaited, peer)
	if m.Number != s.number || at < 0 {
		return
	}
	s.awaited, s.roundTrip = slices.Delete(s.awaited, at, at+1), h.now.Sub(s.sent)
	switch {
	case s.stubbed == nil:
	case m.Refused:
		h.commitWhole()
	case len(s.awaited) == 0:
		h.ask(s.stubbed)
		s.stubbed, s.failures = nil, 0
	}
}

// watchShipment gives up on a parcel that is overdue, or whose keepers the plan has changed.
func (h *holder) watchShipment() {
	if s := &h.shipment; s.stubbed != nil && (!h.now.Before(s.due()) || !slices.Equal(s.stubbed.ParcelKeepers, h.place.GroupKeepers(h.self))) {
		h.commitWhole()
	}
}

func (h *holder) commitWhole() {
	s := &h.shipment
	s.stubbed, s.rests = nil, h.now.Add(parcelPatience<<min(s.failures, maxParcelRests))
	s.failures++
	h.ask(h.commit.Commit)
}
