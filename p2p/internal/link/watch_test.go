package link

import (
	"testing"
	"time"
)

func TestWakingExcusesPeers(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	w := watch{ticked: now}
	if w.lost("closed", 1, now.Add(tick)); len(w.excused) > 0 {
		t.Fatal("a peer was excused though we were awake")
	}

	// On waking, a closed connection may be noticed before or after the first tick.
	now = now.Add(time.Minute)
	w.lost("before", 1, now)
	w.tick(now)
	w.lost("after", 1, now)
	for end := now.Add(grace); now.Before(end); now = now.Add(tick) {
		if w.tick(now) || len(w.excused) != 2 {
			t.Fatalf("during the grace, excused are %v", w.excused)
		}
	}
	if !w.tick(now) || len(w.excused) > 0 {
		t.Fatalf("after the grace, excused are %v", w.excused)
	}
}
