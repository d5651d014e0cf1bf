package members

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	logging "github.com/ipfs/go-log/v2"
	"golang.org/x/sync/errgroup"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/p2p"
)

var log = logging.Logger("wlsp2p/node")

// HandOverIn is how long a daemon that must go waits for its work to move.
// Service managers kill after 30 seconds or more.
const HandOverIn = 20 * time.Second

// parcelsIn is how long a daemon that leaves waits for ledgers to retrieve its parcels.
const parcelsIn = time.Minute

// A Leaver hands this daemon's work over to others, and ends its membership.
type Leaver struct {
	Mesh    *p2p.Mesh
	Control *control.Client

	leaving sync.Mutex
	left    chan struct{}
}

// NewLeaver returns the Leaver of a daemon that is a member.
func NewLeaver(c *control.Client) *Leaver {
	return &Leaver{Mesh: c.Mesh, Control: c, left: make(chan struct{})}
}

// HandOver asks the mesh to take the daemon's operators and ledgers, and waits
// until all have moved that can. The daemon stays a member.
func (lv *Leaver) HandOver(ctx context.Context) error {
	lv.Mesh.SetLeaving(true)
	self := lv.Mesh.Self().Id
	return lv.eachOfOurs(ctx, func(l *wire.Listing) error {
		_, err := lv.Control.Await(ctx, l.Name, &wire.Command{}, func(s *wire.Status) bool {
			return !s.Quorum || s.Settled && s.Kept && slices.Contains(s.Leaving, self)
		})
		if _, paused := errors.AsType[control.Unreachable](err); paused {
			return nil // nothing can move until its keepers are back
		}
		return err
	})
}

// handOverAll is HandOver for a daemon that will not return, and so must also be rid of its parcels.
func (lv *Leaver) handOverAll(ctx context.Context) error {
	if err := lv.HandOver(ctx); err != nil {
		return err
	}
	began := time.Now()
	return lv.Control.Until(ctx, control.AskAgain, func() (bool, error) {
		catalog, err := lv.Control.Catalog(ctx)
		for name, l := range catalog.Listings {
			if slices.Contains(catalog.Shelved, l.Incarnation) && time.Since(began) > parcelsIn {
				err = api.Errorf(http.StatusConflict, "this daemon has records that %s may need, and that its ledger has yet to take over; see `wlsp2p status %[1]s`, or leave with --force", name)
			}
		}
		return len(catalog.Shelved) == 0, err
	})
}

// eachOfOurs calls f, concurrently, for the topologies that the daemon keeps or hosts.
func (lv *Leaver) eachOfOurs(ctx context.Context, f func(*wire.Listing) error) error {
	catalog, err := lv.Control.Catalog(ctx)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(32)
	for _, name := range slices.Sorted(maps.Keys(catalog.Listings)) {
		if l := catalog.Listings[name]; lv.keeps(l) || slices.Contains(l.Hosts, lv.Mesh.Self().Id) {
			group.Go(func() error { return f(l) })
		}
	}
	return group.Wait()
}

func (lv *Leaver) keeps(l *wire.Listing) bool {
	return slices.ContainsFunc(l.Keepers, func(k *wire.Keeper) bool { return k.Peer == lv.Mesh.Self().Id })
}

// Leave implements api.Daemon.
func (lv *Leaver) Leave(ctx context.Context, force bool) error {
	lv.leaving.Lock()
	defer lv.leaving.Unlock()
	if lv.HasLeft() {
		return nil
	}
	if !force {
		if err := lv.eachOfOurs(ctx, func(l *wire.Listing) error { return lv.stranded(ctx, l) }); err != nil {
			return err
		}
	}
	var err error
	if force {
		limited, cancel := context.WithTimeout(ctx, HandOverIn)
		defer cancel()
		log.Debugw("handed over before leaving by force", "err", lv.handOverAll(limited))
	} else {
		err = lv.handOverAll(ctx)
	}
	if err = cmp.Or(err, ctx.Err()); err == nil {
		err = lv.Mesh.Leave(ctx)
	}
	if err != nil {
		lv.Mesh.SetLeaving(false)
		return err
	}
	close(lv.left)
	return nil
}

// stranded returns an error if a topology could never go on after we had left.
func (lv *Leaver) stranded(ctx context.Context, l *wire.Listing) error {
	if l.State.Over() {
		return nil
	}
	refuse := func(why string) error {
		return api.Errorf(http.StatusConflict, "%s would never finish, since %s; run `wlsp2p remove %[1]s` first, or leave with --force", l.Name, why)
	}
	self, peers := lv.Mesh.Self().Id, lv.Control.Peers()
	heir := slices.ContainsFunc(peers, func(p *wire.Peer) bool { return p.Id != self && p.Daemon() && !p.Leaving })
	if lv.keeps(l) && (!heir || !peers.Quorum(l.Keepers)) {
		return refuse("no other daemon can take over its ledger now")
	}
	reply, err := lv.Control.Command(ctx, l.Name, &wire.Command{})
	for _, op := range reply.GetStatus().GetOperators() {
		if op.Pin == self {
			return refuse("the file of " + op.Name + " is on this machine")
		}
	}
	return err
}

// Left is closed once the daemon has left the mesh, by Leave.
func (lv *Leaver) Left() <-chan struct{} { return lv.left }

// HasLeft reports whether Leave has succeeded.
func (lv *Leaver) HasLeft() bool {
	select {
	case <-lv.left:
		return true
	default:
		return false
	}
}
