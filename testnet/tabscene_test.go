package testnet_test

// What a scene needs to have tabs in it.

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// scripts are the workload's operators that can run in a tab.
var scripts = []string{"split", "left", "right", "totals"}

func newTabScene(t *testing.T, daemons int) (*scene, *mesh.Browser) {
	t.Helper()
	needRoot(t)
	s := startScene(admitTabs(t), t, mesh.Config{Binary: binary, Isolated: true, HTTPS: true}, daemons)
	return s, s.addBrowser()
}

func (s *scene) addBrowser() *mesh.Browser {
	s.Helper()
	b, err := s.mesh.AddBrowser(s.ctx)
	s.must(err)
	return b
}

// step runs a subtest on the same mesh, since browsers are costly. If that fails, so does the rest.
func (s *scene) step(name string, f func(s *scene)) {
	s.Helper()
	if !s.Run(name, func(t *testing.T) {
		sub := *s
		sub.T = t
		f(&sub)
	}) {
		s.FailNow()
	}
}

// link returns a link to d over plain http, at an address that is not localhost.
func (s *scene) link(d *mesh.Daemon, flags ...string) string {
	s.Helper()
	link, err := d.Link(s.ctx, flags...)
	s.must(err)
	if !strings.HasPrefix(link, "http://10.") {
		s.Fatalf("the link is %s", link)
	}
	return link
}

func (s *scene) secureLink(d *mesh.Daemon) string {
	s.Helper()
	link, err := d.SecureLink(s.ctx)
	s.must(err)
	return link
}

func (s *scene) open(b *mesh.Browser, link, name string) *mesh.Tab {
	s.Helper()
	tab, err := b.Open(s.ctx, link, mesh.TabOptions{Name: name})
	s.must(err)
	return tab
}

// lend opens a tab, and waits until home sees that it lends one core.
func (s *scene) lend(b *mesh.Browser, link string, o mesh.TabOptions) *mesh.Tab {
	s.Helper()
	o.Cores = 1
	tab, err := b.Open(s.ctx, link, o)
	s.must(err)
	s.must(s.home.AwaitLenders(s.ctx, o.Name))
	return tab
}

// shows waits until a tab has something that a CSS selector finds, with some words in it.
func (s *scene) shows(tab *mesh.Tab, selector, words string) {
	s.Helper()
	s.must(tab.AwaitText(s.ctx, selector, words))
}

// peer returns what d says of a peer that it knows.
func (s *scene) peer(d *mesh.Daemon, name string) api.Peer {
	s.Helper()
	peers, err := d.Peers(s.ctx)
	s.must(err)
	i := slices.IndexFunc(peers, func(p api.Peer) bool { return p.Name == name })
	if i < 0 {
		s.Fatalf("%s knows no %s", d.Name, name)
	}
	return peers[i]
}

func (s *scene) onlyInTabs(operators ...string) {
	for _, name := range operators {
		s.topology.Operators[name].Browser = "only"
	}
}

// atWork waits until some tabs are all that runs some operators, and each has
// taken more of their records than it has now.
func (s *scene) atWork(operators []string, tabs ...*mesh.Tab) {
	s.Helper()
	var want []string
	for _, tab := range tabs {
		want = append(want, tab.Name)
	}
	slices.Sort(want)
	type instance struct{ operator, peer string }
	last, grew := map[instance]uint64{}, map[instance]bool{}
	s.awaitStatus(s.home, func(status api.Status) (err error) {
		for _, operator := range operators {
			instances := status.Operators[operator].Instances
			for _, in := range instances {
				at := instance{operator, in.Peer}
				if before, seen := last[at]; seen && in.In > before {
					grew[at] = true
				}
				last[at] = in.In
			}
			idle := func(peer string) bool { return !grew[instance{operator, peer}] }
			if !slices.Equal(hosts(status, operator), want) || slices.ContainsFunc(want, idle) {
				err = fmt.Errorf("%s has the instances %v, and should be at work on %v", operator, instances, want)
			}
		}
		return err
	})
}

// write saves a topology in YAML under the workload's name, and returns its path.
func (s *scene) write(yaml string) string {
	s.Helper()
	path := filepath.Join(s.topology.Dir, "topology.yaml")
	s.must(os.WriteFile(path, []byte("name: "+s.topology.Name+yaml), 0o600))
	return path
}

// viewed returns how many records a view's tab has received.
func (s *scene) viewed(view *mesh.Tab) int {
	s.Helper()
	var text string
	s.must(view.Evaluate(s.ctx, `document.querySelector(".panel")?.dataset.records ?? "0"`, &text))
	n, err := strconv.Atoi(text)
	s.must(err)
	return n
}

// awaitViewed waits until a view's tab has received so many more records.
func (s *scene) awaitViewed(view *mesh.Tab, more int) {
	s.Helper()
	want := s.viewed(view) + more
	s.await(func() error {
		if got := s.viewed(view); got < want {
			return fmt.Errorf("%s has received %d records of %d", view.Name, got, want)
		}
		return nil
	})
}
