package testnet_test

import (
	"fmt"
	"testing"

	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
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
	s.must(sensor.Click(s.ctx, "#sensor-camera"))
	link := s.link(s.home, "--view", "work/camera")

	// share returns the bytes on the daemon's links with the two tabs while some
	// pictures arrive, each way, as a share of the bytes of those pictures.
	share := func(s *scene, view *mesh.Tab) (in, out float64) {
		counters := func() (in, out float64) {
			a, b := s.peer(s.home, sensor.Name), s.peer(s.home, view.Name)
			return float64(a.BytesIn + b.BytesIn), float64(a.BytesOut + b.BytesOut)
		}
		s.shows(view, "#display img", "")
		var size float64
		s.must(view.Evaluate(s.ctx, `document.querySelector("#display img").src.length`, &size))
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
