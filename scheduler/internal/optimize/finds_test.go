package optimize

import (
	"slices"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/scheduler/network"
)

func TestAPeerBehindAnotherIsNoFind(t *testing.T) {
	var peers []string
	scout, partner := new(wire.Metrics), new(wire.Metrics)
	for _, p := range []struct {
		id                 string
		scoutUs, partnerUs uint32
	}{
		{"hub", 10_000, 20_000},
		{"behind the hub", 13_000, 23_000},
		{"further, by another way", 13_000, 28_000},
		{"on the LAN", 200, 50_200},
		{"on the LAN too", 300, 50_300},
	} {
		peers = append(peers, p.id)
		scout.Links = append(scout.Links, &wire.Link{Peer: p.id, DelayUs: p.scoutUs})
		partner.Links = append(partner.Links, &wire.Link{Peer: p.id, DelayUs: p.partnerUs})
	}
	var reports network.Reports
	now := time.Unix(0, 0)
	reports.Take(now, "scout", &wire.LinkReport{Metrics: scout})
	reports.Take(now, "partner", &wire.LinkReport{Metrics: partner})
	d := &Descent{Model: &Model{Env: &Env{View: network.NewView(now, reports, nil)}}}
	var got []string
	for _, f := range d.appraise("scout", "partner", append(peers, "unmeasured")) {
		got = append(got, f.peer)
	}
	if want := slices.Delete(peers, 1, 2); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
