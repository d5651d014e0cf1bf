// Package instance is the life of one instance of a stage, as a step function:
// it fetches its code, gets ready, takes over when the plan says so, and then
// turns batches into tasks, commits and more batches.
//
// Whatever carries out its effects needs no knowledge of the protocol. On a
// daemon that is an actor; in the simulator, a queue of events.
package instance

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	tick        = 50 * time.Millisecond
	askAgain    = 400 * time.Millisecond // at least; doubled for each try, up to three times
	reportEvery = 250 * time.Millisecond // at most, for figures alone
)

// Limits bound what an instance holds.
type Limits struct {
	lane.Limits
	// Of a keyed instance in a tab, which holds all its keys: how many, and their bytes. 0 for no limit.
	Keys, State int
	// Patch is the size from which a key's state is committed as its difference from the last; 0 for never.
	Patch int
	// ParcelRate is the bytes of output a second from which commits leave those in parcels; 0 for never.
	ParcelRate float64

	// CommitEvery spaces commits that would follow each other with no pause. Those keep the
	// keepers' disks and processors so busy that each takes longer than this wait.
	CommitEvery time.Duration
}

// DefaultLimits are the ones that the manual states.
var DefaultLimits = Limits{Limits: lane.DefaultLimits, Patch: 1 << 10, ParcelRate: 80e3, CommitEvery: 3 * time.Millisecond}

// Config is what an instance is made from.
type Config struct {
	ID      uint64
	Limits  Limits
	Workers func() int // how many its script has just now

	// Lag returns how far the system's clock is known to be behind. It may be nil.
	Lag func() time.Duration

	// Room is told how many bytes a keyed instance's keys take, and returns how many they may. It may be nil.
	Room func(used int) int

	// Tab makes it behave as its twin in a tab does. It sends no tentative batches or commit probes, and hurries no
	// commit. Under `guarantee: at-least-once` a source keeps its records out of the ledger, so
	// that a sensor's readings can go straight to another tab.
	Tab bool

	// Virtual says that time is a test's, in which records take none to travel, and nothing upstream is ever held up.
	Virtual bool
	// Observe is shown all that the instance emits, or as a sink gets. It may be nil.
	Observe func([]record.Record)
}

// Start says which instance is to begin.
type Start struct {
	Graph    *plan.Graph
	Instance *wire.Instance
}

// A body is the part of an instance that depends on its kind.
type body interface {
	// replan follows a change of the placement.
	replan()
	// step takes a message that the common part does not know.
	step(from wire.Address, msg any)
	// proceed starts whatever can start. It follows every message.
	proceed()
	// describe fills in a report.
	describe(r *wire.Report)
	// wake returns when a wire.Tick is wanted, or zero.
	wake() time.Time
}

// An Instance is not safe for concurrent use.
type Instance struct {
	Config
	place *plan.Placement
	self  *wire.Instance
	stage *plan.Stage
	body  body
	now   time.Time // for lengths of time
	wall  wallClock // for times of day
	out   Effects

	supervisor  string
	term, round uint64
	complete    bool    // the whole topology is
	request     request // a claim or a commit
	loading     request
	roundTrip   time.Duration // of the last request; on a slow link a repeat only adds to the queue
	tickets     uint64

	prepared bool
	waiting  string
	failure  string // it takes no more work, and still delivers what it has done
	inert    bool   // fenced or dismissed

	failedRecord string

	reported   *wire.Report
	reportedAt time.Time
	unreported bool
	meter      meter
	stopwatch  stopwatch
	health     health
	taps       []*tap
	logs       logBudget
}

// A request is a question to the ledger that is not yet answered.
type request struct {
	body       proto.Message
	since, due time.Time
	tries      int
	sent       bool // the body may yet be answered
	probed     bool // since it was last sent
}

// New returns an instance that waits for its first Assigned.
func New(c Config) *Instance {
	if c.Lag == nil {
		c.Lag = func() time.Duration { return 0 }
	}
	if c.Observe == nil {
		c.Observe = func([]record.Record) {}
	}
	return &Instance{Config: c}
}

// Step takes one message.
func (i *Instance) Step(now time.Time, from wire.Address, msg any) Effects {
	if _, first := msg.(Assigned); i.inert || i.place == nil && !first {
		return Effects{}
	}
	if relayed, ok := msg.(*wire.Relayed); ok {
		if from, msg = Arrive(i.place.Head, i.place.Address(i.self), from.Peer, relayed); msg == nil {
			return Effects{}
		}
	}
	i.now, i.out = now, Effects{}
	i.wall.advance(now, i.Lag())
	i.meter.observe(now, msg)
	switch m := msg.(type) {
	case Assigned:
		i.assigned(m)
	case Dismissed:
		i.report(true)
		i.inert = true
	case *wire.Fenced:
		i.inert = i.fromLedger(from)
	case *wire.Page:
		if load, ok := i.loading.body.(*wire.Load); ok && load.Ticket == m.Ticket && i.fromLedger(from) {
			i.answered(&i.loading)
			if load.Part == wire.Load_PART_CODE {
				i.do(Prepare{m.Code})
			} else {
				i.body.step(from, m)
			}
		}
	case Prepared:
		i.prepared, i.waiting = true, ""
	case Waiting:
		i.waiting = m.Reason
	case Failed:
		i.fail(m.Reason)
	case Health:
		i.heed(m)
	case Notice:
		i.notice(m.Text)
	case Lacks:
		i.health.lacks, i.reported = m.Variables, nil
	case *wire.Tap:
		if i.stage.Kind == plan.View {
			i.body.step(from, m)
		} else {
			i.renewTap(from, m)
		}
	case *wire.Timing:
		i.takeTiming(from, m)
	case wire.Tick:
		for _, r := range []*request{&i.request, &i.loading} {
			if r.body != nil && !now.Before(r.due) {
				r.tries++
				i.sendRequest(r)
			}
		}
		i.body.step(from, m)
	default:
		i.body.step(from, m)
	}
	if !i.inert {
		i.body.proceed()
		i.report(false)
	}
	if len(i.place.Head.Plan.GetRelays()) > 0 {
		for n, m := range i.out.Mail {
			i.out.Mail[n] = Detour(i.place.Head, i.place.Address(i.self), m)
		}
	}
	return i.out
}

// Wake returns when a wire.Tick is wanted, or zero. An idle instance wants none.
func (i *Instance) Wake() time.Time {
	if i.inert || i.place == nil {
		return time.Time{}
	}
	at := wire.Earliest(i.body.wake(), wire.Earliest(i.request.due, i.loading.due))
	if i.unreported {
		at = wire.Earliest(at, i.reportedAt.Add(reportEvery))
	}
	return at
}

func (i *Instance) assigned(m Assigned) {
	first, moved, elected := i.place == nil, i.place != m.Placement, m.Term != i.term
	i.place, i.self, i.supervisor, i.term, i.round = m.Placement, m.Instance(i.ID), m.Supervisor, m.Term, m.Round
	i.complete = m.Complete
	i.stage = i.place.Stage(i.self.Stage) // a source outlasts its graph when an operator is published
	i.reported = nil                      // the supervisor asks because it has not heard
	switch {
	case first:
		i.start()
	case elected:
		for _, body := range []proto.Message{i.request.body, i.loading.body} {
			if body != nil {
				i.ask(body)
			}
		}
	}
	if moved {
		i.body.replan()
	}
}

func (i *Instance) start() {
	if i.stage.Connector() == nil { // a lookup has nothing to open
		i.health.state = wire.Health_STATE_OK
	}
	if i.stage.Kind == plan.Stateless {
		i.body = newStateless(i)
	} else {
		i.body = newHolder(i)
	}
	switch {
	case i.place.StandsIn(i.self):
		i.prepared = true
	case i.stage.Script() != nil:
		i.load(wire.Load_PART_CODE, nil, false)
	default:
		i.do(Prepare{})
	}
}

func (i *Instance) load(part wire.Load_Part, cursor []byte, holding bool) {
	i.ask(i.newLoad(&wire.Load{Part: part, Cursor: cursor, Holding: holding}))
}

// newLoad says in a Load who is asking.
func (i *Instance) newLoad(load *wire.Load) *wire.Load {
	i.tickets++
	load.Incarnation, load.Instance, load.Ticket = i.place.Head.Incarnation, i.ID, i.tickets
	return load
}

// ask sends the ledger a request, and repeats it until it is answered.
func (i *Instance) ask(body proto.Message) {
	r := &i.request
	if _, load := body.(*wire.Load); load {
		r = &i.loading
	}
	*r = request{body: body, since: i.now}
	i.sendRequest(r)
}

// sendRequest sends a request, or repeats it. A commit may be large, and is late far more often than lost.
// Copies of it would fill the very link that delays it, so it goes again only if the leader asks.
func (i *Instance) sendRequest(r *request) {
	body := r.body
	c, commits := body.(*wire.Commit)
	if r.probed, r.sent = commits && r.sent && !i.Tab, true; r.probed {
		body = &wire.CommitProbe{Incarnation: c.Incarnation, Instance: c.Instance, Number: c.Number}
	}
	r.due = i.now.Add(max(askAgain<<min(r.tries, 3), min(2*i.roundTrip, time.Minute)))
	i.post(wire.Address{Peer: i.supervisor, Actor: wire.KeeperActor}, body)
}

func (i *Instance) answered(r *request) { i.roundTrip, *r = i.now.Sub(r.since), request{} }

func (i *Instance) fromLedger(from wire.Address) bool { return from.Peer == i.supervisor }

func (i *Instance) post(to wire.Address, body any) {
	i.out.Mail = append(i.out.Mail, wire.Mail{To: to, Body: body})
}

func (i *Instance) tellSupervisor(body any) {
	i.post(wire.Address{Peer: i.supervisor, Actor: wire.SupervisorActor(i.place.Head.Incarnation)}, body)
}

func (i *Instance) do(t Task) {
	i.meter.begin(t)
	i.out.Tasks = append(i.out.Tasks, t)
}

func (i *Instance) fail(reason string) {
	if i.failure == "" {
		i.failure, i.health.errorAt = text(reason), i.now
	}
}

// report tells the supervisor at once what it acts on, and now and then the
// figures.
func (i *Instance) report(final bool) {
	r := &wire.Report{
		Instance: i.ID, Term: i.term, Round: i.round, Waiting: text(i.waiting), Failure: i.failure,
		Workers: uint32(i.Workers()), Meter: i.meter.read(), Health: i.readHealth(), LatenciesUs: i.stopwatch.latencies, FailedRecord: i.failedRecord,
	}
	i.body.describe(r)
	last := i.reported
	urgent := final || last == nil || r.Ready != last.Ready || r.Subscribed != last.Subscribed || r.Waiting != last.Waiting || r.Failure != last.Failure ||
		r.Halted != last.Halted || r.Health.GetState() == wire.Health_STATE_OK && last.Health.GetState() == wire.Health_STATE_CONNECTING
	i.unreported = urgent || r.Failure != "" || r.Workers != last.Workers || r.Counts.GetIn() != last.Counts.GetIn() || stirred(r.Meter, last.Meter) ||
		!proto.Equal(r.Health, last.Health) || !proto.Equal(r.Backlog, last.Backlog) || len(r.LatenciesUs) > 0
	if urgent || i.unreported && i.now.Sub(i.reportedAt) >= reportEvery {
		i.tickets++
		r.Number, i.stopwatch.latencies = i.tickets, nil
		// The supervisor has no reason to ask about a failure or an outage, so it is repeated.
		i.reported, i.reportedAt, i.unreported = r, i.now, i.failure != "" || i.health.state == wire.Health_STATE_RETRYING
		i.tellSupervisor(r)
	}
}
