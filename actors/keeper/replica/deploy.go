package replica

import (
	"maps"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// An offer is a deploy that this keeper will act on once it has the code.
type offer struct {
	ledger.Offer
	asked time.Time
}

// consider fetches the code of a deploy that is ours to found or to update.
// Every daemon hears every deploy, many times.
func (k *Keeper) consider(o ledger.Offer) {
	d := o.Graph.Deploy
	if !k.wants(d) {
		return
	}
	if old := k.offers[d.Name]; old != nil && old.Graph.Deploy.Id == d.Id && k.now.Sub(old.asked) < 4*askAgain {
		return
	}
	k.offers[d.Name] = &offer{o, k.now}
	k.send(wire.Address{Peer: d.Deployer, Actor: wire.DeployActor(d.Id)}, &wire.CodeRequest{Hashes: o.Graph.Hashes()})
}

func (k *Keeper) wants(d *wire.Deploy) bool {
	g := k.groups[d.Incarnation]
	if d.Founder == "" {
		return g != nil && g.serving && g.ledger.Expects(d)
	}
	// The listing of an incarnation outlives it, so its deploy cannot be replayed. Nor can
	// one that founds take the place of a topology that still has its state.
	last := k.catalog.listings[d.Name]
	return d.Founder == k.self && g == nil && k.dropped[d.Incarnation] == nil && (last == nil || last.State.Over()) && d.Life > last.GetLife()
}

func (k *Keeper) takeCode(peer string, code *wire.Code) {
	for name, o := range k.offers {
		d := o.Graph.Deploy
		if d.Id != code.Deploy || d.Deployer != peer {
			continue
		}
		delete(k.offers, name)
		install := &wire.Install{Deploy: o.Signed, Code: map[string][]byte{}}
		for _, hash := range o.Graph.Hashes() {
			if install.Code[hash] = code.Bundles[hash]; wire.BundleHash(install.Code[hash]) != hash {
				log.Warnw("a deploy's code does not match its hash", "topology", name)
				return
			}
		}
		switch g := k.groups[d.Incarnation]; {
		case !k.wants(d):
		case g != nil:
			g.propose(&wire.Entry{Change: &wire.Entry_Install{Install: install}})
		default:
			k.found(d.Incarnation, install)
		}
	}
}

// found starts a group of one. Its log begins as if compacted, so that every
// later keeper starts from a copy of the ledger.
func (k *Keeper) found(incarnation string, install *wire.Install) {
	r := &wire.Replica{Incarnation: incarnation, Id: 1, Term: 1, Commit: 1, Applied: 1, Compacted: 1, CompactedTerm: 1}
	others := slices.Collect(maps.Values(k.catalog.listings))
	if _, err := ledger.Found(slot{k.disk, slotPrefix(incarnation, r.Slot)}, install, k.self, others...); err != nil {
		log.Warnw("cannot found a topology", "err", err)
		return
	}
	k.startGroup(r)
}
