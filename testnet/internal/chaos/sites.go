package chaos

// Where a round has sites, a third topology follows a log at each, by place.each. Here the logs
// are one file, which grows for as long as faults strike.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

const (
	sitesName = "sites"

	linesPerMinute = 6 // of event time
	logEvery       = 250 * time.Millisecond
)

const sitesText = `
operators:
  log:
    source: {type: file, path: %q, follow: true, time: {field: at, lateness: 0s}}
    place: {each: [d3, d4]}
  named: {from: log, code: "export default (r, ctx) => ({ host: ctx.meta.host, n: r.n })"}
  minutes: {query: "SELECT MIN(n) AS first, COUNT(*) AS lines FROM log WINDOW TUMBLING 1m"}
  lines: {from: named, sink: {type: file, path: lines.jsonl}}
  counts: {from: minutes, sink: {type: file, path: counts.jsonl}}
`

// A siteLog is the file that the sites follow.
type siteLog struct {
	topology *workload.Topology // whose folder has it, and the sinks
	lines    int
}

// deploy returns once both sites are being read.
func (l *siteLog) deploy(ctx context.Context, home *mesh.Daemon) error {
	path := filepath.Join(l.topology.Dir, sitesName+".yaml")
	if err := errors.Join(l.addMinute(), os.WriteFile(path, fmt.Appendf(nil, sitesText, l.topology.Path("log")), 0o600)); err != nil {
		return err
	}
	if _, err := home.Run(ctx, "deploy", path); err != nil {
		return err
	}
	return mesh.Await(ctx, l.delivered)
}

func (l *siteLog) addMinute() error {
	var text []byte
	for range linesPerMinute {
		at := time.Unix(0, 0).AddDate(50, 0, 0).Add(time.Duration(l.lines) * time.Minute / linesPerMinute)
		text = fmt.Appendf(text, `{"n":%d,"at":%q}`+"\n", l.lines, at.UTC().Format(time.RFC3339))
		l.lines++
	}
	file, err := os.OpenFile(l.topology.Path("log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}

// grow adds to the log until ctx ends.
func (l *siteLog) grow(ctx context.Context) (err error) {
	for err == nil && sleep(ctx, logEvery) {
		err = l.addMinute()
	}
	return err
}

// delivered returns an error unless the sinks have each site's lines once and in order, and each closed window once.
func (l *siteLog) delivered() error {
	lines, err := l.topology.Lines("lines")
	for _, site := range []string{"d3", "d4"} {
		var want []string
		for n := range l.lines {
			want = append(want, fmt.Sprintf(`{"host":%q,"n":%d}`, site, n))
		}
		got := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.Contains(line, site) })
		if differs := workload.CompareLines(want, got); differs != nil {
			return errors.Join(err, fmt.Errorf("the log of %s: %w", site, differs))
		}
	}
	var want []string
	for n := 0; n+linesPerMinute < l.lines; n += linesPerMinute {
		want = append(want, fmt.Sprintf(`{"first":%d,"lines":%d}`, n, 2*linesPerMinute))
	}
	got, err := l.topology.Lines("counts")
	if differs := workload.CompareLines(want, got); differs != nil {
		return errors.Join(err, fmt.Errorf("the windows of the logs: %w", differs))
	}
	return nil
}
