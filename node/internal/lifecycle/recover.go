package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/access"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/node/internal/present"
)

// supervised reports whether a topology can commit, as far as can be told, with its status if there is one. That
// its keepers are alive is not enough, since they may have lost their stores.
func (m *Manager) supervised(ctx context.Context, l *wire.Listing) (*wire.Status, bool) {
	reply, err := m.Control.Command(ctx, l.Name, &wire.Command{})
	_, silent := errors.AsType[control.Unreachable](err)
	return reply.GetStatus(), !silent && (err != nil || reply.Status.Quorum)
}

// Recover implements api.Daemon.
func (m *Manager) Recover(ctx context.Context, name string) (api.Status, error) {
	if err := access.MustBeAdmin(m.Mesh, "recover a topology"); err != nil {
		return api.Status{}, err
	}
	listing, err := m.Control.Listing(ctx, name)
	if err != nil {
		return api.Status{}, err
	}
	if status, supervised := m.supervised(ctx, listing); status.GetStranded() && supervised {
		return m.giveUp(ctx, name, status.Incarnation)
	} else if supervised {
		return api.Status{}, api.Errorf(http.StatusConflict, "%s has a supervisor and most of its keepers, so it needs no recovery", name)
	}
	salvage := func(peer string, force bool) (*wire.Salvaged, error) {
		request := &wire.Salvage{Incarnation: listing.Incarnation, Era: listing.Era, Force: force}
		reply, err := control.AskOnce[*wire.Salvaged](ctx, m.Control.Actors, control.ElectionIn, request, wire.Address{Peer: peer, Actor: wire.KeeperActor})
		if err == nil && reply.Error != "" {
			err = errors.New(reply.Error)
		}
		return reply, err
	}
	var best string
	var latest *wire.Salvaged
	for _, k := range listing.Keepers {
		if !m.Control.Peers().Find(k.Peer).GetAlive() {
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
		return api.Status{}, api.Errorf(http.StatusServiceUnavailable, "%s could not recover %s: %v", m.Control.Peers().Name(best), name, err)
	}

	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("the recovered topology did not start; see `wlsp2p status`"))
	defer cancel()
	if err := m.Control.Until(ctx, control.Poll, func() (bool, error) {
		now, err := m.Control.Listing(ctx, name)
		return now.GetEra() > listing.Era, err
	}); err != nil {
		return api.Status{}, err
	}
	status, err := m.Control.Await(ctx, name, &wire.Command{}, (*wire.Status).GetSettled)
	if err != nil {
		return api.Status{}, err
	}
	return present.Status(m.Control.Peers(), name, status), nil
}

// giveUp has a topology go on without the records that only lost daemons had.
func (m *Manager) giveUp(ctx context.Context, name, incarnation string) (api.Status, error) {
	requester := control.NewRequester[*wire.Reply](m.Control.Actors)
	defer requester.Close()
	status, err := m.Control.Await(ctx, name, &wire.Command{Incarnation: incarnation}, func(s *wire.Status) bool {
		if s.Stranded {
			requester.Send(wire.Address{Peer: s.Supervisor, Actor: wire.KeeperActor}, &wire.GiveUp{Incarnation: s.Incarnation})
		}
		return !s.Stranded && s.Settled
	})
	if err != nil {
		return api.Status{}, err
	}
	return present.Status(m.Control.Peers(), name, status), nil
}
