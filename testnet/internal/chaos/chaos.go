// Package chaos runs a topology on real daemons while seeded faults strike it,
// and compares its output with that of a quiet run.
//
// A round passes only if the topology finishes, no daemon crashes, the sinks
// hold each record exactly once and in the promised order, the queries give the
// same answers, each reject is kept and then retried once, all daemons see each other
// in the end, and a fault struck in mid-stream. A seed fixes the network and the faults, but
// not the timing of processes, so a failure may take several tries to repeat.
package chaos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

const (
	numbers        = 3000
	rate           = 1000
	faultsPerRound = 4
	stallTimeout   = 60 * time.Second
	maxTries       = 3
)

var errUntouched = errors.New("no fault struck while records flowed, so the round proves nothing")

// An Arena plays rounds, any number at once.
type Arena struct {
	binary  string
	quiet   workload.Output
	answers workload.Answers
	size    int64 // of the quiet run's keyed sink, by which progress is measured
}

// NewArena makes the quiet run of a wlsp2p executable.
func NewArena(ctx context.Context, binary string) (*Arena, error) {
	if err := mesh.CanIsolate(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "wlsp2p-chaos-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	t, err := newTopology(dir, 0)
	if err != nil {
		return nil, err
	}
	quiet, err := t.RunQuietly(ctx, binary)
	if err != nil {
		return nil, err
	}
	answers, err := t.Answers()
	return &Arena{binary, quiet, answers, t.Size("keyed")}, err
}

// newTopology has scripts and queries side by side, on streams of one length, so
// that a fault strikes both.
func newTopology(dir string, rate int) (*workload.Topology, error) {
	t, err := workload.New(dir, numbers, rate)
	if err != nil {
		return nil, err
	}
	return t, t.AddQueries(numbers, rate)
}

// A Result tells how a round went.
type Result struct {
	Outcomes []Outcome
	Err      error
	Evidence string // after a failure, a folder with the logs and the output
}

type round struct {
	*Arena
	script   Script
	mesh     *mesh.Mesh
	home     *mesh.Daemon
	topology *workload.Topology
	outcomes []Outcome

	// Faults overlap, but take turns with each of these.
	processes []sync.Mutex
	network   sync.Mutex
	editing   sync.Mutex

	// The network's lock guards these.
	addresses int // how many new ones have been given out
	ipv6      bool
	severed   []*mesh.Daemon
}

// Play plays one round. On a busy machine the output may come in one burst, which
// no fault strikes. Such a round is played again.
func (a *Arena) Play(ctx context.Context, s Script) Result {
	for try := 1; ; try++ {
		result := a.playOnce(ctx, s)
		if try == maxTries || !errors.Is(result.Err, errUntouched) {
			return result
		}
		if err := os.RemoveAll(result.Evidence); err != nil {
			return Result{Err: err}
		}
	}
}

func (a *Arena) playOnce(ctx context.Context, s Script) Result {
	dir, err := os.MkdirTemp("", "wlsp2p-chaos-")
	if err != nil {
		return Result{Err: err}
	}
	r := &round{Arena: a, script: s, processes: make([]sync.Mutex, s.Daemons())}
	for _, f := range s.Faults {
		r.outcomes = append(r.outcomes, Outcome{Fault: f})
	}
	if err = r.play(ctx, dir); err == nil || ctx.Err() != nil {
		return Result{Outcomes: r.outcomes, Err: errors.Join(err, os.RemoveAll(dir))}
	}
	return Result{r.outcomes, err, dir}
}

func (r *round) play(ctx context.Context, dir string) (err error) {
	bounded, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if r.topology, err = newTopology(dir, rate); err != nil {
		return err
	}
	go func() { cancel(r.awaitStall(bounded)) }()
	if r.mesh, err = mesh.Start(bounded, mesh.Config{Binary: r.binary, Flags: []string{"--cores", "1", "--files", dir}, Internet: true}, 0); err != nil {
		return err
	}
	if err = r.populate(bounded); err == nil {
		r.home = r.mesh.Daemons[r.script.Home]
		err = r.storm(bounded)
	}
	if err = errors.Join(err, r.mesh.Crashes()); err == nil {
		err = r.judge()
	}
	if err != nil {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, "daemons.log"), []byte(r.mesh.Report(ctx, workload.Name, pickyName, workload.SitesName, wideName)), 0o600))
	}
	return errors.Join(err, r.mesh.Close())
}

// storm runs the topology to its end, through the faults.
func (r *round) storm(ctx context.Context) error {
	path, err := r.topology.Save()
	if err != nil {
		return err
	}
	sites := &workload.SiteLog{Beside: r.topology}
	if r.script.Layout == Sites {
		if err := r.deploySites(ctx, sites); err != nil {
			return err
		}
	}
	if err := r.deployPicky(ctx, false); err != nil {
		return err
	}
	if r.script.wide() {
		if err := r.deployWide(ctx); err != nil {
			return err
		}
	}
	if _, err := r.home.Run(ctx, "deploy", path); err != nil {
		return err
	}
	var starting sync.WaitGroup
	tending, letBe := context.WithCancel(ctx)
	for _, name := range r.stoppable() {
		starting.Go(func() { r.keepStarted(tending, name) })
	}
	defer starting.Wait()
	defer letBe()
	group, stormy := errgroup.WithContext(ctx)
	unfinished, finish := context.WithCancel(stormy)
	group.Go(func() error {
		defer finish()
		return r.home.AwaitFinish(stormy, workload.Name)
	})
	if r.script.Layout == Sites {
		group.Go(func() error { return grow(unfinished, sites) })
	}
	for i := range r.outcomes {
		group.Go(func() error {
			if o := &r.outcomes[i]; r.reach(unfinished, o.At) && sleep(unfinished, o.Delay) {
				return r.strike(stormy, o)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := r.home.AwaitFinish(ctx, workload.Name); err != nil { // again, since a late redeploy starts it over
		return err
	}
	if err := r.mendPicky(ctx); err != nil {
		return err
	}
	if r.script.Layout == Sites {
		if err := mesh.Await(ctx, sites.Delivered); err != nil {
			return err
		}
	}
	if r.script.wide() {
		if err := mesh.Await(ctx, r.wideDelivered); err != nil {
			return err
		}
	}
	return r.mesh.AwaitLinks(ctx)
}

// stoppable names the topologies that a Stop strikes.
func (r *round) stoppable() []string {
	if r.script.wide() {
		return []string{wideName, pickyName, workload.Name}
	}
	return []string{pickyName, workload.Name}
}

// awaitStall returns once the finite sinks have not grown for a long time. A round has no
// other deadline, since one on a busy machine is slow and not wrong.
func (r *round) awaitStall(ctx context.Context) error {
	sinks := slices.AppendSeq([]string{"first", "second", "padded"}, maps.Keys(r.topology.Operators))
	var most int64
	for grew := time.Now(); time.Since(grew) < stallTimeout && sleep(ctx, time.Second); {
		var size int64
		for _, sink := range sinks {
			size += r.topology.Size(sink)
		}
		if size > most {
			most, grew = size, time.Now()
		}
	}
	return fmt.Errorf("no output for %v", stallTimeout)
}

// reach waits until so much of the output has been written.
func (r *round) reach(ctx context.Context, percent int) bool {
	for r.topology.Size("keyed")*100 < r.size*int64(percent) {
		if !sleep(ctx, 10*time.Millisecond) {
			return false
		}
	}
	return true
}

func (r *round) flowing() bool {
	size := r.topology.Size("keyed")
	return 0 < size && size < r.size
}

func (r *round) judge() error {
	got, err := r.topology.Output()
	if err != nil {
		return err
	}
	// Each redeploy may have come after the end, and appended a whole run.
	want, wantAnswers := r.quiet, r.answers
	for _, o := range r.outcomes {
		if o.Kind == Redeploy && len(got.Ordered) >= len(want.Ordered)+len(r.quiet.Ordered) {
			want = workload.Output{Ordered: slices.Concat(want.Ordered, r.quiet.Ordered), Keyed: slices.Concat(want.Keyed, r.quiet.Keyed)}
			wantAnswers = wantAnswers.Plus(r.answers)
		}
	}
	if err := workload.Compare(want, got); err != nil {
		return err
	}
	answers, err := r.topology.Answers()
	if err != nil {
		return err
	}
	if err := workload.CompareAnswers(wantAnswers, answers); err != nil {
		return err
	}
	if !slices.ContainsFunc(r.outcomes, func(o Outcome) bool { return o.Landed }) {
		return errUntouched
	}
	return nil
}
