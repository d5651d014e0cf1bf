package testnet_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// Of the four hosts of pad, only d1 keeps the ledger. Any three of them are the keepers of some partitions.
const paddedTopology = `
name: %s
controller: manual
operators:
  numbers:
    place: {allow: [d2]}
    params: {count: %d}
    code: |
      export function start(ctx) {
        ctx.state ??= 0;
        setInterval(() => { for (let i = 0; i < 10 && ctx.state < ctx.params.count; i++) ctx.emit({ n: ctx.state++ }); }, 20);
      }
  pad:
    from: numbers
    key: n
    place: {allow: [d1, d4, d5, d6]}
    code: 'export default ({ n }) => ({ n, pad: "x".repeat(16000) })'
  out: {from: pad, sink: {type: http, url: %q}, place: {allow: [d2]}}
`

// A gate is a webhook's server that takes records only while it is open.
type gate struct {
	sync.Mutex
	open bool
	got  map[string]bool
}

var paddedRecord = regexp.MustCompile(`"n":(\d+),"pad":"x`)

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	g.Lock()
	defer g.Unlock()
	if !g.open {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	for _, match := range paddedRecord.FindAllSubmatch(body, -1) {
		g.got[string(match[1])] = true
	}
}

// pass opens the gate until it has had so many records in all, and the topology owes none.
func (g *gate) pass(s *scene, records int) {
	s.Helper()
	g.Lock()
	g.open = true
	g.Unlock()
	s.awaitStatus(s.home, func(status api.Status) error {
		g.Lock()
		defer g.Unlock()
		if pad := status.Operators["pad"]; len(g.got) != records || int(status.Operators["out"].In) != records || pad.Queued > 0 {
			return fmt.Errorf("the server has %d of %d records, and %d wait", len(g.got), records, pad.Queued)
		}
		g.open = false
		return nil
	})
}

func TestOutputsWaitForTheKeepersOfTheirPartitionsUnlessThoseLeaveOrAreGivenUp(t *testing.T) {
	const each = 500
	s, g := newSceneOn(t, mesh.Config{Binary: binary}, 6), &gate{got: map[string]bool{}}
	server := httptest.NewServer(g)
	t.Cleanup(server.Close)
	s.home = s.mesh.Daemons[1]
	group, file := s.mesh.Daemons[3:], filepath.Join(t.TempDir(), "topology.yaml")
	deploy := func(count int) {
		s.must(os.WriteFile(file, fmt.Appendf(nil, paddedTopology, s.topology.Name, count, server.URL), 0o600))
		s.run(s.home, "deploy", file)
	}
	fill := func(count int) {
		s.awaitStatus(s.home, func(status api.Status) error {
			if on := hosts(status, "pad"); len(on) != 4 {
				return fmt.Errorf("pad runs on %v", on)
			}
			return nil
		})
		deploy(count)
		s.awaitStatus(s.home, func(status api.Status) error {
			if in := status.Operators["pad"].In; int(in) != count {
				return fmt.Errorf("pad has had %d of %d records", in, count)
			}
			return nil
		})
	}
	strand := func(count int) {
		fill(count)
		for _, d := range group { // or the leader would retrieve from the last what the first had
			s.must(d.Freeze())
		}
		for _, d := range group {
			d.Kill()
		}
		s.awaitState(s.home, api.Pending, "can be had only from")
	}
	deploy(0)
	s.awaitKeepers(3, s.mesh.Daemons[:3]...)
	s.steer("scale", "pad", "4")

	strand(each)
	s.must(mesh.Restart(s.ctx, group[0]))
	g.pass(s, each)
	s.restart(group[1:]...)

	strand(2 * each)
	var status api.Status
	s.must(json.Unmarshal([]byte(s.run(s.home, "recover", "--json", s.topology.Name)), &status))
	told := regexp.MustCompile(`given up at most (\d+) record`).FindStringSubmatch(fmt.Sprint(status.Warnings))
	if told == nil {
		t.Fatalf("recover does not say what is lost: %q", status.Warnings)
	}
	lost, _ := strconv.Atoi(told[1])
	if lost == 0 || lost >= each/2 {
		t.Errorf("it gives up %d of %d records, where one host of four had lost its keepers", lost, each)
	}
	s.run(s.home, "stop", "--now", s.topology.Name) // so that the sink forgets those that it has had
	s.run(s.home, "start", s.topology.Name)
	g.pass(s, 2*each-lost)
	s.restart(group...)

	fill(3 * each)
	var leaving errgroup.Group
	for _, d := range group {
		leaving.Go(func() error {
			_, err := d.Run(s.ctx, "leave")
			return errors.Join(err, d.Wait(s.ctx))
		})
	}
	s.must(leaving.Wait())
	g.pass(s, 3*each-lost)
}
