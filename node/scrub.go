package node

// Taking the secrets out of deploys that were stored with them written out.

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/sources"
)

// scrubAgain is the pause between rounds, while some topology is exposed.
const scrubAgain = 2 * time.Second

// scrubExposed has an admin scrub each topology whose listing asks for it, until the daemon closes.
func (n *Node) scrubExposed() {
	if !n.Admin() {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	var scrubber sync.WaitGroup
	scrubber.Go(func() {
		for ctx.Err() == nil {
			changed := n.changed.next()
			catalog, _ := n.catalog(ctx) // which fails only with ctx
			var again <-chan time.Time
			for name, l := range catalog.Listings {
				if l.Exposed {
					err := n.scrub(ctx, name)
					log.Infow("tried to take the secrets out of a stored deploy", "topology", name, "err", err)
					changed, again = nil, time.After(scrubAgain)
				}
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
func (n *Node) scrub(ctx context.Context, name string) error {
	v, err := n.latestVersion(ctx, name)
	if err != nil || !v.Topology.Exposed() {
		return err
	}
	d := v.Deploy
	if d.ScrubbedBy = n.mesh.Self().Id; !v.Binds(d.Deployer) && n.peers().Find(d.Deployer) != nil {
		return errors.New("it has files, so that is left to the daemon that deployed it")
	}
	s := &wire.Scrub{Incarnation: d.Incarnation, Archive: scrubArchive(v.Topology, v.archive)}
	if d.Description, err = v.Topology.Encode(); err != nil {
		return err
	}
	if err := n.mesh.Seal(ctx, d); err != nil {
		return err
	}
	s.Deploy = n.mesh.Sign(wire.Encode(d))
	client := n.actors.NewClient("", func(wire.Address, any) any { return nil }) // the listing is the answer
	defer client.Close()
	client.Send(wire.Address{Peer: v.status.Supervisor, Actor: wire.KeeperActor}, s)
	return nil
}

// scrubArchive returns the archive of t's sources with placeholders, and names it in t.
// An archive that cannot be scrubbed is given up.
func scrubArchive(t *topology.Topology, data []byte) (scrubbed []byte) {
	genuine := t.Sources == wire.BundleHash(data)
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
	t.Sources = wire.BundleHash(scrubbed)
	return scrubbed
}
