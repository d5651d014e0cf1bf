// Package node assembles a daemon from its parts, and answers its API.
package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"
	logging "github.com/ipfs/go-log/v2"

	"github.com/wlsp2p/wlsp2p/actors"
	"github.com/wlsp2p/wlsp2p/actors/keeper/replica"
	"github.com/wlsp2p/wlsp2p/actors/operator/runner"
	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/jsruntime"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/p2p"
)

var log = logging.Logger("wlsp2p/node")

// Config describes a daemon.
type Config struct {
	p2p.Config
	Engine jsruntime.Engine

	ClusterSize int // the most members of a cluster; 0 for the default

	// HTTP and HTTPS are where the page and the API are served, as HOST:PORT. Port 0
	// is that of the last run, or else any. Without HTTP nothing is served.
	HTTP, HTTPS string
	Certificate *tls.Certificate // nil for a self-signed one

	// Scratch says that Dir is thrown away afterwards, so nothing in it is synced.
	Scratch bool
	Consume bool // as in runner.Config
	Stdin   io.Reader
	Stdout  io.Writer

	// Fatal is called when the disk fails, and must end the process.
	Fatal func(error)
}

// A Node is a running daemon.
type Node struct {
	config   Config
	mesh     *p2p.Mesh
	actors   *actors.System
	web      web
	journal  *journal
	changed  signal // a listing has
	callers  callers
	censuses censuses
	leaving  sync.Mutex
	left     chan struct{}
	closers  []func() error
}

var _ api.Daemon = (*Node)(nil)

// Start starts a daemon. ctx bounds only the start.
func Start(ctx context.Context, c Config) (_ *Node, err error) {
	n := &Node{config: c, journal: &journal{silent: c.Scratch, newcomers: map[string]bool{}}, left: make(chan struct{})}
	defer func() {
		if err != nil {
			err = errors.Join(err, n.Close())
		}
	}()
	if err := n.lock(); err != nil {
		return nil, err
	}
	if c.HTTP != "" { // before joining, so that a port in use leaves no member behind
		if err := n.listen(); err != nil {
			return nil, err
		}
		c.Config.HTTP = addressOf(n.web.http)
	}

	if n.mesh, err = p2p.Open(ctx, c.Config); err != nil {
		return nil, err
	}
	n.onClose(n.mesh.Close)
	unsubscribe := n.mesh.Subscribe(n.journal.notePeers)
	n.onClose(func() error { unsubscribe(); return nil })

	// A folder that joins anew is another peer, and no keeper of the old one's ledgers.
	dir := filepath.Join(c.Dir, "ledgers", n.mesh.Self().Id)
	store, err := replica.OpenStore(dir, c.Scratch, func(err error) { c.Fatal(explainDamage(dir, err)) })
	if err != nil {
		return nil, explainDamage(dir, err)
	}
	n.onClose(func() error {
		err := store.Close()
		if n.hasLeft() {
			return os.RemoveAll(dir)
		}
		return err
	})
	n.actors, err = actors.Start(actors.Config{
		Runners: runner.Config{Engine: c.Engine, Scratch: c.Scratch, Consume: c.Consume, Stdin: c.Stdin, Stdout: c.Stdout, Caller: n.callers.writer},
		Mesh:    n.mesh, Disk: store, ClusterSize: c.ClusterSize,
		OnEvent: n.journal.add, OnListed: func(l ledger.Listed) { n.mesh.SetListing(l.New); n.listed(l) },
		OnFatal: func(err error) { c.Fatal(explainDamage(dir, err)) },
	})
	if err != nil {
		return nil, explainDamage(dir, err)
	}
	n.onClose(func() error { n.actors.Close(); return nil })
	n.serveViews()
	n.serveRedeploys()
	n.serveSessions()
	n.sweepQueries()
	n.scrubExposed()

	if c.HTTP != "" {
		return n, n.serve()
	}
	return n, nil
}

func explainDamage(dir string, err error) error {
	if errors.Is(err, replica.ErrDamaged) {
		return fmt.Errorf("%w\nIt was left as it is. Restore %s from a backup, or run `wlsp2p revoke` for this peer and join "+
			"with a new --dir: the other keepers have copies", err, dir)
	}
	return err
}

func (n *Node) lock() error {
	dir := n.config.Dir
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if ours, err := lock.TryLock(); err != nil {
		return fmt.Errorf("locking %s: %w", dir, err)
	} else if !ours {
		return fmt.Errorf("another daemon is already running in %s; give each daemon its own --dir", dir)
	}
	n.onClose(lock.Unlock)
	return nil
}

func (n *Node) onClose(f func() error) { n.closers = append(n.closers, f) }

// Close stops the daemon at once. HandOver comes first, if there is time.
func (n *Node) Close() (err error) {
	for _, f := range slices.Backward(n.closers) {
		err = errors.Join(err, f())
	}
	return err
}

// Name returns the daemon's name in the mesh.
func (n *Node) Name() string { return n.mesh.Self().Name }

// Admin reports whether the daemon may deploy and invite.
func (n *Node) Admin() bool { return n.mesh.Self().Role == wire.Role_ROLE_ADMIN }

// Left is closed once the daemon has left the mesh, by Leave.
func (n *Node) Left() <-chan struct{} { return n.left }

// Evicted is closed when the daemon learns that its membership was ended.
func (n *Node) Evicted() <-chan struct{} { return n.mesh.Evicted() }

func (n *Node) hasLeft() bool {
	select {
	case <-n.left:
		return true
	default:
		return false
	}
}

func (n *Node) peers() wire.Peers { return n.mesh.Peers() }

func (n *Node) mustBeAdmin(verb string) error {
	if n.Admin() {
		return nil
	}
	return api.Errorf(http.StatusForbidden, "%s has the role %s, and only an admin may %s; do it on a daemon that founded the mesh, "+
		"or joined with `wlsp2p invite --role admin`", n.Name(), roleName(n.mesh.Self().Role), verb)
}

// refuseGuest explains what would otherwise look like an empty or silent mesh.
func (n *Node) refuseGuest() error {
	if n.mesh.Self().Role != wire.Role_ROLE_GUEST {
		return nil
	}
	return api.Errorf(http.StatusForbidden, "%s is a guest, and is told of no topologies; ask on a host or an admin", n.Name())
}
