package main

import "testing"

func TestADaemonShrinksOnceWorkHasStopped(t *testing.T) {
	const kB, MB = 1 << 10, 1 << 20
	var s shrinker
	var allocated uint64
	for _, step := range []struct {
		when        string
		fresh, live uint64
		want        bool
	}{
		{"at work", 100 * MB, 4 * MB, false},
		{"after work", 200 * kB, 4 * MB, true},
		{"with next to no garbage", 200 * kB, 4 * MB, false},
		{"once heartbeats have made enough", 2 * MB, 4 * MB, true},
		{"in a small burst", 10 * MB, 500 * MB, false},
		{"after it, with a large state", 200 * kB, 500 * MB, false},
	} {
		if allocated += step.fresh; s.due(allocated, step.live) != step.want {
			t.Errorf("%s, due is not %t", step.when, step.want)
		}
	}
}
