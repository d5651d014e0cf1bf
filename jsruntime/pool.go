package jsruntime

import "github.com/wlsp2p/wlsp2p/jsruntime/internal/child"

// A Pool is the worker processes that the scripts of one daemon share. It starts them as
// scripts need them, and each ends with its last script, so a Pool needs no closing.
//
// On goja a worker holds many scripts, each with globals and a thread of its own. One that is
// run several times at once has a copy in as many workers. On Node a worker holds one script.
type Pool struct{ workers *child.Pool }

// NewPool returns a pool whose workers may take so many bytes of memory together: 64 MB if
// that is less, and any amount if it is 0. One worker may take three quarters of it, up to 1 GB.
func NewPool(engine Engine, memory int64) *Pool {
	return &Pool{child.NewPool(engine.workers(), memory)}
}

// Workers returns the number of worker processes.
func (p *Pool) Workers() int { return p.workers.Workers() }
