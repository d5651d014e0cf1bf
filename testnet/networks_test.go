package testnet_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// onInternet returns a scene with some daemons that have public addresses, and with room for more.
func onInternet(t *testing.T, public, more int) *scene {
	needRoot(t)
	s := &scene{T: t, ctx: admitDaemons(t, public+more)}
	var err error
	s.mesh, err = mesh.Start(s.ctx, mesh.Config{Binary: binary, Internet: true}, public)
	s.must(err)
	t.Cleanup(func() {
		if err := s.mesh.Crashes(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			for _, d := range s.mesh.Daemons {
				t.Logf("the log of %s:\n%s", d.Name, d.Log())
			}
		}
		s.must(s.mesh.Close())
	})
	return s
}

// addAtHome adds a daemon in a new home, which becomes the mesh's Home.
func (s *scene) addAtHome(nat mesh.NAT, flags ...string) *mesh.Daemon {
	s.Helper()
	var err error
	s.mesh.Home, err = s.mesh.AddHome(nat)
	s.must(err)
	d, err := s.mesh.Add(s.ctx, flags...)
	s.must(err)
	return d
}

// awaitReach waits until doctor on one daemon says how another is reached, and at which address or by which relay.
func (s *scene) awaitReach(from, to *mesh.Daemon, how, where string) (c api.Checkup) {
	s.Helper()
	s.await(func() error {
		var checkups []api.Checkup
		out, err := from.Run(s.ctx, "doctor", "--json")
		if err != nil {
			return err
		}
		s.must(json.Unmarshal([]byte(out), &checkups))
		i := slices.IndexFunc(checkups, func(c api.Checkup) bool { return c.Name == to.Name })
		if i < 0 {
			return fmt.Errorf("%s has not heard of %s", from.Name, to.Name)
		}
		if c = checkups[i]; c.Reached != how || !strings.HasPrefix(c.Via+strings.Join(c.Addresses, ""), where) {
			return fmt.Errorf("%s reaches %s thus: %+v", from.Name, to.Name, c)
		}
		return nil
	})
	return c
}

func TestHomesBehindNATLinkDirectlyOrElseThroughARelay(t *testing.T) {
	s := onInternet(t, 1, 3)
	public, a := s.mesh.Daemons[0], s.addAtHome(mesh.KeepsPorts)
	b := s.addAtHome(mesh.KeepsPorts)
	s.must(s.mesh.AwaitLinks(s.ctx))
	s.awaitReach(a, b, "punched", s.mesh.Home.IP+":")

	strict := s.addAtHome(mesh.RandomPorts)
	s.must(s.mesh.AwaitLinks(s.ctx))
	if c := s.awaitReach(a, strict, "relayed", public.Name); !c.BehindNAT || !strings.Contains(strings.Join(c.Advice, ""), "--announce") {
		t.Errorf("doctor says %+v", c)
	}

	public.Kill()
	s.must(mesh.AwaitGroup(s.ctx, a, b))
	if out := s.run(a, "doctor"); !strings.Contains(out, "direct, through NAT") || !strings.Contains(out, "refuses the call") {
		t.Errorf("doctor says:\n%s", out)
	} else {
		t.Log("\n" + out)
	}
}

func TestAForwardedPortIsFoundByItsName(t *testing.T) {
	s := onInternet(t, 0, 2)
	a := s.addAtHome(mesh.RandomPorts, "--port", "4001", "--announce", "home.test:5000")
	home := s.mesh.Home
	s.must(home.Forward(5000, a, 4001))
	s.must(s.mesh.SetHosts(home.IP + " home.test"))
	b := s.addAtHome(mesh.RandomPorts)
	s.awaitReach(b, a, "direct", home.IP+":5000")

	s.must(home.Move("203.0.113.99"))
	s.must(s.mesh.SetHosts(home.IP + " home.test"))
	s.awaitReach(b, a, "direct", "203.0.113.99:5000")
}

func TestDaemonsWithNewAddressesFindEachOther(t *testing.T) {
	s := onInternet(t, 3, 0)
	all := s.mesh.Daemons
	for _, subnet := range []string{"2001:db8::", "198.51.7."} {
		for i, d := range all {
			d.Kill()
			s.must(d.Move(fmt.Sprint(subnet, i+1)))
		}
		s.must(mesh.Restart(s.ctx, all...))
		began := time.Now()
		s.must(s.mesh.AwaitLinks(s.ctx))
		t.Logf("after a power cut, they met on %s in %.1f s", subnet, time.Since(began).Seconds())
	}

	s.must(all[0].Move("198.51.8.1"))
	began := time.Now()
	for _, d := range all[1:] {
		s.awaitReach(d, all[0], "direct", "198.51.8.1:")
	}
	t.Logf("a running daemon was linked at its new address in %.1f s", time.Since(began).Seconds())
}
