package node

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

const (
	poll       = 25 * time.Millisecond
	askAgain   = 300 * time.Millisecond
	electionIn = 8 * time.Second // a silent supervisor is noticed and replaced well within this
)

// A signal wakes all who wait on it.
type signal struct {
	mu sync.Mutex
	c  chan struct{}
}

// next returns a channel that the next raise closes.
func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.c == nil {
		s.c = make(chan struct{})
	}
	return s.c
}

func (s *signal) raise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.c != nil {
		close(s.c)
		s.c = nil
	}
}

// until calls done now, whenever a listing changes, and at an interval, until
// it says yes or fails.
func (n *Node) until(ctx context.Context, interval time.Duration, done func() (bool, error)) error {
	for {
		changed := n.changed.next()
		if ok, err := done(); err != nil && ctx.Err() != nil {
			return context.Cause(ctx) // libraries say only "context canceled"
		} else if ok || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-time.After(interval):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// catalog waits for as long as our own keeper takes. Its disk may be slow, and
// if it fails the daemon ends.
func (n *Node) catalog(ctx context.Context) (ledger.Catalog, error) {
	asker := newAsker[ledger.Catalog](n.actors)
	defer asker.Close()
	for { // a keeper that restarts forgets the question
		if catalog, err := asker.ask(ctx, time.Second, ledger.ReadCatalog{}, n.actors.Self(wire.KeeperActor)); !errors.Is(err, errNoAnswer) {
			return catalog, err
		}
	}
}

// lookUp returns the listing of a name, or nil once every live daemon has been
// heard and none has it.
func (n *Node) lookUp(ctx context.Context, name string, mustSync bool) (listing *wire.Listing, err error) {
	began := time.Now()
	err = n.until(ctx, poll, func() (bool, error) {
		late := time.Since(began) > electionIn
		c, err := n.catalog(ctx)
		listing = c.Listings[name]
		known := c.Synced || listing != nil && !mustSync
		if err == nil && !known && late {
			err = api.Errorf(http.StatusServiceUnavailable, "some daemons do not say which topologies they know; try again")
		}
		return known, err
	})
	return listing, err
}

func (n *Node) listing(ctx context.Context, name string) (*wire.Listing, error) {
	listing, err := n.lookUp(ctx, name, false)
	if listing == nil && err == nil {
		err = api.Errorf(http.StatusNotFound, "no topology is named %q; `wlsp2p status` lists them", name)
	}
	return listing, err
}

// unreachable is the error for a topology that has no supervisor we can reach.
type unreachable struct {
	listing *wire.Listing
	error
}

func (u unreachable) Unwrap() error { return u.error }

// command gives a command to a topology's supervisor. Any of its keepers may
// have become that, so all are asked, for as long as they could elect one. A command
// that names an incarnation goes to no other.
func (n *Node) command(ctx context.Context, name string, c *wire.Command) (*wire.Reply, error) {
	asker := newAsker[*wire.Reply](n.actors)
	defer asker.Close()
	var waited time.Duration // for answers alone, and not for our own disk
	for patience := askAgain; ; patience += askAgain {
		listing, err := n.listing(ctx, name)
		if err != nil {
			return nil, err
		}
		if c.Incarnation != "" && c.Incarnation != listing.Incarnation {
			return nil, api.Errorf(http.StatusConflict, "someone has started %s over meanwhile; see `wlsp2p status %[1]s`", name)
		}
		peers := n.peers()
		var keepers []wire.Address
		var away []string
		for _, k := range listing.Keepers {
			if peers.Find(k.Peer).GetAlive() {
				keepers = append(keepers, wire.Address{Peer: k.Peer, Actor: wire.KeeperActor})
			} else {
				away = append(away, peers.Name(k.Peer))
			}
		}
		var reply *wire.Reply
		if err = errNoAnswer; len(keepers) > 0 {
			addressed := &wire.Command{Incarnation: listing.Incarnation, Verb: c.Verb, ViewerPriority: c.ViewerPriority}
			reply, err = asker.ask(ctx, patience, addressed, keepers...)
		}
		switch waited += patience; {
		case err == nil && reply.Error != "":
			return nil, api.Errorf(http.StatusConflict, "%s", reply.Error)
		case !errors.Is(err, errNoAnswer):
			return reply, err
		case !peers.Quorum(listing.Keepers):
			return nil, unreachable{listing, api.Errorf(http.StatusServiceUnavailable,
				"%s is paused, with nothing lost: its keepers on %s are away. If they are gone for good, run `wlsp2p recover %[1]s`",
				name, strings.Join(away, " and "))}
		case waited > electionIn:
			return nil, unreachable{listing, api.Errorf(http.StatusServiceUnavailable,
				"the supervisor of %s does not answer; try again or, if its keepers have lost their stores, run `wlsp2p recover %[1]s`", name)}
		}
	}
}

// await repeats a command until done is content with the status.
func (n *Node) await(ctx context.Context, name string, c *wire.Command, done func(*wire.Status) bool) (status *wire.Status, err error) {
	err = n.until(ctx, poll, func() (bool, error) {
		reply, err := n.command(ctx, name, c)
		status = reply.GetStatus()
		if err != nil {
			return false, err
		}
		if done(status) {
			return true, nil
		}
		if !status.Quorum {
			return false, api.Errorf(http.StatusServiceUnavailable, "%s cannot change while most of its keepers are away; see `wlsp2p status %[1]s`", name)
		}
		return false, nil
	})
	return status, err
}
