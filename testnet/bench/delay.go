package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wlsp2p/wlsp2p/testnet/experiments/lab"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const (
	delayEvery   = time.Millisecond
	delayWarmUp  = 2_000 // records that are not counted
	delayRecords = 10_000
	delayKeys    = 100
)

// The sink's batch holds only what is waiting, so it delays nothing. The scripts pass on
// each record's time, for which they would get a barrier unless called deterministic.
const delayTopology = `
operators:
  in: {source: {type: http, listen: "127.0.0.1:0"}}
  work: {from: in, %s, deterministic: true, place: {allow: [d2]}}
  out: {from: work, sink: {type: http, url: %q, batch: 1000}, place: {allow: [d3]}}
`

// A file can be read again, so its records need no commit.
const pacedTopology = `
operators:
  in: {source: {type: file, path: paced.jsonl, rate: 1000}}
  work: {from: in, %s, deterministic: true, place: {allow: [d2]}}
  out: {from: work, sink: {type: http, url: %q, batch: 1000}, place: {allow: [d3]}}
`

// delay times each record from just before this process posts it to one daemon,
// until a third has posted it back. So one clock takes both ends.
func (s *session) delay(ctx context.Context) error {
	return s.onMesh(ctx, 3, func(ctx context.Context, m *mesh.Mesh) error {
		syncs, err := timeSyncs(s.path("synced"))
		if err != nil {
			return err
		}
		header("Milliseconds", "Median", "90th percentile", "99th percentile", "Most")
		printDelays("One append and fsync", syncs)

		direct, err := timeTrips(ctx, delayWarmUp, func(sink string) (string, error) { return sink, nil })
		if err != nil {
			return err
		}
		printDelays("One POST, with no daemon", direct.arrived)

		for _, c := range []struct {
			name, operator     string
			fromFile, fromPost float64 // targets
		}{{"stateless", "script: mark.js", 3, 4}, {"keyed", "script: count.js, key: key", 15, 10}} {
			paced, err := s.timePaced(ctx, m.Daemons[0], c.name+"-file", c.operator)
			if err != nil {
				return err
			}
			printDelays("From a file through three daemons, "+c.name, paced)
			s.wantAtMost("Delay through three daemons, "+c.name+", from a file: 99th percentile", lab.Quantile(paced, 0.99), c.fromFile, " ms")

			t, err := timeTrips(ctx, delayRecords, func(sink string) (string, error) {
				return s.serve(ctx, m.Daemons[0], c.name+"-posts", fmt.Sprintf(delayTopology, c.operator, sink))
			})
			if err != nil {
				return err
			}
			printDelays("From a POST through three daemons, "+c.name, t.arrived)
			printDelays("Meanwhile, until the source confirms its commit", t.answered)
			s.wantAtMost("Delay through three daemons, "+c.name+", from a POST: 99th percentile", lab.Quantile(t.arrived, 0.99), c.fromPost, " ms")
			if _, err := m.Daemons[0].Run(ctx, "remove", "--now", "--force", c.name+"-posts"); err != nil {
				return err
			}
		}
		return nil
	})
}

func printDelays(title string, millis []float64) {
	at := func(share float64) string { return fixed(lab.Quantile(millis, share), 2) }
	row(title, at(0.5), at(0.9), at(0.99), at(1))
}

// timePaced returns the milliseconds from each record's leaving its source. That time
// is rounded down to a millisecond, so the figures are up to one too high.
func (s *session) timePaced(ctx context.Context, d *mesh.Daemon, name, operator string) (millis []float64, err error) {
	const n = delayWarmUp + delayRecords
	flights, err := exampleFlights()
	if err != nil {
		return nil, err
	}
	var text []byte
	for id := range n {
		text = fmt.Appendf(text, "{\"id\":%d,\"key\":%d,%s}\n", id, id%delayKeys, flights[id%len(flights)].members)
	}
	if err := os.WriteFile(s.path("paced.jsonl"), text, 0o600); err != nil {
		return nil, err
	}
	sink := newArrivals()
	server := httptest.NewServer(sink)
	defer server.Close()
	if err := s.deploy(ctx, d, name, fmt.Sprintf(pacedTopology, operator, server.URL), "--wait"); err != nil {
		return nil, err
	}
	server.Close()
	for id := delayWarmUp; id < n; id++ {
		millis = append(millis, inMillis(sink.at[id].Sub(sink.stamps[id])))
	}
	return millis, errors.Join(sink.lacks(n), sink.err)
}

// trips holds, for each record, the milliseconds from the start of its POST.
type trips struct{ answered, arrived []float64 }

// timeTrips posts n records after the warm-up, evenly spaced, and never waits for
// an answer before the next. connect is given the URL that they must reach, and
// returns the one to post them to.
func timeTrips(ctx context.Context, n int, connect func(sink string) (source string, err error)) (t trips, err error) {
	n += delayWarmUp
	sink := newArrivals()
	server := httptest.NewServer(sink)
	defer server.Close()
	source, err := connect(server.URL)
	if err != nil {
		return t, err
	}
	flights, err := exampleFlights()
	if err != nil {
		return t, err
	}

	sent, answered := make([]time.Time, n), make([]time.Time, n)
	group, posting := errgroup.WithContext(ctx)
	for id, began := 0, time.Now(); id < n && posting.Err() == nil; id++ {
		body := fmt.Sprintf(`[{"id":%d,"key":%d,%s}]`, id, id%delayKeys, flights[id%len(flights)].members)
		sleepFinely(time.Until(began.Add(time.Duration(id) * delayEvery)))
		sent[id] = time.Now()
		group.Go(func() error {
			defer func() { answered[id] = time.Now() }()
			return post(posting, source, body)
		})
	}
	if err := group.Wait(); err != nil {
		return t, err
	}
	if err := mesh.Await(ctx, func() error { return sink.lacks(n) }); err != nil {
		return t, err
	}
	server.Close()
	for id := delayWarmUp; id < n; id++ {
		t.answered = append(t.answered, inMillis(answered[id].Sub(sent[id])))
		t.arrived = append(t.arrived, inMillis(sink.at[id].Sub(sent[id])))
	}
	return t, sink.err
}

// arrivals notes when records are posted to it.
type arrivals struct {
	mu         sync.Mutex
	at, stamps map[int]time.Time // by id
	err        error
}

func newArrivals() *arrivals { return &arrivals{at: map[int]time.Time{}, stamps: map[int]time.Time{}} }

func (a *arrivals) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	var records []struct {
		ID    int
		Stamp int64
	}
	err := json.NewDecoder(r.Body).Decode(&records)
	now := time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, record := range records {
		if _, again := a.at[record.ID]; again {
			err = fmt.Errorf("record %d came twice", record.ID)
		}
		a.at[record.ID], a.stamps[record.ID] = now, time.UnixMilli(record.Stamp)
	}
	if err != nil {
		a.err = err
	}
}

func (a *arrivals) lacks(n int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.at) < n {
		return fmt.Errorf("%d of %d records have come", len(a.at), n)
	}
	return nil
}

// timeSyncs returns the milliseconds that it takes to add a record to a file and sync it.
func timeSyncs(path string) (millis []float64, err error) {
	f, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	for range 1000 {
		began := time.Now()
		_, err := f.Write(make([]byte, 175))
		if err := errors.Join(err, f.Sync()); err != nil {
			return nil, err
		}
		millis = append(millis, inMillis(time.Since(began)))
	}
	return millis, nil
}
