package child

import (
	"cmp"
	"slices"
	"time"
)

// Amounts of memory, in bytes.
const (
	maxWorkerMemory = 1 << 30
	minMemory       = 64 << 20 // of a pool; with less, a worker could not take a full batch
	busyWorker      = 32 << 20 // about what a worker takes while records pour through it
)

// weighEvery is the time between readings of the workers' memory. It is that of
// a script's first 100 MB or so, if it does nothing but allocate.
const weighEvery = 250 * time.Millisecond

// workerMemory returns what one worker may use. It leaves some of the pool's to the others.
func (p *Pool) workerMemory() int64 {
	if p.memory == 0 {
		return maxWorkerMemory
	}
	return min(p.memory*3/4, maxWorkerMemory)
}

// hasRoom reports whether one more worker could be busy beside the others. The caller holds mu.
func (p *Pool) hasRoom() bool {
	needed := int64(busyWorker)
	for _, w := range p.workers {
		needed += max(w.weight, busyWorker)
	}
	return p.memory == 0 || needed <= p.memory
}

// weighSoon has weigh called, unless each worker's own limit keeps the pool's. The caller holds mu.
func (p *Pool) weighSoon() {
	if p.weigher == nil && p.memory > 0 && int64(len(p.workers))*p.workerMemory() > p.memory {
		p.weigher = time.AfterFunc(weighEvery, p.weigh)
	}
}

// weigh ends the largest worker if all together have outgrown the pool's memory. What
// its scripts were doing is done again, as for any worker that is killed.
func (p *Pool) weigh() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var total int64
	for _, w := range p.workers {
		w.weight = resident(w.cmd.Process.Pid)
		total += w.weight
	}
	if total > p.memory {
		largest := slices.MaxFunc(p.workers, func(a, b *process) int { return cmp.Compare(a.weight, b.weight) })
		if largest.weight > max(busyWorker, p.memory/2) { // or its successor would be no smaller, and its script is not to blame
			largest.evicted.Store(true)
			p.retire(largest)
			largest.kill()
		}
	}
	p.weigher = nil
	p.weighSoon()
}
