package link

import (
	"testing"
	"time"
)

func TestRationedProbesTakeTheirShareOneAtATime(t *testing.T) {
	const each, hour = 300 * time.Millisecond, time.Hour
	var b probeBudget
	var filled time.Duration
	now := time.Unix(1, 0)
	for end := now.Add(hour); now.Before(end); now = now.Add(tick) {
		if !b.begin(now, true) {
			continue
		}
		if b.begin(now, true) {
			t.Fatal("two probes are under way")
		}
		b.end(each)
		filled += each
	}
	if want := hour/probeShare + probeBurst; (filled - want).Abs() > each {
		t.Errorf("probes filled the link for %v of an hour, want %v", filled, want)
	}
	for range 2 {
		if !b.begin(now, false) {
			t.Error("a daemon with bandwidth to spare is held back")
		}
	}
}
