package testnet_test

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

var siteOutage = flag.Duration("site-outage", 0, "how long a site is cut off, at least; raise -patience and -timeout with it")

func TestASiteThatIsCutOffCatchesUpExactly(t *testing.T) {
	needRoot(t)
	dir := t.TempDir()
	s := newSceneOn(t, mesh.Config{Binary: binary, Isolated: true, Flags: []string{"--files", dir}}, 4)
	s.topology.Name, s.topology.Dir = workload.SitesName, dir
	office, site, log := s.mesh.Daemons[0], s.mesh.Daemons[3], &workload.SiteLog{Beside: s.topology}
	path, err := log.Save()
	s.must(err)
	s.run(office, "deploy", path)
	s.awaitKeepers(3, s.mesh.Daemons[:3]...)
	s.must(log.AddMinute())
	s.await(log.Delivered)

	s.partition(site)
	beforeTheCut := log.Minutes
	s.awaitState(site, api.Pending, "paused")
	s.awaitStatus(office, func(status api.Status) error {
		if status.State != api.Running || !slices.Contains(status.Warnings, "log does not run on all its peers: d4 has its file, and is away") ||
			!strings.Contains(strings.Join(status.Warnings, "\n"), "windows wait for each peer of log") {
			return fmt.Errorf("it is %s, with the warnings %q", status.State, status.Warnings)
		}
		return nil
	})
	for end := time.Now().Add(*siteOutage); ; time.Sleep(min(time.Until(end), 10*time.Second)) {
		s.must(errors.Join(log.AddMinute(), log.AddMinute()))
		s.await(func() error { return log.DeliveredWithFar(beforeTheCut) })
		if time.Now().After(end) {
			break
		}
	}

	s.heal()
	s.await(log.Delivered)
}
