//go:build browsers

package testnet_test

import (
	"testing"

	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// `make test-browsers` installs these, and runs this.
func TestOtherBrowsersJoinAndFailOver(t *testing.T) {
	needRoot(t)
	for _, c := range []struct {
		browser    string
		transports [2]string
	}{
		{"firefox", [2]string{"webtransport", "websocket"}},
		{"webkit", [2]string{"websocket", "websocket"}}, // WebKitGTK has no other
	} {
		t.Run(c.browser, func(t *testing.T) {
			s := startScene(admitTabs(t), t, mesh.Config{Binary: binary, Isolated: true}, 3)
			lend := func(name, transport string) (*mesh.Browser, *mesh.Tab) {
				b, err := s.mesh.AddOtherBrowser(c.browser, s.link(s.home), mesh.TabOptions{Name: name, Cores: 1, Transport: transport})
				s.must(err)
				s.must(s.home.AwaitLenders(s.ctx, name))
				if got := s.peer(s.home, name).Transport; got != transport {
					s.Errorf("%s has joined by %s, and not by %s", name, got, transport)
				}
				return b, &mesh.Tab{Name: name}
			}
			doomed, first := lend("first", c.transports[0])
			s.onlyInTabs(scripts...)
			s.topology.Controller = "manual"
			s.deploy()
			s.atWork(scripts, first)

			s.awaitKeepers(3, s.mesh.Daemons...)
			s.supervisor().Kill()
			s.flows()

			_, second := lend("second", c.transports[1])
			doomed.Kill()
			s.atWork(scripts, second)
			s.finishExactly()
		})
	}
}
