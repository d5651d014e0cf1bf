package state

import (
	"context"
	"io"
	"maps"
	"net/http"
	"reflect"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/backup"
	"github.com/wlsp2p/wlsp2p/node/internal/access"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
)

// Restore implements api.Store. Nothing runs until the whole file has proved sound, and a failure leaves no topology.
func (s *Store) Restore(ctx context.Context, file io.Reader, with *api.Deployment) (api.Status, error) {
	if err := access.MustBeAdmin(s.Mesh, "restore a topology"); err != nil {
		return api.Status{}, err
	}
	pages := backup.NewReader(file)
	first, err := pages.Next()
	if err != nil {
		return api.Status{}, unsound(err)
	}
	was, err := plan.Read(first.Head.Deploy)
	if err != nil {
		return api.Status{}, api.Errorf(http.StatusBadRequest, "the topology in the backup cannot be read: %v", err)
	}
	d := api.Deployment{Description: was.Deploy.Description, Bundles: first.Code}
	if with != nil {
		d = *with
	}
	g, err := s.Deployer.Admit(d)
	if err != nil {
		return api.Status{}, err
	}
	name := g.Topology.Name
	if err := ledger.Fits(was, g); err != nil {
		return api.Status{}, api.Errorf(http.StatusConflict, "that topology is not the one in the backup: %v; restore the same version, and then deploy this one", err)
	}
	if s.Mesh.CheckPlaceholders(g.Topology) != nil {
		return api.Status{}, api.Errorf(http.StatusConflict, "%s has secrets written out, which no backup holds; give its topology file too, with --with", name)
	}
	incarnation, err := s.Deployer.FoundStopped(ctx, g, d)
	if err != nil {
		return api.Status{}, err
	}
	if err := s.sendPages(ctx, name, incarnation, pages, s.rehomed(first.Head, was, g)); err != nil {
		s.abandon(context.WithoutCancel(ctx), name, incarnation)
		return api.Status{}, err
	}
	status, err := s.Deployer.AwaitStart(ctx, name)
	if err != nil {
		return api.Status{}, err
	}
	return s.Deployer.AwaitConnectors(ctx, name, status)
}

func unsound(err error) error { return api.Errorf(http.StatusBadRequest, "the backup %v", err) }

// sendPages has the keepers commit the rest of a file, a page at a time. head goes with the last.
func (s *Store) sendPages(ctx context.Context, name, incarnation string, pages *backup.Reader, head *wire.Head) error {
	requester := control.NewNamedRequester[*wire.Restored](s.Control.Actors, wire.RestoreActor(incarnation))
	defer requester.Close()
	for {
		page, err := pages.Next()
		if err != nil {
			return unsound(err)
		}
		if page.Last {
			page.Head = head
		}
		_, err = exchange(ctx, requester, page.Number, time.Second, func() error {
			reply, err := s.Control.Command(ctx, name, &wire.Command{Incarnation: incarnation})
			if err != nil {
				return err
			} else if reply.Status.State == wire.State_STATE_REMOVED {
				return control.Removed(name)
			}
			requester.Send(wire.Address{Peer: reply.Status.Supervisor, Actor: wire.KeeperActor}, &wire.Restore{Incarnation: incarnation, Page: page})
			return nil
		})
		if err != nil || page.Last {
			return err
		}
	}
}

// abandon removes a topology that lacks pages. If that fails, its status says what to do.
func (s *Store) abandon(ctx context.Context, name, incarnation string) {
	ctx, cancel := context.WithTimeout(ctx, pageIn)
	defer cancel()
	if reply, err := s.Control.Command(ctx, name, &wire.Command{Incarnation: incarnation}); err == nil && reply.Status.Restoring {
		_, _ = s.Control.Halt(ctx, name, &wire.Halt{Outcome: wire.State_STATE_REMOVED})
	}
}

// rehomed returns what g takes over of a head, without the choices of peers that cannot hold here.
// The files of the daemon that deployed it are looked for on this one.
func (s *Store) rehomed(head *wire.Head, was, g *plan.Graph) *wire.Head {
	peers, p := s.Control.Peers(), head.Plan
	maps.DeleteFunc(p.Choices, func(_ string, c *wire.Choice) bool { return c.GetPeer() != "" && peers.Find(c.Peer) == nil })
	maps.DeleteFunc(p.Pins, func(stage, peer string) bool {
		if was.Stage(stage) == nil { // a partition of `place.each`, whose records a stand-in delivers
			return false
		}
		return peers.Find(peer) == nil || peer == was.Deploy.Deployer && peer != s.Mesh.Self().Id ||
			!reflect.DeepEqual(was.Stage(stage).Op.Place, g.Stage(stage).Op.Place)
	})
	return &wire.Head{Revision: head.Revision, Published: head.Published, Births: head.Births, Plan: p}
}
