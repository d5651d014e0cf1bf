// Package control is how the rest of a daemon talks to supervisors, keepers and other
// daemons. Mail may be lost and supervisors may move, so it repeats requests, and explains
// why a topology cannot be reached.
package control

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/actors"
	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/p2p"
)

// The pace of requests.
const (
	Poll       = 25 * time.Millisecond  // between two looks at something that is about to change
	AskAgain   = 300 * time.Millisecond // before a request is repeated
	ElectionIn = 8 * time.Second        // a silent supervisor is noticed and replaced well within this
)

// A Client finds topologies by name, and sends commands to their supervisors.
type Client struct {
	Mesh    *p2p.Mesh
	Actors  *actors.System
	Changed Signal // raised whenever a listing changes
}

// Peers returns the members of the mesh, as this daemon sees them.
func (cl *Client) Peers() wire.Peers { return cl.Mesh.Peers() }

// Until calls done now, whenever a listing changes, and at an interval, until
// it returns true or an error.
func (cl *Client) Until(ctx context.Context, interval time.Duration, done func() (bool, error)) error {
	for {
		changed := cl.Changed.Next()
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

// Catalog returns the listings that this daemon's keeper has. There is no time limit,
// since its disk may be slow, and the daemon ends if the disk fails.
func (cl *Client) Catalog(ctx context.Context) (ledger.Catalog, error) {
	requester := NewRequester[ledger.Catalog](cl.Actors)
	defer requester.Close()
	for { // a keeper that restarts forgets the question
		if catalog, err := requester.Ask(ctx, time.Second, ledger.ReadCatalog{}, cl.Actors.Self(wire.KeeperActor)); !errors.Is(err, ErrNoAnswer) {
			return catalog, err
		}
	}
}

// LookUp returns the listing of a name, or nil once every live daemon has been
// heard and none has it. With mustSync it waits for every live daemon in either case.
func (cl *Client) LookUp(ctx context.Context, name string, mustSync bool) (listing *wire.Listing, err error) {
	began := time.Now()
	err = cl.Until(ctx, Poll, func() (bool, error) {
		late := time.Since(began) > ElectionIn
		c, err := cl.Catalog(ctx)
		listing = c.Listings[name]
		known := c.Synced || listing != nil && !mustSync
		if err == nil && !known && late {
			err = api.Errorf(http.StatusServiceUnavailable, "some daemons do not say which topologies they know; try again")
		}
		return known, err
	})
	return listing, err
}

// Listing is LookUp with an error for an unknown name.
func (cl *Client) Listing(ctx context.Context, name string) (*wire.Listing, error) {
	listing, err := cl.LookUp(ctx, name, false)
	if listing == nil && err == nil {
		err = api.Errorf(http.StatusNotFound, "no topology is named %q; `wlsp2p status` lists them", name)
	}
	return listing, err
}

// Unreachable is the error for a topology that has no supervisor we can reach.
type Unreachable struct {
	Listing *wire.Listing
	error
}

func (u Unreachable) Unwrap() error { return u.error }

// Command sends a command to a topology's supervisor. Any keeper may have become the
// supervisor, so all are asked, for as long as an election could take. A command
// that names an incarnation goes to no other.
func (cl *Client) Command(ctx context.Context, name string, c *wire.Command) (*wire.Reply, error) {
	requester := NewRequester[*wire.Reply](cl.Actors)
	defer requester.Close()
	var waited time.Duration // for answers alone, and not for our own disk
	for patience := AskAgain; ; patience += AskAgain {
		listing, err := cl.Listing(ctx, name)
		if err != nil {
			return nil, err
		}
		if c.Incarnation != "" && c.Incarnation != listing.Incarnation {
			return nil, api.Errorf(http.StatusConflict, "someone has started %s over meanwhile; see `wlsp2p status %[1]s`", name)
		}
		peers := cl.Peers()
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
		if err = ErrNoAnswer; len(keepers) > 0 {
			addressed := &wire.Command{Incarnation: listing.Incarnation, Verb: c.Verb, ViewerPriority: c.ViewerPriority}
			reply, err = requester.Ask(ctx, patience, addressed, keepers...)
		}
		switch waited += patience; {
		case err == nil && reply.Error != "":
			return nil, api.Errorf(http.StatusConflict, "%s", reply.Error)
		case !errors.Is(err, ErrNoAnswer):
			return reply, err
		case !peers.Quorum(listing.Keepers):
			return nil, Unreachable{listing, api.Errorf(http.StatusServiceUnavailable, "%s", cl.paused(ctx, listing, keepers, away))}
		case waited > ElectionIn:
			return nil, Unreachable{listing, api.Errorf(http.StatusServiceUnavailable,
				"the supervisor of %s does not answer; try again or, if its keepers have lost their stores, run `wlsp2p recover %[1]s`", name)}
		}
	}
}

// paused explains a topology that lacks most of its voters, given the keepers that are left and the names of the others.
func (cl *Client) paused(ctx context.Context, l *wire.Listing, left []wire.Address, away []string) string {
	for _, keeper := range left {
		held, err := AskOnce[*wire.Salvaged](ctx, cl.Actors, ElectionIn, &wire.Salvage{Incarnation: l.Incarnation}, keeper)
		if voter := slices.IndexFunc(l.Keepers, (*wire.Keeper).GetVoter); err == nil && held.WholeMs != 0 && voter >= 0 {
			return fmt.Sprintf("%s is paused, with nothing lost: %s, its only voting keeper, is away. If that has been down since about %s, "+
				"`wlsp2p recover %[1]s` loses nothing. If it was only cut off, it may have gone on, and what it has done since would be lost",
				l.Name, cl.Peers().Name(l.Keepers[voter].Peer), time.UnixMilli(held.WholeMs).Format(time.DateTime+" MST"))
		}
	}
	return fmt.Sprintf("%s is paused, with nothing lost: its keepers on %s are away. If they are gone for good, run `wlsp2p recover %[1]s`",
		l.Name, strings.Join(away, " and "))
}

// Await repeats a command until done returns true for the status.
func (cl *Client) Await(ctx context.Context, name string, c *wire.Command, done func(*wire.Status) bool) (status *wire.Status, err error) {
	err = cl.Until(ctx, Poll, func() (bool, error) {
		reply, err := cl.Command(ctx, name, c)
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

// Existing is Listing for a topology that has not been removed.
func (cl *Client) Existing(ctx context.Context, name string) (*wire.Listing, error) {
	listing, err := cl.Listing(ctx, name)
	if listing.GetState() == wire.State_STATE_REMOVED {
		err = Removed(name)
	}
	return listing, err
}

// Removed returns the error for a command about a topology that has been removed.
func Removed(name string) error {
	return api.Errorf(http.StatusNotFound, "%s was removed; deploy its file to start it anew", name)
}

// Ended reports whether a topology in that state is neither running nor about to.
func Ended(s wire.State) bool { return s != wire.State_STATE_PENDING && s != wire.State_STATE_RUNNING }

var queryName = regexp.MustCompile(`^query-[0-9a-f]{8}-\d+$`)

// IsQuery reports whether a topology's name is one of those that are kept for live queries.
func IsQuery(name string) bool { return queryName.MatchString(name) }

// Peer finds a member by name or id.
func (cl *Client) Peer(name string) (*wire.Peer, error) {
	peers := cl.Peers()
	if i := slices.IndexFunc(peers, func(p *wire.Peer) bool { return p.Name == name || p.Id == name }); i >= 0 {
		return peers[i], nil
	}
	return nil, api.Errorf(http.StatusNotFound, "no peer is named %q; `wlsp2p peers` lists them", name)
}
