package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const (
	chainScripts   = 98 // with a source and a sink, as many operators as a topology may have
	trickleSeconds = 30
)

// A peak is the most that a process and its workers have had together.
type peak struct {
	proportional, anonymous float64 // megabytes
	workers                 int
}

// peakDuring reads the memory of p and its workers so often, while f runs.
func peakDuring(p proc, every time.Duration, f func() error) (most peak, err error) {
	done := make(chan error)
	go func() { done <- f() }()
	for {
		select {
		case err := <-done:
			return most, err
		case <-time.After(every):
		}
		family := append(p.children(), p)
		most.proportional = max(most.proportional, sum(each(family, proc.proportional)))
		most.anonymous = max(most.anonymous, sum(each(family, proc.anonymous)))
		most.workers = max(most.workers, len(family)-1)
	}
}

func (most peak) printRow(what string) {
	row(what, fixed(most.proportional, 0), fixed(most.anonymous, 0), fmt.Sprint(most.workers))
}

// wantPeak begins a table with a peak, and holds that against a target in proportional megabytes.
func (s *session) wantPeak(what string, most peak, target float64) {
	header("", "Proportional MB", "Anonymous MB", "Workers")
	most.printRow(what)
	s.wantAtMost(what+": proportional memory", most.proportional, target, " MB")
}

// trickle calls send so many times a second, for trickleSeconds.
func trickle(ctx context.Context, perSecond int, send func(n int) error) error {
	began := time.Now()
	for n := range perSecond * trickleSeconds {
		due := began.Add(time.Duration(n) * time.Second / time.Duration(perSecond))
		if err := errors.Join(rest(ctx, time.Until(due)), send(n)); err != nil {
			return err
		}
	}
	return nil
}

// queryMemory measures the light query at full speed.
func (s *session) queryMemory(ctx context.Context) error {
	if err := errors.Join(needProc(), s.feed(s.records)); err != nil {
		return err
	}
	out, err := os.Create(s.path("out.jsonl"))
	if err != nil {
		return err
	}
	defer out.Close()
	cmd := asQuery.command(ctx, s, light)
	cmd.Stdout = out
	if err := cmd.Start(); err != nil {
		return err
	}
	most, err := peakDuring(proc(cmd.Process.Pid), 20*time.Millisecond, cmd.Wait)
	if err != nil {
		return err
	}
	s.wantPeak("The light query", most, 70)
	return s.checkLength(light, s.records)
}

const mqttJob = `
operators:
  in: {source: {type: mqtt, url: "%s", topic: bench}}
  counts: {from: in, script: count.js, key: key}
  out: {from: counts, sink: {type: file, path: trickle.jsonl}}
`

// mqttMemory measures a daemon that passes ten messages a second through a keyed script.
func (s *session) mqttMemory(ctx context.Context) error {
	broker, err := testserver.Mosquitto(ctx, s.dir)
	if err != nil {
		return err
	}
	defer broker.Kill()
	send := func(retain bool, n int) error {
		return publish(ctx, broker, retain, []connector.Item{{Record: record.Record{Data: fmt.Appendf(nil, `{"key":"s%d"}`, n%20)}}})
	}
	return s.onMesh(ctx, 1, func(ctx context.Context, m *mesh.Mesh) error {
		arrived := func(n int) error {
			return mesh.Await(ctx, func() error { return hasLines([]string{s.path("trickle.jsonl")}, n) })
		}
		most, err := peakDuring(procsOf(m)[0], 200*time.Millisecond, func() error {
			yaml := fmt.Sprintf(mqttJob, broker.URL(testserver.Password))
			// A retained message comes whenever the subscription is made, and so shows that it is.
			if err := errors.Join(send(true, 0), s.deploy(ctx, m.Daemons[0], "trickle", yaml), arrived(1)); err != nil {
				return err
			}
			return errors.Join(trickle(ctx, 10, func(n int) error { return send(false, n) }), arrived(1+10*trickleSeconds))
		})
		s.wantPeak("A trickling MQTT job with a script", most, 60)
		return err
	})
}

// chain returns a topology of one-line scripts in a row.
func chain(source, output string) string {
	var yaml strings.Builder
	fmt.Fprintf(&yaml, "operators:\n  in: {source: %s}\n", source)
	last := "in"
	for i := range chainScripts {
		fmt.Fprintf(&yaml, "  s%d: {from: %s, code: 'export default (r) => ({...r, step: %[1]d})'}\n", i, last)
		last = fmt.Sprint("s", i)
	}
	fmt.Fprintf(&yaml, "  out: {from: %s, sink: {type: file, path: %s}}\n", last, output)
	return yaml.String()
}

// scriptsMemory measures a daemon with a long chain of scripts, as records trickle and as they flood.
func (s *session) scriptsMemory(ctx context.Context) error {
	records := s.records / 50
	if err := s.feed(records); err != nil {
		return err
	}
	return errors.Join(s.onMesh(ctx, 1, func(ctx context.Context, m *mesh.Mesh) error {
		most, err := peakDuring(procsOf(m)[0], 200*time.Millisecond, func() error {
			url, err := s.serve(ctx, m.Daemons[0], "drip", chain(`{type: http, listen: "127.0.0.1:0"}`, "drip.jsonl"))
			if err == nil {
				err = trickle(ctx, 10, func(int) error { return post(ctx, url, `{"key":"a"}`) })
			}
			return errors.Join(err, mesh.Await(ctx, func() error { return hasLines([]string{s.path("drip.jsonl")}, 10*trickleSeconds) }))
		})
		s.wantPeak(fmt.Sprint(chainScripts, " scripts, at ten records a second"), most, 150)
		return err
	}), s.onMesh(ctx, 1, func(ctx context.Context, m *mesh.Mesh) error {
		most, err := peakDuring(procsOf(m)[0], 200*time.Millisecond, func() error {
			return s.deploy(ctx, m.Daemons[0], "flood", chain("{type: file, path: flights.jsonl}", "flood.jsonl"), "--wait")
		})
		most.printRow(fmt.Sprint(chainScripts, " scripts, at full speed"))
		return errors.Join(err, hasLines([]string{s.path("flood.jsonl")}, records))
	}))
}

// topologiesMemory measures a daemon with many small topologies, each of which gets a record a second.
func (s *session) topologiesMemory(ctx context.Context) error {
	return s.onMesh(ctx, 1, func(ctx context.Context, m *mesh.Mesh) error {
		most, err := peakDuring(procsOf(m)[0], 200*time.Millisecond, func() error {
			urls, outputs := make([]string, manyTopologies), make([]string, manyTopologies)
			var deploys, posts errgroup.Group
			deploys.SetLimit(4)
			for i := range urls {
				name := fmt.Sprint("trickle-", i)
				outputs[i] = s.path(name + ".jsonl")
				deploys.Go(func() (err error) {
					urls[i], err = s.serve(ctx, m.Daemons[0], name, fmt.Sprintf(smallTopology, name))
					return err
				})
			}
			if err := deploys.Wait(); err != nil {
				return err
			}
			err := trickle(ctx, len(urls), func(n int) error {
				posts.Go(func() error { return post(ctx, urls[n%len(urls)], `{"key":"a"}`) })
				return nil
			})
			if err := errors.Join(err, posts.Wait()); err != nil {
				return err
			}
			return mesh.Await(ctx, func() error { return hasLines(outputs, len(urls)*trickleSeconds) })
		})
		s.wantPeak(fmt.Sprint(manyTopologies, " trickling topologies"), most, 300)
		return err
	})
}
