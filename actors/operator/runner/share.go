package runner

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	slice   = 100 * time.Millisecond // a job that takes longer may be hung or waiting, and gives up its core
	linger  = 2 * time.Millisecond   // a core waits for the next job of a topology that is owed time
	maxWait = time.Second            // of a job, however low its priority; well short of being overdue

	scarce = 0.75 // the share of its cores that are at work on a daemon with none to spare
)

// A share divides a daemon's cores among topologies, in proportion to their priorities. A
// free core goes to the topology that has had the least time for its priority.
type share struct {
	cores      int
	slack      bool // its cores are far from busy, so the jobs that would hold them only wait
	priorities map[string]float64
	used       map[string]float64 // seconds over priority
	waiting    []*turn
	running    []*turn
}

// A turn is one job's.
type turn struct {
	topology string
	since    time.Time // when it began to wait, or to run
	until    time.Time // when it gives up its core
	ended    bool
	granted  chan struct{}
}

func (s *share) priority(topology string) float64 { return cmp.Or(s.priorities[topology], 1) }

// even reports whether a topology's priority is that of all others, so that there is nothing to divide.
func (s *share) even(topology string) bool {
	for other := range s.priorities {
		if s.priority(other) != s.priority(topology) {
			return false
		}
	}
	return true
}

func (s *share) ask(now time.Time, topology string) *turn {
	t := &turn{topology: topology, since: now, granted: make(chan struct{})}
	s.waiting = append(s.waiting, t)
	if i := slices.IndexFunc(s.running, func(r *turn) bool { return r.ended && r.topology == topology }); i >= 0 {
		s.running = slices.Delete(s.running, i, i+1)
	}
	return t
}

func (s *share) end(now time.Time, t *turn) {
	if i := slices.Index(s.waiting, t); i >= 0 {
		s.waiting = slices.Delete(s.waiting, i, i+1)
		return
	}
	s.used[t.topology] += min(now.Sub(t.since), maxWait).Seconds() / s.priority(t.topology)
	t.ended, t.until = true, now
	if len(s.waiting) > 0 && s.used[t.topology] < s.used[s.next().topology] {
		t.until = now.Add(linger)
	}
}

func (s *share) next() *turn {
	return slices.MinFunc(s.waiting, func(a, b *turn) int { return cmp.Compare(s.used[a.topology], s.used[b.topology]) })
}

// deal grants the turns that are due, and returns when to deal again, or zero.
func (s *share) deal(now time.Time) time.Time {
	s.running = slices.DeleteFunc(s.running, func(t *turn) bool { return !now.Before(t.until) })
	for len(s.waiting) > 0 {
		t := s.waiting[0]
		if again := t.since.Add(maxWait); now.Before(again) {
			if len(s.running) >= s.cores && !s.slack {
				first := slices.MinFunc(s.running, func(a, b *turn) int { return a.until.Compare(b.until) })
				return slices.MinFunc([]time.Time{again, first.until}, time.Time.Compare)
			}
			t = s.next()
			s.forgive(s.used[t.topology])
		}
		s.waiting = slices.DeleteFunc(s.waiting, func(w *turn) bool { return w == t })
		t.since, t.until, s.running = now, now.Add(slice), append(s.running, t)
		close(t.granted)
	}
	return time.Time{}
}

// forgive takes some time off all accounts, so that a topology saves none up while it is idle.
func (s *share) forgive(used float64) {
	for topology := range s.used {
		if s.used[topology] -= used; s.used[topology] <= 0 {
			delete(s.used, topology)
		}
	}
}

// A cpu is a share that goroutines can wait for.
type cpu struct {
	mu    sync.Mutex
	share share
	timer *time.Timer
}

func newCPU(cores int) *cpu {
	c := &cpu{share: share{cores: max(cores, 1), used: map[string]float64{}}}
	c.timer = time.AfterFunc(maxWait, func() { c.change(func(time.Time) {}) })
	return c
}

func (c *cpu) change(f func(now time.Time)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	f(now)
	if again := c.share.deal(now); !again.IsZero() {
		c.timer.Reset(again.Sub(now))
	}
}

// Prioritize takes the priorities of the topologies that have reserved some of the daemon.
func (c *cpu) Prioritize(reservations []*wire.Reservation) {
	priorities := map[string]float64{}
	for _, r := range reservations {
		priorities[r.Topology] = r.Priority
	}
	c.change(func(time.Time) { c.share.priorities = priorities })
}

// Gauge takes how many of the machine's cores have lately been at work, or 0 if that is unknown.
func (c *cpu) Gauge(busy float64) {
	c.change(func(time.Time) { c.share.slack = 0 < busy && busy < scarce*float64(c.share.cores) })
}

// take waits for a topology's turn, or for ctx to end, and returns what ends the turn.
func (c *cpu) take(ctx context.Context, topology string) (end func()) {
	var t *turn
	c.change(func(now time.Time) {
		if !c.share.even(topology) {
			t = c.share.ask(now, topology)
		}
	})
	if t == nil {
		return func() {}
	}
	select {
	case <-t.granted:
	case <-ctx.Done():
	}
	return func() { c.change(func(now time.Time) { c.share.end(now, t) }) }
}
