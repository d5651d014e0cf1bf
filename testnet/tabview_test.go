package testnet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

// The sensor is the camera, since its records dwarf all else that a tab says.
const filming = `
guarantee: at-least-once
operators:
  camera:
    source: {type: sensor, kind: camera, rate: 15}
    view: {type: image}
`

func TestASensorFeedsAViewPastTheDaemon(t *testing.T) {
	s, phone := newTabScene(t, 1)
	laptop := s.addBrowser()
	sensor := s.lend(phone, s.secureLink(s.home), mesh.TabOptions{Name: "sensor"})
	s.run(s.home, "deploy", s.write(filming))
	s.awaitState(s.home, "pending", "camera")
	s.shows(sensor, "#work[data-state=wanted]", "waiting for a device's camera")
	s.must(sensor.Click(s.ctx, "#sensor-camera"))
	link := s.link(s.home, "--view", "work/camera")

	// share returns the bytes on the daemon's links with the two tabs while some
	// pictures arrive, each way, as a share of the bytes of those pictures.
	share := func(s *scene, view *mesh.Tab) (in, out float64) {
		counters := func() (in, out float64) {
			a, b := s.peer(s.home, sensor.Name), s.peer(s.home, view.Name)
			return float64(a.BytesIn + b.BytesIn), float64(a.BytesOut + b.BytesOut)
		}
		s.shows(view, ".display img", "")
		var size float64
		s.must(view.Evaluate(s.ctx, `document.querySelector(".display img").src.length`, &size))
		in0, out0 := counters()
		before := s.viewed(view)
		s.awaitViewed(view, 30)
		pictures := float64(s.viewed(view)-before) * size
		in, out = counters()
		s.Logf("%.0f bytes of pictures; the daemon got %.0f and sent %.0f", pictures, in-in0, out-out0)
		return (in - in0) / pictures, (out - out0) / pictures
	}

	// A backlog, or a view that has just closed, can spoil one count. So they are repeated.
	awaitShare := func(s *scene, view *mesh.Tab, should string, holds func(in, out float64) bool) {
		s.await(func() error {
			if in, out := share(s, view); !holds(in, out) {
				return fmt.Errorf("the daemon got %.2f of the pictures' bytes and sent %.2f, and should have %s", in, out, should)
			}
			return nil
		})
	}

	s.step("with no way between the tabs", func(s *scene) {
		s.must(phone.Block(laptop))
		s.must(laptop.Block(phone))
		view := s.open(laptop, link, "carried")
		awaitShare(s, view, "carried them all", func(in, out float64) bool { return min(in, out) >= 0.6 })
		s.must(view.Close(s.ctx))
	})
	s.step("directly", func(s *scene) {
		s.must(phone.Block())
		s.must(laptop.Block())
		view := s.open(laptop, link, "direct")
		s.awaitDirect(sensor, true)
		awaitShare(s, view, "seen none", func(in, out float64) bool { return max(in, out) <= 0.3 })
	})
}

// doors has two views, which are kept away from the daemon that serves the page.
const doors = `
operators:
  in:
    source: {type: file, path: doors.jsonl, follow: true}
  doors:
    from: in
    code: "export default (r) => r;"
    place: {allow: [d1, d2]}
    view: {type: table, key: door}
  count:
    query: STREAM COUNT(*) AS n FROM doors
    place: {allow: [d1, d2]}
    view: {type: stat}
`

func TestAViewShowsThePresentWhateverItMissed(t *testing.T) {
	s, b := newTabScene(t, 3)
	path := filepath.Join(s.topology.Dir, "doors.jsonl")
	s.must(os.WriteFile(path, nil, 0o600))
	report := func(door, state string) {
		file, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
		s.must(err)
		fmt.Fprintf(file, "{\"door\":%q,\"state\":%q}\n", door, state)
		s.must(file.Close())
	}
	view := s.open(b, s.link(s.home, "--view", "work"), "view")
	showsNow := func(s *scene, want string) {
		s.Helper()
		s.await(func() error {
			got, err := view.Text(s.ctx, ".panel:not(.stale) :is(td, .value)")
			if got = strings.ReplaceAll(got, "\n", " "); err == nil && got != want {
				return fmt.Errorf("the views show %q, and not %q", got, want)
			}
			return err
		})
	}
	reload := func() {
		s.must(view.Evaluate(s.ctx, `document.body.replaceChildren()`, nil))
		s.must(view.Reload(s.ctx))
	}

	s.step("opened before its topology", func(s *scene) {
		s.shows(view, "#trouble", "work is not running")
		report("back", "locked")
		report("front", "locked")
		s.run(s.home, "deploy", s.write(doors))
		showsNow(s, "back locked front locked 2")
	})
	s.step("a link is checked", func(s *scene) {
		_, err := s.home.Run(s.ctx, "invite", "--view", "work/dors")
		s.failsWith(err, `did you mean "doors"?`)
		_, err = s.home.Run(s.ctx, "invite", "--view", "work/in")
		s.failsWith(err, "work/in has no view")
	})
	s.step("asleep through a change and a failover", func(s *scene) {
		host := s.mesh.Daemon(hosts(s.status(), "doors")[0])
		s.awaitKeepers(3, s.mesh.Daemons...)
		s.must(view.Freeze(s.ctx))
		report("front", "open")
		s.awaitStatus(s.home, func(status api.Status) error {
			if n := status.Operators["count"].Out; n < 3 {
				return fmt.Errorf("%d records are counted", n)
			}
			return nil
		})
		host.Kill()
		s.must(view.Thaw(s.ctx))
		report("side", "locked")
		showsNow(s, "back locked front open side locked 4")
	})
	s.step("opened while its topology is stopped", func(s *scene) {
		s.run(s.home, "stop", workload.Name)
		reload()
		s.shows(view, "#trouble", "work has stopped")
		showsNow(s, "back locked front open side locked 4")
	})
	s.step("left open while its topology starts over, and finishes", func(s *scene) {
		s.must(os.WriteFile(path, nil, 0o600))
		report("gate", "open")
		s.run(s.home, "deploy", "--fresh", "--wait", s.write(strings.Replace(doors, ", follow: true", "", 1)))
		showsNow(s, "gate open 1")
	})
}
