// Package daemon assembles a daemon: the mesh, the store, the actors, the services
// behind the API, and the web server.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	logging "github.com/ipfs/go-log/v2"

	"github.com/wlsp2p/wlsp2p/actors"
	"github.com/wlsp2p/wlsp2p/actors/keeper/disk"
	"github.com/wlsp2p/wlsp2p/actors/operator/runner"
	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/jsruntime"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/node/internal/observe"
	"github.com/wlsp2p/wlsp2p/node/internal/web"
	"github.com/wlsp2p/wlsp2p/p2p"
)

const (
	ledgersFolder = "ledgers"
	eventsFile    = "events.jsonl"
)

var log = logging.Logger("wlsp2p/node")

// Config describes a daemon.
type Config struct {
	Mesh        p2p.Config    // whose Dir is the daemon's folder
	Web         web.Config    // without HTTP, nothing is served
	Runners     runner.Config // with Scratch, the folder is thrown away afterwards, so nothing in it is synced
	ClusterSize int           // the most members of a cluster; 0 for the default
	Budget      Budget
	Disk        string // ssd or flash; empty to find out

	TestWorkers *jsruntime.Pool // on goja, for the tests of drafts; nil refuses those

	// Fatal is called when the disk fails, and must end the process.
	Fatal func(error)
}

// A Daemon holds the running parts of a daemon, and closes them in order.
type Daemon struct {
	Mesh    *p2p.Mesh
	Control *control.Client
	Web     *web.Server // nil if nothing is served
	API     API

	closers []func() error
}

// Start starts a daemon. ctx bounds only the start.
func Start(ctx context.Context, c Config) (_ *Daemon, err error) {
	d := &Daemon{}
	defer func() {
		if err != nil {
			err = errors.Join(err, d.Close())
		}
	}()
	if err := d.lock(c.Mesh.Dir); err != nil {
		return nil, err
	}
	disk.MakeRoom(filepath.Join(c.Mesh.Dir, ledgersFolder))
	c.Mesh.Memory, c.Mesh.Flash = uint64(c.Budget), c.Disk == "flash" || c.Disk == "" && disk.OnFlash(c.Mesh.Dir)
	if c.Web.HTTP != "" { // before joining, so that a port in use leaves no member behind
		if d.Web, err = web.Listen(c.Web); err != nil {
			return nil, err
		}
		d.stopOnClose(d.Web.Close)
		c.Mesh.HTTP = d.Web.Address()
	}

	if d.Mesh, err = p2p.Open(ctx, c.Mesh); err != nil {
		return nil, err
	}
	d.onClose(d.Mesh.Close)
	d.Control = &control.Client{Mesh: d.Mesh}
	d.API = newAPI(c, d.Control, d.Web)
	if !c.Runners.Scratch {
		d.stopOnClose(d.API.Keep(filepath.Join(c.Mesh.Dir, eventsFile)))
		d.stopOnClose(d.API.disk.Watch(d.Mesh))
	}
	d.stopOnClose(d.Mesh.Subscribe(d.API.NotePeers))

	if err := d.startActors(c); err != nil {
		return nil, err
	}
	d.stopOnClose(observe.ServeViews(d.Control))
	d.stopOnClose(d.API.ServeForwarded())
	d.stopOnClose(d.API.Deployer.Sessions.Serve())
	d.stopOnClose(d.API.Sweep())
	d.stopOnClose(d.API.ScrubExposed())

	if d.Web != nil {
		stop, err := d.Web.Serve(d.API, d.Mesh.WebSocketHandler())
		if err != nil {
			return nil, err
		}
		d.onClose(stop)
	}
	return d, nil
}

// startActors opens the store of the ledgers, and starts the actor system on it.
func (d *Daemon) startActors(c Config) error {
	// A folder that joins anew is another peer, and no keeper of the old one's ledgers.
	dir := filepath.Join(c.Mesh.Dir, ledgersFolder, d.Mesh.Self().Id)
	fatal := func(err error) { c.Fatal(explainDamage(dir, err)) }
	store, err := disk.Open(dir, disk.Config{Scratch: c.Runners.Scratch, Cache: c.Budget.cache(), Fatal: fatal, OnFull: func(full bool) {
		if d.Mesh.SetDiskFull(full); full {
			log.Errorf("the disk that holds %s is full, so this daemon stores no more records until there is room; nothing is lost", dir)
		}
	}})
	if err != nil {
		return explainDamage(dir, err)
	}
	d.onClose(func() error {
		err := store.Close()
		if d.API.HasLeft() {
			return os.RemoveAll(dir)
		}
		return err
	})
	c.Runners.Caller, c.Runners.Journal = d.API.Callers.Writer, d.API.Journal
	d.Control.Actors, err = actors.Start(actors.Config{
		Runners: c.Runners, Mesh: d.Mesh, Disk: store, ClusterSize: c.ClusterSize,
		KeysMemory: c.Budget.keys(), LogsMemory: c.Budget.logs(), InboxMemory: c.Budget.inbox(),
		OnEvent: d.API.AddEvent, OnListed: d.listed, OnFatal: fatal,
	})
	if err != nil {
		return explainDamage(dir, err)
	}
	d.stopOnClose(d.Control.Actors.Close)
	return nil
}

func (d *Daemon) listed(l ledger.Listed) {
	d.Mesh.SetListing(l.New)
	d.Control.Changed.Raise()
	d.API.NoteListing(l, d.Control.Peers)
}

func explainDamage(dir string, err error) error {
	if errors.Is(err, ledger.ErrDamaged) {
		return fmt.Errorf("%w\nIt was left as it is. Restore %s from a backup, or run `wlsp2p revoke` for this peer and join "+
			"with a new --dir: the other keepers have copies", err, dir)
	}
	return err
}

func (d *Daemon) lock(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if ours, err := lock.TryLock(); err != nil {
		return fmt.Errorf("locking %s: %w", dir, err)
	} else if !ours {
		return fmt.Errorf("another daemon is already running in %s; give each daemon its own --dir", dir)
	}
	d.onClose(lock.Unlock)
	return nil
}

func (d *Daemon) onClose(f func() error) { d.closers = append(d.closers, f) }

func (d *Daemon) stopOnClose(stop func()) { d.onClose(func() error { stop(); return nil }) }

// Close stops the parts, in the reverse of the order in which they started.
func (d *Daemon) Close() (err error) {
	for _, f := range slices.Backward(d.closers) {
		err = errors.Join(err, f())
	}
	return err
}
