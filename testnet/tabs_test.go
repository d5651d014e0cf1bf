package testnet_test

// Tabs on a good day: how they connect, what they run, and how many fit.

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

// everyKind has a script of each kind. Its source ends only when an update tells
// it to, so that the timers have time to fire.
const everyKind = `
operators:
  count:
    browser: only
    params: {end: %t}
    code: |
      export function start(ctx) {
        ctx.state ??= { n: 0 };
        setInterval(() => {
          if (ctx.state.n < 30) ctx.emit({ n: ++ctx.state.n });
          else if (ctx.params.end) ctx.end();
        }, 5);
      }
  square:
    from: count
    browser: only
    code: "export default ({ n }) => ({ key: n %% 2, square: n * n });"
  sum:
    from: square
    key: key
    browser: only
    code: |
      export default function ({ square }, ctx) {
        ctx.state ??= { sum: 0, count: 0 };
        ctx.state.sum += square;
        if (++ctx.state.count === 15) ctx.setTimer(10);
      }
      export const timer = (ctx) => "timer " + ctx.key + " " + ctx.state.sum;
      export const finish = (ctx) => "finish " + ctx.key + " " + ctx.state.sum;
  last:
    from: sum
    browser: only
    code: "export default (text) => console.log('last has', text);"
  sums:
    from: sum
    sink: {type: file, path: sums.jsonl}
`

func TestEveryKindOfScriptRunsOverEveryTransport(t *testing.T) {
	s, b := newTabScene(t, 1)
	for _, c := range []struct{ transport, link string }{
		{"webtransport", s.secureLink(s.home)},
		{"webrtc-direct", s.link(s.home)},
		{"websocket", s.link(s.home)},
	} {
		s.step(c.transport, func(s *scene) {
			tab := s.lend(b, c.link, mesh.TabOptions{Name: c.transport, Transport: c.transport})
			s.topology.Name = c.transport // for logs of its own
			s.run(s.home, "deploy", s.write(fmt.Sprintf(everyKind, false)))
			s.awaitLogs("last has timer 0 4960", "last has timer 1 4495")
			for _, operator := range []string{"count", "square", "sum", "last"} {
				s.shows(tab, "#running", c.transport+"/"+operator)
			}
			s.run(s.home, "deploy", "--wait", s.write(fmt.Sprintf(everyKind, true)))
			s.awaitLogs("last has finish 0 4960", "last has finish 1 4495")

			sums, err := s.topology.Lines("sums")
			s.must(err)
			slices.Sort(sums)
			s.must(workload.CompareLines([]string{`"finish 0 4960"`, `"finish 1 4495"`, `"timer 0 4960"`, `"timer 1 4495"`}, sums))
			if p := s.listed()[tab.Name]; p.Transport != c.transport || p.Kind != "browser" || p.BytesIn == 0 || p.BytesOut == 0 {
				s.Errorf("the tab is listed as %+v", p)
			}
			s.must(tab.Click(s.ctx, "#leave"))
			s.shows(tab, "#notice[data-kind=left]", "You have left")
		})
	}
}

func (s *scene) awaitLogs(lines ...string) {
	s.Helper()
	s.await(func() error {
		logs := s.run(s.home, "logs", "--follow=false", s.topology.Name)
		if slices.ContainsFunc(lines, func(line string) bool { return !strings.Contains(logs, line) }) {
			return fmt.Errorf("the logs lack some of %q:\n%s", lines, logs)
		}
		return nil
	})
}

// listed returns the live peers in `peers --json`, by name.
func (s *scene) listed() map[string]api.Peer {
	s.Helper()
	var peers []api.Peer
	s.must(json.Unmarshal([]byte(s.run(s.home, "peers", "--json")), &peers))
	alive := map[string]api.Peer{}
	for _, p := range peers {
		if p.Alive {
			alive[p.Name] = p
		}
	}
	return alive
}

// By default libp2p admits only 8 peers from an address that is not loopback.
func TestTwentyFiveTabsFromOneAddressAreGivenWork(t *testing.T) {
	t.Run("alone", twentyFiveTabs) // this test is not parallel, since it needs the whole processor
}

func twentyFiveTabs(t *testing.T) {
	s, b := newTabScene(t, 1)
	link := s.secureLink(s.home)
	tabs, names := make([]*mesh.Tab, 25), make([]string, 25)
	var opening errgroup.Group
	opening.SetLimit(3)
	for i := range tabs {
		names[i] = fmt.Sprint("tab", i)
		opening.Go(func() (err error) {
			if tabs[i], err = b.Open(s.ctx, link, mesh.TabOptions{Name: names[i], Cores: 1, Width: 360, Height: 240}); err != nil {
				return err
			}
			return s.home.AwaitLenders(s.ctx, names[i])
		})
	}
	s.must(opening.Wait())
	s.await(func() error {
		if listed := s.listed(); len(listed) != len(tabs)+1 {
			return fmt.Errorf("%d peers are listed", len(listed))
		}
		return nil
	})

	s.onlyInTabs("split")
	s.deploy()
	for n := 5; n <= len(tabs); n += 5 { // all at once, the sandboxes would starve each other until tabs are passed over
		s.steer("scale", "split", fmt.Sprint(n))
	}
	// They need not all work at once: on a busy machine, some go quiet for a while.
	s.awaitStatus(s.home, func(status api.Status) error {
		for _, in := range status.Operators["split"].Instances {
			names = slices.DeleteFunc(names, func(name string) bool { return name == in.Peer && in.In > 0 })
		}
		if len(names) > 0 {
			return fmt.Errorf("%v have had no records", names)
		}
		return nil
	})
	s.steer("scale", "split", "1") // or the last update would start 25 sandboxes again
	s.finishExactly()
}

func TestTheControllerClonesToATabAndSparesALowBattery(t *testing.T) {
	s, b := newTabScene(t, 1)
	link := s.secureLink(s.home)
	first := s.lend(b, link, mesh.TabOptions{Name: "first"})
	s.onlyInTabs(scripts...)
	quicken := s.slowDown("split", 0, numbers)
	s.deploy()
	second := s.lend(b, link, mesh.TabOptions{Name: "second"})
	s.atWork([]string{"split"}, first, second)
	s.awaitExplained("split is cloned to")

	s.must(first.SetBattery(s.ctx, 19, false))
	s.atWork(scripts, second)
	s.awaitExplained("first has 19% of its battery left")
	s.shows(first, "#work[data-state=idle]", "")

	// Only now, since an update starts every sandbox anew, and a tab that is slow at that is excluded.
	quicken()
	s.finishExactly()
}
