package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const (
	hostLink    = 625_000 // bytes a second each way, which eight hosts fill without filling two cores
	hostKeys    = 1000
	hostsWarmUp = 20 * time.Second // the first host's link carries stale batches for up to 16 s after the scaling
	hostsFor    = 20 * time.Second
)

// The files are on a daemon of their own, whose link has no limit.
const hostsTopology = `
controller: manual
operators:
  in: {source: {type: file, path: readings.jsonl}, place: {allow: [%[1]s]}}
  counts:
    from: in
    key: sensor
    partitions: 64
    place: {deny: [%[1]s]}
    code: "export default (r, ctx) => { %[2]s }"
  out: {from: counts, sink: {type: file, path: counts.jsonl}, place: {allow: [%[1]s]}}
`

// A hostsJob is what the keyed script keeps and emits.
type hostsJob struct {
	title, code string
	every       int // of a key's records
}

const (
	countSeen   = "const seen = ctx.state = (ctx.state ?? 0) + 1; "
	keepLatest  = "const seen = (ctx.state?.seen ?? 0) + 1; ctx.state = {seen, log: ((ctx.state?.log ?? '') + JSON.stringify(r)).slice(-3600)}; " // as text, or the cores would be the limit
	oneInTwenty = "if (seen % 20 === 0) return {id: r.id, seen}"
)

var hostsJobs = []hostsJob{
	{"One result for 20 records", countSeen + oneInTwenty, 20},
	{"A small result for each", countSeen + "return {id: r.id, seen}", 1},
	{"Each record, whole", countSeen + "return {...r, seen}", 1},
	{"One result for 20, keeping the 20 in its state", keepLatest + oneInTwenty, 20},
}

// hosts measures how a keyed job's throughput grows with its hosts, when their links are the limit.
func (s *session) hosts(ctx context.Context) error {
	if err := errors.Join(mesh.CanIsolate(), s.writeReadings()); err != nil {
		return err
	}
	header("Records a second", "1 host", "2", "4", "8", "8 over 1")
	falseDeaths := 0
	for _, j := range hostsJobs {
		cells := []string{j.title}
		var rates []float64
		for _, hosts := range []int{1, 2, 4, 8} {
			rate, deaths, err := s.rateOn(ctx, j, hosts)
			if falseDeaths += deaths; err != nil {
				return fmt.Errorf("%s, on %d: %w", j.title, hosts, err)
			}
			progress("%s, on %d: %.0f", j.title, hosts, rate)
			rates, cells = append(rates, rate), append(cells, count(int(rate)))
		}
		row(append(cells, fixed(rates[3]/rates[0], 1))...)
		s.wantAtLeast(j.title+": throughput on 8 hosts over that on 1", rates[3]/rates[0], 6, "×")
	}
	s.wantAtMost("False deaths while the hosts' links are full", float64(falseDeaths), 0, "")
	return nil
}

// writeReadings writes flights that take turns among hostKeys keys, so that no host gets more than its share.
func (s *session) writeReadings() error {
	flights, err := exampleFlights()
	if err != nil {
		return err
	}
	var text []byte
	for id := range s.records {
		text = fmt.Appendf(text, "{\"id\":%d,\"sensor\":%d,%s}\n", id, id%hostKeys, flights[id%len(flights)].members)
	}
	return os.WriteFile(s.path("readings.jsonl"), text, 0o600)
}

// rateOn also returns how often a daemon took another for dead.
func (s *session) rateOn(ctx context.Context, j hostsJob, hosts int) (rate float64, deaths int, err error) {
	ctx, cancel := context.WithTimeout(ctx, meshTime)
	defer cancel()
	perfect := func(_, _ string) mesh.Path { return mesh.Path{} }
	links := map[string]int{}
	for n := range hosts {
		links[fmt.Sprint("d", n+1)] = hostLink
	}
	m, err := mesh.Start(ctx, mesh.Config{Binary: s.binary, Paths: perfect, Links: links, Flags: []string{"--files", s.dir, "--cores", "1"}}, hosts+1)
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, m.Crashes(), m.Close(), os.RemoveAll(s.path("counts.jsonl"))) }()
	started := time.Now()
	leader := m.Daemons[0] // which is a host, as are the other keepers once there are enough
	if err := s.deploy(ctx, leader, "hosts", fmt.Sprintf(hostsTopology, m.Daemons[hosts].Name, j.code)); err != nil {
		return 0, 0, err
	}
	if _, err := leader.Run(ctx, "scale", "hosts/counts", fmt.Sprint(hosts)); err != nil {
		return 0, 0, err
	}
	handled := func(after time.Duration) (records float64, at time.Time, err error) {
		if err := rest(ctx, after); err != nil {
			return 0, at, err
		}
		status, err := leader.AwaitStatus(ctx, "hosts", func(status api.Status) error {
			if on := len(status.Operators["counts"].Instances); on != hosts || status.State != api.Running {
				return fmt.Errorf("it is %s, on %d hosts", status.State, on)
			}
			return nil
		})
		return float64(status.Operators["counts"].In), time.Now(), err
	}
	before, began, err := handled(hostsWarmUp)
	if err != nil {
		return 0, 0, err
	}
	after, ended, err := handled(hostsFor)
	for _, d := range m.Daemons {
		seen, failure := deathsSeenBy(ctx, d, started)
		deaths, err = deaths+len(seen), errors.Join(err, failure)
	}
	return (after - before) / ended.Sub(began).Seconds(), deaths, errors.Join(err, checkCounts(s.path("counts.jsonl"), j.every))
}

// checkCounts checks the lines that are written so far: each key's must follow each other, and count its records.
func checkCounts(path string, every int) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var last [hostKeys]int
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		var r struct{ ID, Seen int }
		if err := json.Unmarshal(line, &r); err != nil || r.Seen != r.ID/hostKeys+1 || r.Seen != last[r.ID%hostKeys]+every {
			return fmt.Errorf("%s has the wrong line %s", path, bytes.TrimSpace(line))
		}
		last[r.ID%hostKeys] = r.Seen
	}
	if last == [hostKeys]int{} {
		return fmt.Errorf("%s is empty", path)
	}
	return nil
}
