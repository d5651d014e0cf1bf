package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const (
	joinEvery   = 300 * time.Millisecond
	agreeWithin = 5 * time.Minute

	// A starved mesh shares each core with busy loops, from its first start until some time after its last.
	starvedSize, loopsPerCore = 60, 8
	starvedFor                = 30 * time.Second

	// Before idling is measured, clusters settle, their links are probed, and the links of the start are let go.
	crowdSettles = 40 * time.Second
	crowdIdles   = 30 * time.Second

	deathWatch  = 10 * time.Second
	lossPercent = 2
)

// A crowd is what was measured of a mesh of one size. The lists have a figure for each daemon.
type crowd struct {
	size               int
	joining            float64 // seconds from the first start until all have joined
	hierarchy          float64 // seconds from then, or from the end of starving, until there is one of all
	links, kilobytes   []float64
	load, proportional []float64 // percent of a core, and megabytes
	silence, kill      float64   // seconds until all know of such a death
	falseDeaths        int
}

// members measures meshes of several sizes, each daemon in a network namespace: what an idle daemon
// costs, and how soon a death is known.
func (s *session) members(ctx context.Context) error {
	var crowds []crowd
	for _, size := range slices.Sorted(slices.Values(s.daemons)) {
		c := crowd{size: size}
		if err := s.onCrowd(ctx, &c, c.start, func(m *mesh.Mesh) error { return c.measure(ctx, m) }); err != nil {
			return fmt.Errorf("%d daemons: %w", size, err)
		}
		crowds = append(crowds, c)
	}
	printCrowds(crowds)
	least, most := crowds[0], crowds[len(crowds)-1]
	of := fmt.Sprintf(" of %d idle daemons", most.size)
	s.wantAtMost("Links of the median"+of, median(most.links), 24, "")
	s.wantAtMost("Links of any"+of, slices.Max(most.links), 48, "")
	s.wantAtMost("Sent by the median"+of, median(most.kilobytes), 2, " kB/s")
	s.wantAtMost("Share of a core for the median"+of, median(most.load), 0.5, "%")
	if than := fmt.Sprintf(", against %d daemons", least.size); len(crowds) > 1 {
		s.wantAtMost("Bytes sent"+than, median(most.kilobytes)/median(least.kilobytes), 1.5, "×")
		s.wantAtMost("Share of a core"+than, median(most.load)/median(least.load), 1.5, "×")
	}
	s.wantAtMost("Until a death is known everywhere", max(most.silence, most.kill), 5, " s")
	return nil
}

// membersUnderLoss counts the deaths that the largest mesh reports while packets are lost, and nobody dies.
func (s *session) membersUnderLoss(ctx context.Context) error {
	c := crowd{size: slices.Max(s.daemons)}
	return s.onCrowd(ctx, &c, c.start, func(m *mesh.Mesh) error {
		began := time.Now()
		for _, d := range m.Daemons {
			if err := d.Lose(lossPercent); err != nil {
				return err
			}
		}
		if err := rest(ctx, s.loseFor); err != nil {
			return err
		}
		for _, d := range m.Daemons {
			deaths, err := deathsSeenBy(ctx, d, began)
			if c.falseDeaths += len(deaths); err != nil {
				return err
			}
		}
		s.wantAtMost(fmt.Sprintf("False deaths among %d daemons, in %s of %d%% loss", c.size, s.loseFor, lossPercent), float64(c.falseDeaths), 0, "")
		return nil
	})
}

// membersStarved starts a mesh that is short of CPU, and measures it once it has settled by itself.
func (s *session) membersStarved(ctx context.Context) error {
	c := crowd{size: starvedSize}
	if err := s.onCrowd(ctx, &c, c.startStarved, func(m *mesh.Mesh) error { return c.measure(ctx, m) }); err != nil {
		return err
	}
	printCrowds([]crowd{c})
	s.wantAtMost("Share of a core for the median daemon, after starving", median(c.load), 0.5, "%")
	s.wantAtMost("False deaths, after starving", float64(c.falseDeaths), 0, "")
	return nil
}

// start adds all daemons but the founder, each when the last has joined.
func (c *crowd) start(ctx context.Context, m *mesh.Mesh) error {
	began := time.Now()
	for range c.size - 1 {
		next := time.Now().Add(joinEvery)
		if _, err := m.Add(ctx); err != nil {
			return err
		}
		time.Sleep(time.Until(next))
	}
	c.joining = time.Since(began).Seconds()
	return nil
}

// startStarved is start beside busy loops, and with no daemon waiting for another.
func (c *crowd) startStarved(ctx context.Context, m *mesh.Mesh) error {
	var loops sync.WaitGroup
	defer loops.Wait()
	starving, feed := context.WithCancel(ctx)
	defer feed()
	threads := loopsPerCore * runtime.NumCPU()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads + runtime.NumCPU()))
	for range threads {
		loops.Go(func() {
			for starving.Err() == nil {
				continue
			}
		})
	}
	began := time.Now()
	if err := m.AddCrowd(ctx, c.size-1, joinEvery); err != nil {
		return err
	}
	c.joining = time.Since(began).Seconds()
	return rest(ctx, starvedFor)
}

// onCrowd calls f with a mesh that has settled, and notes in c how soon it agreed.
func (s *session) onCrowd(ctx context.Context, c *crowd, start func(context.Context, *mesh.Mesh) error, f func(*mesh.Mesh) error) (err error) {
	if err := errors.Join(needProc(), mesh.CanIsolate()); err != nil {
		return err
	}
	agreeing, cancel := context.WithTimeoutCause(ctx, agreeWithin, fmt.Errorf("they have not agreed in %s", agreeWithin))
	defer cancel()
	m, err := mesh.Start(agreeing, mesh.Config{Binary: s.binary, Isolated: true, Crowded: true}, 1)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, m.Crashes(), m.Close()) }()
	if err := start(agreeing, m); err != nil {
		return err
	}
	began := time.Now()
	progress("%d daemons have started", c.size)
	if _, err := m.AwaitClusters(agreeing, m.Daemons[0], m.Daemons[c.size-1]); err != nil {
		return err
	}
	c.hierarchy = time.Since(began).Seconds()
	if err := rest(ctx, crowdSettles); err != nil {
		return err
	}
	return f(m)
}

// watchIdle asks the daemons nothing, since `peers` dials the coordinators.
func (c *crowd) watchIdle(ctx context.Context, m *mesh.Mesh) error {
	procs, began := procsOf(m), time.Now()
	before := each(procs, proc.sent)
	cpu := each(procs, proc.cpu)
	if err := rest(ctx, crowdIdles); err != nil {
		return err
	}
	for i, seconds := range each(procs, proc.cpu) {
		c.load = append(c.load, 100*(seconds-cpu[i])/time.Since(began).Seconds())
	}
	for i, sent := range each(procs, proc.sent) {
		c.kilobytes = append(c.kilobytes, (sent-before[i])/1000/time.Since(began).Seconds())
	}
	c.links, c.proportional = each(procs, proc.connections), each(procs, proc.proportional)
	return nil
}

// measure watches the daemons idle, and then two of them die.
func (c *crowd) measure(ctx context.Context, m *mesh.Mesh) error {
	began := time.Now()
	if err := c.watchIdle(ctx, m); err != nil {
		return err
	}
	// The founder is the likeliest to coordinate.
	silent, killed, died := m.Daemons[0], m.Daemons[1], time.Now()
	killed.Kill()
	if err := errors.Join(silent.Freeze(), rest(ctx, deathWatch)); err != nil {
		return err
	}
	for _, d := range m.Daemons[2:] {
		deaths, err := deathsSeenBy(ctx, d, began)
		if err != nil {
			return err
		}
		for victim, took := range map[*mesh.Daemon]*float64{silent: &c.silence, killed: &c.kill} {
			i := slices.IndexFunc(deaths, func(e api.Event) bool {
				return e.Peer == victim.Name && !e.Time.Before(died.Truncate(time.Millisecond))
			})
			if i < 0 {
				return fmt.Errorf("%s has not heard of the death of %s in %s", d.Name, victim.Name, deathWatch)
			}
			*took = max(*took, deaths[i].Time.Sub(died).Seconds())
		}
		c.falseDeaths += len(deaths) - 2
	}
	return nil
}

// deathsSeenBy returns each time that a daemon has shown another as away, since some time.
func deathsSeenBy(ctx context.Context, d *mesh.Daemon, since time.Time) (deaths []api.Event, err error) {
	out, err := d.Run(ctx, "events", "--json", "--follow=false")
	for line := range strings.Lines(out) {
		var e api.Event
		if err = errors.Join(err, json.Unmarshal([]byte(line), &e)); e.Kind == "away" && e.Time.After(since) {
			deaths = append(deaths, e)
		}
	}
	return deaths, err
}

// sent returns the bytes that have left the eth0 of its namespace, all headers included.
func (p proc) sent() (bytes float64) {
	_, line, _ := strings.Cut(p.text("net/dev"), "eth0:")
	if fields := strings.Fields(line); len(fields) > 8 {
		_, _ = fmt.Sscan(fields[8], &bytes)
	}
	return bytes
}

// connections counts the TCP connections that are established in its namespace.
func (p proc) connections() (n float64) {
	for line := range strings.Lines(p.text("net/tcp")) {
		if fields := strings.Fields(line); len(fields) > 3 && fields[3] == "01" {
			n++
		}
	}
	return n
}

func printCrowds(crowds []crowd) {
	line := func(title string, figure func(crowd) string) []string {
		cells := []string{title}
		for _, c := range crowds {
			cells = append(cells, figure(c))
		}
		return cells
	}
	spread := func(title string, decimals int, figures func(crowd) []float64) {
		row(line(title+": median, most", func(c crowd) string {
			return fixed(median(figures(c)), decimals) + ", " + fixed(slices.Max(figures(c)), decimals)
		})...)
	}
	header(line("Daemons", func(c crowd) string { return fmt.Sprint(c.size) })...)
	row(line("Seconds until all have joined", func(c crowd) string { return fixed(c.joining, 1) })...)
	row(line("Seconds more until there is one hierarchy of all", func(c crowd) string { return fixed(c.hierarchy, 1) })...)
	spread("Links", 0, func(c crowd) []float64 { return c.links })
	spread("Kilobytes sent a second", 2, func(c crowd) []float64 { return c.kilobytes })
	spread("Percent of a core", 2, func(c crowd) []float64 { return c.load })
	spread("Proportional MB", 0, func(c crowd) []float64 { return c.proportional })
	row(line("Seconds until all know of a kill", func(c crowd) string { return fixed(c.kill, 1) })...)
	row(line("Seconds until all know of a silent death", func(c crowd) string { return fixed(c.silence, 1) })...)
	row(line("False deaths meanwhile", func(c crowd) string { return fmt.Sprint(c.falseDeaths) })...)
}
