package p2p

import (
	"fmt"
	"slices"
	"testing"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func (d *daemon) linked(to *daemon) bool { return d.net.Link(to.net.Host.ID()) != nil }

func TestALargeMeshKeepsFewLinks(t *testing.T) {
	t.Parallel()
	sparse := func(cfg Config) *daemon {
		cfg.smallMesh = 2
		d := open(t, cfg)
		d.Confine(nil) // as its coordinator would; else it probes every link, and that keeps them in use
		return d
	}
	a := sparse(config(t, "a", ""))
	all, word := []*daemon{a}, a.invite(host)
	for i := range 12 { // of which six at most are a's neighbours
		all = append(all, sparse(config(t, fmt.Sprint("d", i), word)))
	}
	meet(all...)
	distant := slices.DeleteFunc(slices.Clone(all), func(d *daemon) bool { return !a.peer(d.Self().Name).Distant })
	mate, keeper, addressee, carrier, victim, revoked := distant[0], distant[1], distant[2], distant[3], distant[4], distant[5]
	a.Confine([]string{mate.id()})
	a.SetListing(&Listing{Name: "t", Keepers: []*wire.Keeper{{Peer: a.id()}, {Peer: keeper.id()}}})
	eventually(t, "only neighbours, mates and keepers are linked", func() bool {
		return a.linked(mate) && a.linked(keeper) && !slices.ContainsFunc(distant[2:], a.linked) &&
			!slices.ContainsFunc(all[1:], func(d *daemon) bool { return len(d.net.Links()) > 7 })
	})
	meet(all...)

	// No message is lost or overtaken while a link is dialled.
	for i := range 100 {
		a.send(addressee, wrapperspb.Int64(int64(i)))
	}
	for i := range 100 {
		addressee.expect(a, wrapperspb.Int64(int64(i)))
	}

	tab := a.addTab("tab", carrier)
	eventually(t, "a sees the tab", func() bool { return a.peer("tab").GetAlive() && a.peer("tab").Metrics.GetBattery() == 80 })
	a.sendToTab(tab, &wire.Fenced{})
	tab.expect(a.id(), false, &wire.Fenced{})
	a.hail(all...)

	check(t, victim.Close())
	check(t, a.Revoke(revoked.id()))
	check(t, tab.host.Close())
	receive(t, revoked.Evicted())
	for _, d := range all {
		eventually(t, d.Self().Name+" knows who has gone", func() bool {
			peers := wire.Peers(d.Peers())
			return d == victim || d == revoked || !peers.Find(victim.id()).Alive && peers.Find(revoked.id()) == nil && !peers.Find(tab.id()).GetAlive()
		})
	}
	rest := slices.DeleteFunc(all, func(d *daemon) bool { return d == victim || d == revoked })
	meet(append(rest, sparse(victim.again()))...)
}
