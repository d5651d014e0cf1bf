package directory

import (
	"math"
	"testing"

	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
)

func TestNewsOfPowerIsNotHeldBack(t *testing.T) {
	cards := []*roster.Card{{ID: "a", Peer: &wire.Peer{Name: "a"}, Credential: &invite.Credential{}}}
	d := New("a", func() []*roster.Card { return cards }, func() (map[peer.ID]int64, map[peer.ID]bool) { return nil, nil })
	for _, step := range []struct {
		battery          float64
		charging, atOnce bool
	}{{20, false, false}, {19, false, true}, {18, false, false}, {18, true, true}, {20, true, true}, {21, true, false}} {
		m := &wire.Metrics{Battery: &step.battery, Charging: step.charging}
		if d.Hear("a", m); proto.Equal(d.Self().Metrics, m) != step.atOnce {
			t.Errorf("after %+v, the directory shows %v", step, d.Self().Metrics)
		}
		if d.ShowMetrics(); !proto.Equal(d.Self().Metrics, m) {
			t.Errorf("%+v is never shown", step)
		}
	}
}

func TestAGuestCannotPassForAnotherPeer(t *testing.T) {
	var all []facts
	add := func(name string, role wire.Role, alive bool) {
		id := roster.PeerID(invite.Key{byte(len(all))})
		all = append(all, facts{alive: alive, card: &roster.Card{ID: id, Peer: &wire.Peer{Name: name}, Credential: &invite.Credential{Terms: invite.Terms{Role: role}}}})
	}
	add("pi", wire.Role_ROLE_GUEST, true)
	add("192.0.2.7", wire.Role_ROLE_GUEST, true)
	add(roster.PeerID(invite.Key{3}).String(), wire.Role_ROLE_GUEST, true)
	add("pi", wire.Role_ROLE_HOST, false)
	assignNames(all)
	for _, f := range all {
		if kept := f.name == f.card.Peer.Name; kept != (f.card.Role == wire.Role_ROLE_HOST) {
			t.Errorf("the %v %s is called %s", f.card.Role, f.card.Peer.Name, f.name)
		}
	}
}

func TestAPeersMetricsAreBounded(t *testing.T) {
	m := &wire.Metrics{Reservations: []*wire.Reservation{{
		Priority: math.Inf(1), Bandwidth: map[string]float64{"b": math.NaN()}, Operators: []*wire.Profile{{Rate: -1}},
	}}}
	for range maxEntries + 1 {
		m.Links = append(m.Links, &wire.Link{DelayUs: math.MaxUint32, Bandwidth: math.Inf(1)})
	}
	got := saneInFull(m)
	want := &wire.Reservation{Priority: 1e6, Bandwidth: map[string]float64{"b": 0}, Operators: []*wire.Profile{{}}}
	if len(got.Links) != maxEntries || !proto.Equal(got.Links[0], &wire.Link{DelayUs: maxDelayUs, Bandwidth: maxAmount}) || !proto.Equal(got.Reservations[0], want) {
		t.Errorf("%d links such as %v, and %v", len(got.Links), got.Links[0], got.Reservations)
	}
	if m.Links[0].Peer = string(make([]byte, maxMetrics)); len(saneInFull(m).Links) > 0 {
		t.Error("oversized metrics keep their links")
	}
}
