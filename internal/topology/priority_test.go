package topology

import "testing"

func TestAScheduleIsInTheTopologysZoneUnlessItHasItsOwn(t *testing.T) {
	for want, top := range map[string]*Topology{
		"UTC":           {},
		"Asia/Tokyo":    {TZ: "Asia/Tokyo", Priority: &Priority{Default: 1}},
		"Europe/Zurich": {TZ: "Asia/Tokyo", Priority: &Priority{Default: 1, Zone: "Europe/Zurich"}},
	} {
		if got := top.PriorityZone().String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
