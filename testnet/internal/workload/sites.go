package workload

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// SitesName is the name of the topology of a SiteLog.
const SitesName = "sites"

const linesPerMinute = 6 // of event time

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

// A SiteLog is a growing file that the daemons d3 and d4 each follow, as if it were their own site's.
type SiteLog struct {
	Beside  *Topology // whose folder has it, and the sinks
	Minutes int       // that it holds
}

// Save writes the log's first minute and the topology file, and returns the path of that.
func (l *SiteLog) Save() (string, error) {
	path := filepath.Join(l.Beside.Dir, SitesName+".yaml")
	return path, errors.Join(l.AddMinute(), os.WriteFile(path, fmt.Appendf(nil, sitesText, l.Beside.Path("log")), 0o600))
}

// AddMinute appends a minute of event time, which closes the window before it.
func (l *SiteLog) AddMinute() error {
	var text []byte
	for n := l.Minutes * linesPerMinute; n < (l.Minutes+1)*linesPerMinute; n++ {
		at := time.Unix(0, 0).AddDate(50, 0, 0).Add(time.Duration(n) * time.Minute / linesPerMinute)
		text = fmt.Appendf(text, `{"n":%d,"at":%q}`+"\n", n, at.UTC().Format(time.RFC3339))
	}
	l.Minutes++
	file, err := os.OpenFile(l.Beside.Path("log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}

// Delivered returns an error unless the sinks have each site's lines once and in order, and each closed window once.
func (l *SiteLog) Delivered() error { return l.DeliveredWithFar(l.Minutes) }

// DeliveredWithFar is Delivered where only so many minutes have come from d4, for which the windows wait.
func (l *SiteLog) DeliveredWithFar(far int) error {
	lines, err := l.Beside.Lines("lines")
	for site, minutes := range map[string]int{"d3": l.Minutes, "d4": far} {
		var want []string
		for n := range minutes * linesPerMinute {
			want = append(want, fmt.Sprintf(`{"host":%q,"n":%d}`, site, n))
		}
		got := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.Contains(line, site) })
		if differs := CompareLines(want, got); differs != nil {
			return errors.Join(err, fmt.Errorf("the log of %s: %w", site, differs))
		}
	}
	if all := (l.Minutes + far) * linesPerMinute; len(lines) != all {
		return errors.Join(err, fmt.Errorf("the sink has %d lines, of which only %d are the sites'", len(lines), all))
	}
	var want []string
	for minute := range far - 1 {
		want = append(want, fmt.Sprintf(`{"first":%d,"lines":%d}`, minute*linesPerMinute, 2*linesPerMinute))
	}
	got, err := l.Beside.Lines("counts")
	if differs := CompareLines(want, got); differs != nil {
		return errors.Join(err, fmt.Errorf("the windows of the logs: %w", differs))
	}
	return nil
}
