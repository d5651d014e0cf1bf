package node

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

const maxScale = 1024

// Place implements api.Daemon.
func (n *Node) Place(ctx context.Context, name, operator string, p api.Placement) (api.Status, error) {
	if err := n.mustBeAdmin("move or scale an operator"); err != nil {
		return api.Status{}, err
	}
	var choice *wire.Choice
	switch {
	case p.Peers < 0 || p.Peers > maxScale:
		return api.Status{}, api.Errorf(http.StatusBadRequest, "an operator runs on 1 to %d peers", maxScale)
	case p.Peer != "":
		peer, err := n.peer(p.Peer)
		if err != nil {
			return api.Status{}, err
		}
		choice = &wire.Choice{Peer: peer.Id, Peers: uint32(p.Peers)}
	case p.Peers > 0:
		choice = &wire.Choice{Peers: uint32(p.Peers)}
	}
	command := &wire.Command{Verb: &wire.Command_Choose_{Choose: &wire.Command_Choose{Operator: operator, Choice: choice}}}
	status, err := n.await(ctx, name, command, func(s *wire.Status) bool {
		return slices.ContainsFunc(s.Operators, func(op *wire.StatusOperator) bool { return op.Name == operator && proto.Equal(op.Choice, choice) })
	})
	if err == nil {
		status, err = n.await(ctx, name, &wire.Command{}, (*wire.Status).GetSettled)
	}
	if err != nil {
		return api.Status{}, err
	}
	return n.present(name, status), nil
}

// supervised reports whether a topology can commit, as far as can be told. That
// its keepers are alive is not enough, since they may have lost their stores.
func (n *Node) supervised(ctx context.Context, l *wire.Listing) bool {
	reply, err := n.command(ctx, l.Name, &wire.Command{})
	_, silent := errors.AsType[unreachable](err)
	return !silent && (err != nil || reply.Status.Quorum)
}

// Recover implements api.Daemon.
func (n *Node) Recover(ctx context.Context, name string) (api.Status, error) {
	if err := n.mustBeAdmin("recover a topology"); err != nil {
		return api.Status{}, err
	}
	listing, err := n.listing(ctx, name)
	if err != nil {
		return api.Status{}, err
	}
	if n.supervised(ctx, listing) {
		return api.Status{}, api.Errorf(http.StatusConflict, "%s has a supervisor and most of its keepers, so it needs no recovery", name)
	}
	salvage := func(peer string, force bool) (*wire.Salvaged, error) {
		request := &wire.Salvage{Incarnation: listing.Incarnation, Era: listing.Era, Force: force}
		reply, err := askOnce[*wire.Salvaged](ctx, n.actors, electionIn, request, wire.Address{Peer: peer, Actor: wire.KeeperActor})
		if err == nil && reply.Error != "" {
			err = errors.New(reply.Error)
		}
		return reply, err
	}
	var best string
	var latest *wire.Salvaged
	for _, k := range listing.Keepers {
		if !n.peers().Find(k.Peer).GetAlive() {
			continue
		}
		held, err := salvage(k.Peer, false)
		if err == nil && cmp.Or(cmp.Compare(held.Term, latest.GetTerm()), cmp.Compare(held.Index, latest.GetIndex())) > 0 {
			best, latest = k.Peer, held
		}
	}
	if best == "" {
		return api.Status{}, api.Errorf(http.StatusConflict,
			"no daemon that is alive has a copy of the ledger of %s; bring one back, or give up its state with `wlsp2p remove --force %[1]s`", name)
	}
	if _, err := salvage(best, true); err != nil {
		return api.Status{}, api.Errorf(http.StatusServiceUnavailable, "%s could not recover %s: %v", n.peers().Name(best), name, err)
	}

	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("the recovered topology did not start; see `wlsp2p status`"))
	defer cancel()
	if err := n.until(ctx, poll, func() (bool, error) {
		now, err := n.listing(ctx, name)
		return now.GetEra() > listing.Era, err
	}); err != nil {
		return api.Status{}, err
	}
	status, err := n.await(ctx, name, &wire.Command{}, (*wire.Status).GetSettled)
	if err != nil {
		return api.Status{}, err
	}
	return n.present(name, status), nil
}
