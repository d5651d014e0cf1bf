package secrets

// Taking the secrets out of deploys that were stored with them written out.

import (
	"context"
	"errors"
	"sync"
	"time"

	logging "github.com/ipfs/go-log/v2"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/internal/access"
	"github.com/wlsp2p/wlsp2p/node/sources"
)

var log = logging.Logger("wlsp2p/node")

// scrubAgain is the pause between rounds, while some topology is exposed.
const scrubAgain = 2 * time.Second

// ScrubExposed scrubs each topology whose listing says that it has secrets written out, until
// stop is called. It does nothing unless this daemon is an admin.
func (vt *Vault) ScrubExposed() (stop func()) {
	if !access.IsAdmin(vt.Mesh) {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var scrubber sync.WaitGroup
	scrubber.Go(func() {
		for ctx.Err() == nil {
			changed := vt.Control.Changed.Next()
			catalog, _ := vt.Control.Catalog(ctx) // which fails only with ctx
			var again <-chan time.Time
			for name, l := range catalog.Listings {
				if l.Exposed {
					err := vt.scrub(ctx, name)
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
	return func() { cancel(); scrubber.Wait() }
}

// scrub seals the secrets of a topology's latest deploy, and sends its keepers that deploy with placeholders.
func (vt *Vault) scrub(ctx context.Context, name string) error {
	v, err := vt.Control.LatestVersion(ctx, name)
	if err != nil || !v.Topology.Exposed() {
		return err
	}
	d := v.Deploy
	if d.ScrubbedBy = vt.Mesh.Self().Id; !v.Binds(d.Deployer) && vt.Control.Peers().Find(d.Deployer) != nil {
		return errors.New("it has files, so that is left to the daemon that deployed it")
	}
	s := &wire.Scrub{Incarnation: d.Incarnation, Archive: scrubArchive(v.Topology, v.Archive)}
	if d.Description, err = v.Topology.Encode(); err != nil {
		return err
	}
	if err := vt.Mesh.Seal(ctx, d); err != nil {
		return err
	}
	s.Deploy = vt.Mesh.Sign(wire.Encode(d))
	client := vt.Control.Actors.NewClient("", func(wire.Address, any) any { return nil }) // the listing is the answer
	defer client.Close()
	client.Send(wire.Address{Peer: v.Status.Supervisor, Actor: wire.KeeperActor}, s)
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
