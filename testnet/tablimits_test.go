package testnet_test

// What a link does not allow, and what a script cannot do to a page.

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

// shown has a script for tabs, whose output looks like markup.
const shown = `
operators:
  numbers:
    source: {type: file, path: numbers.jsonl, rate: 25}
  tag:
    from: numbers
    browser: only
    code: "export default () => ({ text: '<i>text</i>' });"
    view: {type: table}
`

// looping never returns from its second record.
const looping = `
operators:
  count:
    code: |
      export function start(ctx) {
        ctx.state ??= { n: 0 };
        setInterval(() => (ctx.state.n < 10 ? ctx.emit(++ctx.state.n) : ctx.end()), 100);
      }
  loop:
    from: count
    browser: only
    timeout: %s
    on_error: skip
    code: "export default (n) => { while (n === 2); return n; };"
  passed:
    from: loop
    sink: {type: file, path: passed.jsonl}
  failed:
    from: loop.errors
    sink: {type: file, path: failed.jsonl}
`

func TestTheLimitsOfATab(t *testing.T) {
	s, b := newTabScene(t, 1)
	link, brief := s.link(s.home), s.link(s.home, "--ttl", "1s")

	s.step("a link that is cut short", func(s *scene) {
		s.shows(s.open(b, link[:len(link)-20], "short"), "#notice[data-kind=bad]", "cut short")
	})

	var view *mesh.Tab
	s.step("a view's link runs nothing", func(s *scene) {
		s.run(s.home, "deploy", s.write(shown))
		view = s.open(b, s.link(s.home, "--view", "work/tag", "--priority", "7"), "view")
		s.shows(view, "#standing[data-kind=linked]", "")
		_, err := s.home.Run(s.ctx, "migrate", "work/tag", view.Name)
		s.failsWith(err, "only watches")
		s.awaitState(s.home, api.Pending, "waiting for a peer that can run tag")
	})

	guest := s.lend(b, link, mesh.TabOptions{Name: "guest"})
	s.step("a view shows text as text", func(s *scene) {
		s.atWork([]string{"tag"}, guest)
		s.shows(view, ".display table", "<i>text</i>")
	})

	s.step("a viewer's priority holds while it watches", func(s *scene) {
		s.awaitPriority(7, "a viewer's invite")
		s.must(view.Close(s.ctx))
		s.awaitPriority(1, "the default")
		s.run(s.home, "remove", "--now", "--force", workload.Name)
	})

	s.step("an operator that has not opted in", func(s *scene) {
		s.topology.Operators["split"].Place = &workload.Place{Allow: []string{guest.Name}}
		s.run(s.home, "deploy", s.save(s.topology))
		s.awaitState(s.home, api.Pending, "has not opted in")
		s.topology.Operators["split"].Browser = "allow"
		s.deploy()
		_, err := s.home.Run(s.ctx, "migrate", "work/totals", guest.Name)
		s.failsWith(err, "has not opted in")
		s.atWork([]string{"split"}, guest)
		s.shows(guest, "#running", "work/split")
		if running, err := guest.Text(s.ctx, "#running li b"); running != "work/split" {
			s.Errorf("the guest runs %q (%v)", running, err)
		}
		s.run(s.home, "remove", "--now", "--force", workload.Name)
	})

	s.step("an endless loop", func(s *scene) {
		s.run(s.home, "deploy", s.write(fmt.Sprintf(looping, "1h")))
		s.awaitStatus(s.home, func(status api.Status) error {
			if sent := status.Operators["count"].Out; sent < 10 {
				return fmt.Errorf("%d numbers have been sent", sent)
			}
			return nil
		})
		s.shows(guest, "#running", "work/loop")
		for _, state := range []string{"paused", "working"} {
			s.must(guest.Click(s.ctx, "#pause"))
			s.shows(guest, "#work[data-state="+state+"]", "")
		}

		s.run(s.home, "deploy", "--wait", s.write(fmt.Sprintf(looping, "2s")))
		passed, err := s.topology.Lines("passed")
		s.must(err)
		s.must(workload.CompareLines(strings.Fields("1 3 4 5 6 7 8 9 10"), passed))
		failed, err := s.topology.Lines("failed")
		s.must(err)
		if len(failed) != 1 || !strings.Contains(failed[0], `"record":2`) || !strings.Contains(failed[0], "2s") {
			s.Errorf("the errors are %q", failed)
		}
	})

	s.step("a link that has expired", func(s *scene) { // the loop's timeout alone is longer
		s.shows(s.open(b, brief, "late"), "#notice", "This link has expired")
		peers, err := s.home.Peers(s.ctx)
		s.must(err)
		if slices.ContainsFunc(peers, func(p api.Peer) bool { return p.Name == "late" || p.Name == "short" }) {
			s.Errorf("the peers are %+v", peers)
		}
	})
}
