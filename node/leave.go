package node

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// HandOverIn is how long a daemon that must go waits for its work to move.
// Service managers kill after 30 seconds or more.
const HandOverIn = 20 * time.Second

// HandOver asks the mesh to take the daemon's operators and ledgers, and waits
// until all have moved that can. The daemon stays a member.
func (n *Node) HandOver(ctx context.Context) error {
	n.mesh.SetLeaving(true)
	self := n.mesh.Self().Id
	return n.eachOfOurs(ctx, func(l *wire.Listing) error {
		_, err := n.await(ctx, l.Name, &wire.Command{}, func(s *wire.Status) bool {
			return !s.Quorum || s.Settled && s.Kept && slices.Contains(s.Leaving, self)
		})
		if _, paused := errors.AsType[unreachable](err); paused {
			return nil // nothing can move until its keepers are back
		}
		return err
	})
}

// eachOfOurs calls f, concurrently, for the topologies that the daemon keeps or hosts.
func (n *Node) eachOfOurs(ctx context.Context, f func(*wire.Listing) error) error {
	catalog, err := n.catalog(ctx)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(32)
	for _, name := range slices.Sorted(maps.Keys(catalog.Listings)) {
		if l := catalog.Listings[name]; n.keeps(l) || slices.Contains(l.Hosts, n.mesh.Self().Id) {
			group.Go(func() error { return f(l) })
		}
	}
	return group.Wait()
}

func (n *Node) keeps(l *wire.Listing) bool {
	return slices.ContainsFunc(l.Keepers, func(k *wire.Keeper) bool { return k.Peer == n.mesh.Self().Id })
}

// Leave implements api.Daemon.
func (n *Node) Leave(ctx context.Context, force bool) error {
	n.leaving.Lock()
	defer n.leaving.Unlock()
	if n.hasLeft() {
		return nil
	}
	if !force {
		if err := n.eachOfOurs(ctx, func(l *wire.Listing) error { return n.stranded(ctx, l) }); err != nil {
			return err
		}
	}
	var err error
	if force {
		brief, cancel := context.WithTimeout(ctx, HandOverIn)
		defer cancel()
		log.Debugw("handed over before leaving by force", "err", n.HandOver(brief))
	} else {
		err = n.HandOver(ctx)
	}
	if err = cmp.Or(err, ctx.Err()); err == nil {
		err = n.mesh.Leave(ctx)
	}
	if err != nil {
		n.mesh.SetLeaving(false)
		return err
	}
	close(n.left)
	return nil
}

// stranded returns an error if a topology could never go on after we had left.
func (n *Node) stranded(ctx context.Context, l *wire.Listing) error {
	if l.State.Over() {
		return nil
	}
	refuse := func(why string) error {
		return api.Errorf(http.StatusConflict, "%s would never finish, since %s; run `wlsp2p remove %[1]s` first, or leave with --force", l.Name, why)
	}
	self, peers := n.mesh.Self().Id, n.peers()
	heir := slices.ContainsFunc(peers, func(p *wire.Peer) bool { return p.Id != self && p.Daemon() && !p.Leaving })
	if n.keeps(l) && (!heir || !peers.Quorum(l.Keepers)) {
		return refuse("no other daemon can take over its ledger now")
	}
	reply, err := n.command(ctx, l.Name, &wire.Command{})
	for _, op := range reply.GetStatus().GetOperators() {
		if op.Pin == self {
			return refuse("the file of " + op.Name + " is on this machine")
		}
	}
	return err
}
