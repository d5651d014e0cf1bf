// Package child is the daemon's end of the worker processes: it starts them, deals
// scripts out among them, talks to them, and tells why a script ended.
package child

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/wlsp2p/wlsp2p/jsruntime/internal/frame"
)

const (
	// maxCompany is how many copies of scripts a worker holds at most.
	maxCompany = 256
	// fewScripts is how many a worker may hold for the further copies of each to go elsewhere.
	fewScripts = 4
	// scriptMemory is the part of a worker's memory that is reckoned for each copy, in bytes.
	scriptMemory = 512 << 10
	// suspectGroups is how many workers the scripts of a crashed one are divided among.
	suspectGroups = 16
	// maxStarts is how often Start tries, if its workers are killed.
	maxStarts = 5
)

// A Pool is the workers of one daemon. A worker starts when a script finds room in no
// other, and ends with its last script, so a pool needs no closing.
//
// Scripts share a worker, each in a sandbox of its own, with these exceptions:
//
//  1. While scripts are few and memory allows, the copies of each go to different workers.
//     They are made for speed, and are faster with a heap each.
//  2. Sources share only with sources. A job can be run again unseen, but a source can
//     only be started again, so no bad record must be able to end its worker.
//  3. A script that has broken a limit shares with nobody from then on.
//  4. The scripts that were at work in a worker that crashed go on in smaller groups,
//     until the one to blame is alone.
type Pool struct {
	engine Engine
	memory int64 // bytes, for all workers together; 0 for no limit

	mu      sync.Mutex
	workers []*process  // oldest first
	weigher *time.Timer // nil unless weigh is due
}

// NewPool returns a pool whose workers may use so many bytes together, or any number if that is 0.
func NewPool(engine Engine, memory int64) *Pool {
	if memory > 0 {
		memory = max(memory, minMemory)
	}
	return &Pool{engine: engine, memory: memory}
}

// Workers returns the number of worker processes.
func (p *Pool) Workers() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.workers)
}

// A Script is what copies are started from.
type Script struct {
	pool    *Pool
	load    *frame.Load
	company int // how many copies its workers may hold; guarded by pool.mu
}

// Script returns a script that runs on the pool's workers.
func (p *Pool) Script(load *frame.Load) *Script {
	s := &Script{pool: p, load: load, company: 1}
	if p.engine.shares() {
		s.company = int(min(maxCompany, p.workerMemory()/scriptMemory))
	}
	return s
}

// Start loads a copy of the script into a worker, and evaluates its top level.
func (s *Script) Start(ctx context.Context) (*Copy, error) {
	for kills := 0; ; {
		c, err := s.place()
		if err != nil {
			return nil, fmt.Errorf("operator %s: cannot start a worker: %w", s.load.Operator, err)
		}
		s.pool.engine.limit(c, max(s.load.Timeout, frame.MinLoadTime))
		c.Send(s.load)
		if _, err = c.Receive(ctx); err == nil {
			s.pool.engine.limit(c, s.load.Timeout)
			return c, nil
		}
		c.Close()
		death, died := errors.AsType[*Death](err)
		if !died {
			return nil, err
		}
		if death.Doubtful {
			continue
		}
		if kills++; !death.Killed || kills == maxStarts {
			return nil, errors.New(death.Explain(s.load.Operator, frame.InModule))
		}
	}
}

// place finds or starts a worker for a new copy.
func (s *Script) place() (*Copy, error) {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	admits := func(w *process) bool {
		return w.company == s.company && w.sources == s.load.Source && len(w.copies) < w.company
	}
	i := slices.IndexFunc(p.workers, func(w *process) bool { return admits(w) && !w.spreads(s) })
	if i < 0 && !p.hasRoom() {
		i = slices.IndexFunc(p.workers, admits)
	}
	if i >= 0 {
		return p.workers[i].admit(s), nil
	}
	w, err := p.spawn(s.company, s.load.Source)
	if err != nil {
		return nil, err
	}
	p.workers = append(p.workers, w)
	p.weighSoon()
	return w.admit(s), nil
}

// confine lowers the number of copies that the script's further workers may hold.
func (s *Script) confine(company int) {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	s.company = max(min(s.company, company), 1)
}

// retire closes a worker to further scripts. The caller holds mu.
func (p *Pool) retire(w *process) {
	p.workers = slices.DeleteFunc(p.workers, func(other *process) bool { return other == w })
}
