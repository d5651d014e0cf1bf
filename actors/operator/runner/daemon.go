// Package runner carries out the tasks of a daemon's instances: it runs their scripts and
// query steps, and opens, reads and writes their connectors.
package runner

import (
	"context"
	"io"
	"sync"

	logging "github.com/ipfs/go-log/v2"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/jsruntime"
)

var log = logging.Logger("wlsp2p/actors")

// Config is what a daemon's runners work with.
type Config struct {
	Workers    *jsruntime.Pool
	Connectors *connector.Registry
	Journal    connector.Journal

	// Scratch says that the daemon keeps nothing, as under `wlsp2p run`. Its disk does
	// not sync, and connectors leave nothing behind on their servers.
	Scratch bool
	// Consume lets a scratch daemon's sources take messages that another reader might have got.
	Consume bool

	// The streams of stdin and stdout connectors; nil refuses them.
	Stdin  io.Reader
	Stdout io.Writer
	// Caller returns the stdout of a topology that has one of its own, or nil. It may be nil.
	Caller func(topology string) io.Writer
}

// Mesh is what runners need of a p2p.Mesh.
type Mesh interface {
	Self() *wire.Peer
	Secret(deploy, operator, name string) (text string, named bool)
	WatchSecrets() (missed func())
}

// A Daemon holds what the runners on one daemon share: its cores, and the connections of its sources.
type Daemon struct {
	Config
	*cpu
	Mesh        Mesh
	self        string
	connections connections

	ctx     context.Context
	closing sync.RWMutex // held to read while work is added
	work    sync.WaitGroup
}

// NewDaemon returns a Daemon whose runners all stop when ctx ends.
func NewDaemon(ctx context.Context, mesh Mesh, c Config) *Daemon {
	return &Daemon{Config: c, Mesh: mesh, cpu: newCPU(int(mesh.Self().Cores)), self: mesh.Self().Id, ctx: ctx}
}

// Wait follows the end of the Daemon's context, and returns once workers have exited and connectors are closed.
func (d *Daemon) Wait() {
	d.closing.Lock()
	defer d.closing.Unlock()
	d.work.Wait()
}

// background runs f in a goroutine that Wait waits for, unless the Daemon's context has ended.
func (d *Daemon) background(f func()) {
	if d.closing.TryRLock() {
		defer d.closing.RUnlock()
		if d.ctx.Err() == nil {
			d.work.Go(f)
		}
	}
}

// Assigned closes the waiting connections of the sources that a plan has dropped, changed or moved.
func (d *Daemon) Assigned(p *plan.Placement) { d.connections.assigned(p, d.self) }

// Listed closes the waiting connections of a topology that has ended, or has left this daemon.
func (d *Daemon) Listed(l *wire.Listing) { d.connections.listed(l, d.self) }
