package testnet_test

// What visitors and networks do to tabs, none of which may show in the output.

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

func TestOutputIsExactWhateverHappensToTabs(t *testing.T) {
	s, b := newTabScene(t, 1)
	link := s.secureLink(s.home)
	add := func(s *scene, name, transport string) *mesh.Tab {
		return s.lend(b, link, mesh.TabOptions{Name: name, Transport: transport})
	}
	// Every fault strikes the older tab, while it has half of the records and of the keys.
	older, newer := add(s, "a", "webrtc-direct"), add(s, "b", "websocket")
	s.onlyInTabs(scripts...)
	s.topology.Controller = "manual"
	// Records go to the clone that would be done soonest. Both get some only if neither can keep up alone.
	quicken := s.delay("split", time.Second/rate+5*time.Millisecond, 0, numbers)
	s.topology.Operators["totals"].Partitions = 2 // more are dealt by speed, and a slow tab's might have no key
	s.deploy()
	s.steer("scale", "split", "2")
	s.steer("scale", "totals", "2")
	shared := []string{"split", "totals"}
	s.atWork(shared, older, newer)

	s.step("closed", func(s *scene) {
		s.must(older.Close(s.ctx))
		s.atWork(scripts, newer)
		older, newer = newer, add(s, "c", "webtransport")
		s.atWork(shared, older, newer)
	})
	s.step("killed", func(s *scene) {
		s.must(older.Kill(s.ctx))
		s.atWork(scripts, newer)
		older, newer = newer, add(s, "d", "webtransport")
		s.atWork(shared, older, newer)
	})
	s.step("frozen", func(s *scene) {
		s.must(older.Freeze(s.ctx))
		s.atWork(scripts, newer)
		s.must(older.Thaw(s.ctx)) // with keyed state that is stale by now
		s.atWork(shared, older, newer)
	})
	s.step("reloaded", func(s *scene) {
		id := s.peer(s.home, older.Name).ID
		s.must(older.Reload(s.ctx))
		s.shows(older, "#running", "work/totals")
		s.atWork(shared, older, newer)
		if now := s.listed()[older.Name].ID; now != id {
			s.Errorf("%s was %s, and has come back as %s", older.Name, id, now)
		}
	})
	s.step("paused", func(s *scene) {
		s.must(older.Click(s.ctx, "#pause"))
		s.atWork(scripts, newer)
		s.must(older.Click(s.ctx, "#pause"))
		s.atWork(shared, older, newer)
	})
	s.step("hung up in the middle of a write", func(s *scene) { // which can crash Chromium: see hangUp
		if transport := s.listed()[newer.Name].Transport; transport != "webtransport" {
			s.Fatalf("%s is linked by %s", newer.Name, transport)
		}
		s.must(newer.Evaluate(s.ctx, `document.querySelector("#pause").click(); dispatchEvent(new Event("pagehide"))`, nil))
		s.atWork(scripts, older)
		_, err := newer.Text(s.ctx, "#state")
		s.must(err)
	})
	s.step("all gone", func(s *scene) {
		b.Kill()
		s.awaitState(s.home, api.Pending, "runs only in a browser")
		b = s.addBrowser()
		s.atWork(scripts, add(s, "e", ""))
	})
	quicken()
	s.finishExactly()
}

func TestTabsOutliveTheirDaemonAndTheirDirectLink(t *testing.T) {
	s, here := newTabScene(t, 3)
	there := s.addBrowser()
	server := s.mesh.Daemons[0] // the oldest, which supervises too
	link := s.link(server)
	up, down := s.lend(here, link, mesh.TabOptions{Name: "up"}), s.lend(there, link, mesh.TabOptions{Name: "down"})
	s.onlyInTabs(scripts...)
	// All that reaches the keyed sink has gone from one tab to the other, and back.
	for operator, tab := range map[string]*mesh.Tab{"split": up, "left": down, "right": down, "totals": up} {
		s.topology.Operators[operator].Place = &workload.Place{Allow: []string{tab.Name}}
	}
	works := func(s *scene, direct bool) {
		s.Helper()
		s.awaitDirect(up, direct)
		s.awaitDirect(down, direct)
		s.flows()
	}
	s.deploy()
	works(s, true)

	s.step("the daemon that served them dies", func(s *scene) {
		s.awaitKeepers(3, s.mesh.Daemons...)
		server.Kill()
		s.must(s.mesh.AwaitLinks(s.ctx))
		works(s, true)
	})
	s.step("packets between them are dropped", func(s *scene) {
		s.must(here.Block(there))
		s.must(there.Block(here))
		works(s, false)
	})
	s.finishExactly()
}

// awaitDirect waits until a tab's page says that it has a direct link to another, or has none.
func (s *scene) awaitDirect(tab *mesh.Tab, want bool) {
	s.Helper()
	s.await(func() error {
		links, err := tab.Text(s.ctx, "#links")
		if err == nil && strings.HasSuffix(links, "1 tab") != want {
			return fmt.Errorf("%s is linked to %s", tab.Name, links)
		}
		return err
	})
}
