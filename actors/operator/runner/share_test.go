package runner

import (
	"context"
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

type load struct {
	priority float64
	jobs     int // at a time
	takes    time.Duration
}

// contend returns the seconds for which the jobs of each topology ran, of 100 in virtual time.
func contend(t *testing.T, cores int, loads ...load) []float64 {
	ran := make([]float64, len(loads))
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Second)
		defer cancel()
		var reservations []*wire.Reservation
		for i, l := range loads {
			reservations = append(reservations, &wire.Reservation{Topology: string(rune('a' + i)), Priority: l.priority})
		}
		c := newCPU(cores)
		c.Prioritize(reservations)
		var mu sync.Mutex
		var jobs sync.WaitGroup
		for i, l := range loads {
			for range l.jobs {
				jobs.Go(func() {
					for ctx.Err() == nil {
						end := c.take(ctx, reservations[i].Topology)
						time.Sleep(l.takes)
						end()
						mu.Lock()
						ran[i] += l.takes.Seconds()
						mu.Unlock()
					}
				})
			}
		}
		jobs.Wait()
	})
	return ran
}

func TestCPUIsSharedByPriority(t *testing.T) {
	const job = 50 * time.Millisecond
	for name, c := range map[string]struct {
		cores int
		loads []load
		want  []float64
	}{
		"in proportion":             {2, []load{{1, 4, job}, {3, 4, job}}, []float64{50, 150}},
		"with one job at a time":    {1, []load{{1, 1, job}, {4, 1, job}}, []float64{20, 80}},
		"whatever the size of jobs": {1, []load{{1, 2, job}, {3, 2, job / 5}}, []float64{25, 75}},
		"what one leaves is used":   {2, []load{{1, 4, job}, {9, 0, job}}, []float64{200, 0}},
		"equals never wait":         {1, []load{{2, 2, job}, {2, 1, job}}, []float64{200, 100}},
		"nobody starves":            {1, []load{{1, 1, job}, {1e6, 2, job}}, []float64{5, 97}},
		"a hung job blocks nobody":  {1, []load{{1, 1, job}, {9, 1, 101 * time.Second}}, []float64{100, 101}},
	} {
		got := contend(t, c.cores, c.loads...)
		for i := range got {
			if math.Abs(got[i]-c.want[i]) > 3.5 {
				t.Errorf("%s: ran for %.1f s, want %v", name, got, c.want)
			}
		}
	}
}

func TestAJobThatOnlyWaitsKeepsNoOtherFromAnIdleCore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCPU(1)
		c.Prioritize([]*wire.Reservation{{Topology: "a", Priority: 9}, {Topology: "b", Priority: 1}})
		for busy, want := range map[float64]time.Duration{0.1: 0, 1: slice} {
			c.Gauge(busy)
			end, began := c.take(t.Context(), "a"), time.Now()
			if c.take(t.Context(), "b")(); time.Since(began) != want {
				t.Errorf("with %v cores busy it waited %s", busy, time.Since(began))
			}
			end()
		}
	})
}
