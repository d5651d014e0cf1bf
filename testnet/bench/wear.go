package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/paho"
	"golang.org/x/sync/errgroup"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const (
	wearSettle     = 10 * time.Second
	distinctValues = 100_000
	sensors        = 100
)

const windowJob = `
operators:
  in: {source: {type: mqtt, url: "%s", topic: bench}}
  counts: {from: in, script: count.js, key: key}
  means: {query: "SELECT key, COUNT(*) AS n, AVG(value) AS mean FROM counts GROUP BY key WINDOW TUMBLING 10s"}
  out: {from: means, sink: {type: file, path: %s.jsonl}}
`

const distinctJob = `
operators:
  in: {source: {type: mqtt, url: "%s", topic: bench}}
  means: {query: "SELECT COUNT(DISTINCT n) AS n FROM in"}
  out: {from: means, sink: {type: file, path: %s.jsonl}}
`

// A wearCase is a load, and the gigabytes a day that a daemon may write under it.
type wearCase struct {
	title      string
	job        string
	perSecond  int
	ssd, flash float64
}

var wearCases = []wearCase{
	{"No input", windowJob, 0, 0, 0},
	{"1 record a second", windowJob, 1, 1.2, 1},
	{"10 a second", windowJob, 10, 10, 2},
	{"1,000 a second", windowJob, 1000, 40, 15},
	{"`COUNT(DISTINCT)` of 100,000 values, at 1 a second", distinctJob, 1, 1.5, 1.5},
}

var wearSetups = []struct {
	daemons int
	disk    string
}{{1, "ssd"}, {3, "ssd"}, {1, "flash"}, {3, "flash"}}

// busyRate is the rate from which a case takes much of a core. Its store's upkeep comes round in seconds.
const busyRate = 1000

// wear measures what daemons write. The kernel counts that for each process, so the cases run at
// once. Busy ones take turns, since a daemon that is short of CPU commits less often.
func (s *session) wear(ctx context.Context) error {
	figures := make([][4]float64, len(wearCases))
	group, ctx := errgroup.WithContext(ctx)
	var busy sync.Mutex
	for i, c := range wearCases {
		for j, setup := range wearSetups {
			group.Go(func() error {
				if err := rest(ctx, time.Duration(4*i+j)*time.Second); err != nil { // they start one by one
					return err
				}
				if c.perSecond >= busyRate {
					busy.Lock()
					defer busy.Unlock()
				}
				return s.onMeshWith(ctx, setup.daemons, []string{"--disk", setup.disk}, func(ctx context.Context, m *mesh.Mesh) (err error) {
					figures[i][j], err = s.wearOf(ctx, m, c, fmt.Sprintf("wear%d%d", i, j))
					return err
				})
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	header("GB a day, of the daemon that writes most", "One daemon", "Three", "One, flash", "Three, flash")
	for i, c := range wearCases {
		f := figures[i]
		row(c.title, fixed(f[0], 2), fixed(f[1], 2), fixed(f[2], 2), fixed(f[3], 2))
		s.wantAtMost(c.title+": writes a day", max(f[0], f[1]), c.ssd, " GB")
		s.wantAtMost(c.title+": writes a day on flash", max(f[2], f[3]), c.flash, " GB")
	}
	return nil
}

func (s *session) wearOf(ctx context.Context, m *mesh.Mesh, c wearCase, name string) (gigabytes float64, err error) {
	broker, err := testserver.Mosquitto(ctx, s.dir)
	if err != nil {
		return 0, err
	}
	defer broker.Kill()
	client, err := connect(ctx, broker)
	if err != nil {
		return 0, err
	}
	defer client.Disconnect(&paho.Disconnect{}) //nolint:errcheck // The broker is killed next.
	home, sent := m.Daemons[0], 0
	reading := func() []byte {
		sent++
		return fmt.Appendf(nil, `{"key":"s%03d","n":%d,"value":%d.%d,"unit":"celsius"}`, sent%sensors, sent, sent%41*(sent%41)%41, sent%7)
	}
	send := func() error {
		_, err := client.Publish(ctx, &paho.Publish{Topic: "bench", QoS: 1, Payload: reading()})
		return err
	}
	taken := func() error {
		_, err := home.AwaitStatus(ctx, name, func(status api.Status) error {
			if got := status.Operators["means"].In; got != uint64(sent) || !strings.HasPrefix(status.Operators["in"].Detail, "subscribed") {
				return fmt.Errorf("%s has %d of %d records, and its source says %q", name, got, sent, status.Operators["in"].Detail)
			}
			return nil
		})
		return err
	}
	sendFor := func(d time.Duration) error {
		began := time.Now()
		for n := range c.perSecond * int(d.Seconds()) {
			if err := errors.Join(rest(ctx, time.Until(began.Add(time.Duration(n)*time.Second/time.Duration(c.perSecond)))), send()); err != nil {
				return err
			}
		}
		return rest(ctx, time.Until(began.Add(d)))
	}

	err = errors.Join(s.deploy(ctx, home, name, fmt.Sprintf(c.job, broker.URL(testserver.Password), name)), taken())
	if err == nil && c.job == distinctJob {
		items := make([]connector.Item, distinctValues)
		for i := range items {
			items[i].Data = reading()
		}
		err = publish(ctx, broker, false, items)
	}
	if err := errors.Join(err, taken(), sendFor(wearSettle)); err != nil {
		return 0, err
	}
	length := s.wearFor
	if c.perSecond >= busyRate {
		length /= 5
	}
	gigabytes, err = writtenDuring(procsOf(m), func() error { return sendFor(length) })
	return gigabytes, errors.Join(err, taken())
}

func connect(ctx context.Context, broker *testserver.Server) (*paho.Client, error) {
	conn, err := net.Dial("tcp", broker.Addr)
	if err != nil {
		return nil, err
	}
	client := paho.NewClient(paho.ClientConfig{Conn: conn})
	_, err = client.Connect(ctx, &paho.Connect{
		CleanStart: true, Username: testserver.User, UsernameFlag: true, Password: []byte(testserver.Password), PasswordFlag: true,
	})
	return client, err
}

// writtenDuring returns the gigabytes a day of whichever process writes most while f runs.
func writtenDuring(procs []proc, f func() error) (float64, error) {
	before, began := each(procs, proc.written), time.Now()
	err := f()
	written := each(procs, proc.written)
	for i := range written {
		written[i] -= before[i]
	}
	return slices.Max(written) / 1e9 * float64(24*time.Hour) / float64(time.Since(began)), err
}

const idleWindows = `
operators:
  in: {source: {type: http, listen: "127.0.0.1:0"}}
  means: {query: "SELECT key, COUNT(*) AS n FROM in GROUP BY key WINDOW TUMBLING 10s"}
  out: {from: means, sink: {type: file, path: %s.jsonl}}
`

// idleWear measures a daemon with many topologies that have each closed a window, and get no more records.
func (s *session) idleWear(ctx context.Context) error {
	return s.onMesh(ctx, 1, func(ctx context.Context, m *mesh.Mesh) error {
		var group errgroup.Group
		group.SetLimit(4)
		outputs := make([]string, manyTopologies)
		for i := range outputs {
			name := fmt.Sprint("idle-", i)
			outputs[i] = s.path(name + ".jsonl")
			group.Go(func() error {
				url, err := s.serve(ctx, m.Daemons[0], name, fmt.Sprintf(idleWindows, name))
				return errors.Join(err, post(ctx, url, `{"key":"a"}`))
			})
		}
		if err := errors.Join(group.Wait(), mesh.Await(ctx, func() error { return hasLines(outputs, len(outputs)) }), rest(ctx, 2*settleFor)); err != nil {
			return err
		}
		var use idleUse
		gigabytes, err := writtenDuring(procsOf(m), func() (err error) {
			use, err = watch(ctx, procsOf(m), idleSeconds)
			return err
		})
		header("", "GB a day", "CPU, percent of a core")
		row("200 idle window topologies", fixed(gigabytes, 2), fixed(use.load[0], 2))
		s.wantAtMost("200 idle window topologies: writes a day", gigabytes, 0, " GB")
		s.wantAtMost("200 idle window topologies: share of a core", use.load[0], 1, "%")
		return err
	})
}

const growingArray = `
operators:
  in: {source: {type: file, path: flights.jsonl}}
  all: {from: in, key: none, code: "export default (r, ctx) => { (ctx.state ??= []).push(r) }"}
`

// arrayWear measures a script that pushes every record onto one key's array.
func (s *session) arrayWear(ctx context.Context) error {
	header("Records on one key", "Seconds", "MB written", "MB of records")
	var cost []float64
	for _, records := range []int{20_000, 40_000, 80_000} {
		if err := s.feed(records); err != nil {
			return err
		}
		input, err := os.Stat(s.path("flights.jsonl"))
		if err != nil {
			return err
		}
		if err := s.onMesh(ctx, 1, func(ctx context.Context, m *mesh.Mesh) error {
			daemon, began := procsOf(m)[0], time.Now()
			err := s.deploy(ctx, m.Daemons[0], "array", growingArray, "--wait")
			cost = append(cost, daemon.written()/float64(input.Size()))
			row(fmt.Sprint(records), fixed(time.Since(began).Seconds(), 1), fixed(daemon.written()/1e6, 1), fixed(float64(input.Size())/1e6, 1))
			return err
		}); err != nil {
			return err
		}
	}
	s.wantAtMost("A growing array: bytes written for each byte of it", slices.Max(cost), 5, "×")
	return nil
}
