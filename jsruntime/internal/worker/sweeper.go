package worker

import (
	"runtime"
	"runtime/metrics"
	"time"
)

// A sweeper collects garbage between jobs, before the collector would start by
// itself. No record is alive then, and no script pays for write barriers.
type sweeper struct {
	worked time.Duration // since it last looked at the heap
}

// after follows a job that took so long.
func (s *sweeper) after(took time.Duration) {
	if s.worked += took; s.worked < time.Millisecond { // looking costs as much as a small job
		return
	}
	s.worked = 0
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/gc/heap/live:bytes"},
		{Name: "/gc/heap/goal:bytes"},
	}
	metrics.Read(samples)
	if used, live, goal := samples[0].Value.Uint64(), samples[1].Value.Uint64(), samples[2].Value.Uint64(); used > (live+goal)/2 {
		runtime.GC()
	}
}
