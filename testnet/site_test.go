package testnet_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

var siteOutage = flag.Duration("site-outage", 0, "how long a site is cut off, at least; raise -patience and -timeout with it")

const sitesTopology = `
name: sites
operators:
  log:
    source: {type: file, path: %q, follow: true, time: {field: at, lateness: 0s}}
    place: {each: [d3, d4]}
  named: {from: log, code: "export default (r, ctx) => ({ host: ctx.meta.host, n: r.n })"}
  minutes: {query: "SELECT MIN(n) AS first, COUNT(*) AS lines FROM log WINDOW TUMBLING 1m"}
  lines: {from: named, sink: {type: file, path: lines.jsonl}}
  counts: {from: minutes, sink: {type: file, path: counts.jsonl}}
`

// Two sites each follow a log. Here that is one file, with a line for each ten seconds of event time.
func TestASiteThatIsCutOffCatchesUpExactly(t *testing.T) {
	needRoot(t)
	dir := t.TempDir()
	s := newSceneOn(t, mesh.Config{Binary: binary, Isolated: true, Flags: []string{"--files", dir}}, 4)
	s.topology.Name = "sites"
	office, site := s.mesh.Daemons[0], s.mesh.Daemons[3]
	log, err := os.Create(filepath.Join(dir, "log.jsonl"))
	s.must(err)
	defer log.Close()

	var near, far, counts []string // what the sinks should get
	logMinute := func() {
		for range 6 {
			n := len(near)
			_, err := fmt.Fprintf(log, `{"n":%d,"at":%q}`+"\n", n, time.Unix(1.7e9+40+int64(n)*10, 0).UTC().Format(time.RFC3339))
			s.must(err)
			near, far = append(near, fmt.Sprintf(`{"host":"d3","n":%d}`, n)), append(far, fmt.Sprintf(`{"host":"d4","n":%d}`, n))
			if n%6 == 0 && n > 0 { // it closes the minute before
				counts = append(counts, fmt.Sprintf(`{"first":%d,"lines":12}`, n-6))
			}
		}
	}
	holds := func(sink string, want ...[]string) {
		s.Helper()
		s.await(func() error {
			text, _ := os.ReadFile(filepath.Join(dir, sink)) // it may not exist yet
			got, want := slices.Sorted(strings.FieldsSeq(string(text))), slices.Sorted(slices.Values(slices.Concat(want...)))
			if !slices.Equal(got, want) {
				return fmt.Errorf("%s has %d records and not %d, and ends with %s", sink, len(got), len(want), text[max(len(text)-200, 0):])
			}
			return nil
		})
	}

	path := filepath.Join(dir, "sites.yaml")
	s.must(os.WriteFile(path, fmt.Appendf(nil, sitesTopology, log.Name()), 0o600))
	s.run(office, "deploy", path)
	s.awaitKeepers(3, s.mesh.Daemons[:3]...)
	logMinute()
	logMinute()
	holds("lines.jsonl", near, far)
	holds("counts.jsonl", counts)

	s.partition(site)
	farBefore, countsBefore := slices.Clone(far), slices.Clone(counts)
	s.awaitState(site, api.Pending, "paused")
	s.awaitStatus(office, func(status api.Status) error {
		if status.State != api.Running || !slices.Contains(status.Warnings, "log does not run on all its peers: d4 has its file, and is away") ||
			!strings.Contains(strings.Join(status.Warnings, "\n"), "windows wait for each peer of log") {
			return fmt.Errorf("it is %s, with the warnings %q", status.State, status.Warnings)
		}
		return nil
	})
	for end := time.Now().Add(*siteOutage); ; time.Sleep(min(time.Until(end), 10*time.Second)) {
		logMinute()
		logMinute()
		holds("lines.jsonl", near, farBefore)
		holds("counts.jsonl", countsBefore) // a window waits for the site
		if time.Now().After(end) {
			break
		}
	}

	s.heal()
	holds("lines.jsonl", near, far)
	holds("counts.jsonl", counts)
}
