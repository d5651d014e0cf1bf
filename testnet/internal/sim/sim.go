// Package sim runs a mesh in one goroutine and in virtual time, from a seed.
//
// Its daemons are the real keeper, host, supervisor and instance step
// functions, with real Raft. Only what surrounds them is simulated: a network
// that loses, repeats, delays and reorders; disks that forget what was not
// synced; and scripts and files. Each seed makes a topology, a storm of faults
// and some updates, and the output is checked against what a run without faults
// could have given. The same seed always gives the same run.
package sim

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/agenda"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	stormTime = 20 * time.Second
	calmTime  = 3 * time.Minute // in which the topology must finish, once the faults are over
	maxEvents = 1_000_000       // many times what a run takes
)

// The guarantees that a run can be found to break. Its error wraps one of them, unless the
// fault is of another kind.
var (
	errStalled      = errors.New("the topology did not finish")
	errForgotten    = errors.New("a confirmed commit is forgotten")
	errOffsetReused = errors.New("an offset stands for two records")
	errUnfounded    = errors.New("a commit rests on one that was never made")
	errLost         = errors.New("a record is lost")
	errDoubled      = errors.New("a record is doubled")
	errTwoValues    = errors.New("a record has two values")
	errTwoVersions  = errors.New("two versions handled one record")
)

// A Sabotage breaks one rule of the protocol, to show that the checks notice.
type Sabotage string

// The sabotages.
const (
	None             Sabotage = ""
	NoSync           Sabotage = "the ledger's disk does not sync"
	EmitBeforeCommit Sabotage = "an instance takes its commit for confirmed"
	NoFencing        Sabotage = "a zombie's commit is confirmed"
	NoEnd            Sabotage = "the end of a lane does not travel"
	ImpureSource     Sabotage = "a file reads differently the second time"
	NoEpochs         Sabotage = "offsets are used again in one epoch"
	NoCutBack        Sabotage = "a sink keeps what it had not committed"
	NoBarrier        Sabotage = "a random script says that it is deterministic"
	NoUndo           Sabotage = "a commit does not say which tentative batches it rests on"
	NoCuts           Sabotage = "the old version runs past an update's cuts"
)

// Options vary a run.
type Options struct {
	Sabotage Sabotage
	Windows  bool      // run queries with windows and joins, and not a random topology
	Servers  bool      // run network connectors, a buffer and `place.each` instead
	Shared   bool      // put the sinks in another topology
	Views    bool      // give each sink a view
	Wide     bool      // have more daemons, and spread keyed operators over so many that they make parcels
	Trace    io.Writer // gets every fault and message, if set
}

// Stats counts what happened in a run, by kind: faults, and messages.
type Stats map[string]int

type world struct {
	Options
	rand   *rand.Rand
	now    time.Time
	events agenda.Agenda
	stats  Stats

	daemons   []*daemon
	net       network
	job       *job
	user      user
	readers   []*reader
	files     map[string]*file       // by sink
	sent      map[place][]byte       // by sources
	withheld  map[string]withholding // by lane
	err       error
	panicked  int
	favourite bool // the first daemon ranks so high that stages meet there
	detour    bool // one link is best avoided
}

var start = time.Unix(1_000_000_000, 0)

// Run simulates one seed, and returns an error if a guarantee was broken.
func Run(seed uint64, o Options) (Stats, error) {
	w := &world{Options: o, rand: rand.New(rand.NewPCG(seed, 0)), now: start, stats: Stats{}, files: map[string]*file{}, sent: map[place][]byte{}, withheld: map[string]withholding{}}
	switch {
	case o.Windows:
		w.job = newWindowsJob(w.rand)
	case o.Servers:
		w.job = newServersJob(w.rand)
	default:
		w.job = newJob(w.rand, o.Sabotage)
	}
	w.detour, w.favourite = w.chance(0.3), w.chance(0.3)
	daemons := 3 + w.rand.IntN(3)
	if o.Wide {
		daemons += 2
		w.job.widen(w.rand)
	}
	for i := range daemons {
		w.daemons = append(w.daemons, newDaemon(w, fmt.Sprint("d", i)))
	}
	for _, d := range w.daemons {
		d.boot()
	}
	w.user, w.job.views = user{world: w}, o.Views
	if w.job.shared = o.Shared; o.Shared {
		w.share()
	} else {
		w.after(100*time.Millisecond, w.user.attend)
	}
	w.storm()

	for w.err == nil && !w.finished() {
		if w.now.Sub(start) > stormTime+calmTime {
			w.fail("%w; it is listed as %v", errStalled, w.user.listing)
			break
		}
		if w.events.Added() > maxEvents {
			w.fail("the messages never die down")
			break
		}
		w.next()
	}
	if w.err == nil {
		w.err = w.job.check(w.files)
	}
	if w.err != nil {
		w.err = fmt.Errorf("seed %d, %s: %w", seed, w.job, w.err)
	}
	return w.stats, w.err
}

func (w *world) next() {
	var happen func()
	w.now, happen = w.events.Next()
	happen()
}

func (w *world) finished() bool {
	const finished = wire.State_STATE_FINISHED
	return w.user.listing.GetState() == finished && (!w.Shared || w.readers[0].listing.GetState() == finished)
}

func (w *world) fail(format string, args ...any) {
	if w.err == nil {
		w.err = fmt.Errorf("at %v: %w", w.now.Sub(start), fmt.Errorf(format, args...))
	}
}

func (w *world) tracef(format string, args ...any) {
	if w.Trace != nil {
		fmt.Fprintf(w.Trace, "%9.4f %s\n", w.now.Sub(start).Seconds(), fmt.Sprintf(format, args...))
	}
}

// note counts and traces something that was done to the mesh.
func (w *world) note(kind string, details ...any) {
	w.stats[kind]++
	w.tracef("*** %s %v", kind, details)
}

// upTo returns a random duration.
func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.rand.Int64N(int64(d))) }

func (w *world) chance(p float64) bool { return w.rand.Float64() < p }

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func (w *world) after(d time.Duration, happen func()) { w.events.Add(w.now.Add(max(d, 0)), happen) }
