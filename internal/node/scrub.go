package node

// Taking the secrets out of deploys that were stored with them written out.

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/keeper"
	"github.com/wlsp2p/wlsp2p/internal/node/sources"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// scrubAgain is how long a scrub that has not shown in the listing waits to be repeated.
const scrubAgain = 5 * time.Second

// scrubExposed has an admin scrub each topology whose listing asks for it, until the daemon closes.
func (n *Node) scrubExposed() {
	if !n.Admin() {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	var scrubber sync.WaitGroup
	scrubber.Go(func() {
		tried := map[string]time.Time{} // by the name of a topology that is exposed
		for ctx.Err() == nil {
			changed := n.changed.next()
			catalog, _ := n.catalog(ctx) // which fails only with ctx
			for name, l := range catalog.Listings {
				if !l.Exposed {
					delete(tried, name)
				} else if time.Since(tried[name]) >= scrubAgain && n.peers().Find(l.Supervisor).GetAlive() {
					log.Infow("scrubbing", "topology", name, "err", n.scrub(ctx, l))
					tried[name] = time.Now()
				} else if tried[name].IsZero() {
					tried[name] = time.Time{}
				}
			}
			var again <-chan time.Time
			if len(tried) > 0 {
				again = time.After(scrubAgain)
			}
			select {
			case <-changed:
			case <-again:
			case <-ctx.Done():
			}
		}
	})
	n.onClose(func() error { cancel(); scrubber.Wait(); return nil })
}

// scrub seals the secrets of a topology's latest deploy, and sends its keepers that deploy with placeholders.
func (n *Node) scrub(ctx context.Context, l *wire.Listing) error {
	supervisor := wire.Address{Peer: l.Supervisor, Actor: wire.KeeperActor}
	asker := newAsker[*wire.Sources](n.actors)
	defer asker.Close()
	held, err := asker.ask(ctx, electionIn, &wire.ReadSources{Incarnation: l.Incarnation}, supervisor)
	if err != nil {
		return err
	}
	g, err := n.readSigned(held.Deploy, l.Name, l.Incarnation)
	if err != nil || !g.Topology.Exposed() {
		return err
	}
	d, self := g.Deploy, n.mesh.Self().Id
	if d.ScrubbedBy = self; !g.Binds(d.Deployer) && n.peers().Find(d.Deployer) != nil {
		return errors.New("it has files, so that is left to the daemon that deployed it")
	}
	s := &wire.Scrub{Incarnation: l.Incarnation, Archive: scrubArchive(g, held.Archive)}
	if d.Description, err = g.Topology.Encode(); err != nil {
		return err
	}
	if err := n.mesh.Seal(ctx, d); err != nil {
		return err
	}
	s.Deploy = n.mesh.Sign(wire.Encode(d))
	asker.Send(supervisor, s)
	return nil
}

// scrubArchive returns the archive of g's sources with placeholders, and names it in g's
// topology. An archive that cannot be scrubbed is given up.
func scrubArchive(g *plan.Graph, data []byte) (scrubbed []byte) {
	t := g.Topology
	genuine := t.Sources == keeper.Hash(data)
	if t.Sources = ""; !genuine {
		return nil
	}
	archive, err := sources.Decode(data)
	if err == nil {
		err = archive.Hide(t)
	}
	if err == nil {
		scrubbed, err = archive.Encode()
	}
	if err != nil {
		log.Errorf("the stored text of %s is dropped, since its secrets cannot be taken out (%v); deploy its file to edit it again", t.Name, err)
		return nil
	}
	t.Sources = keeper.Hash(scrubbed)
	return scrubbed
}
