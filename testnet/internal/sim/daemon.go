package sim

import (
	"errors"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/actors/keeper/replica"
	"github.com/wlsp2p/wlsp2p/actors/peer/host"
	"github.com/wlsp2p/wlsp2p/actors/supervisor/supervise"
	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// The limits are tiny, so that a few hundred records fill every window, page
// and log many times over.
var (
	keeperLimits   = replica.Limits{Page: 300, LogEntries: 16, LogBytes: 1 << 16, Memory: 1 << 14, Parcels: 1 << 14, Solid: replica.Pace{Every: 5 * time.Millisecond, Burst: 4, Gather: 10 * time.Millisecond, Patience: 500 * time.Millisecond}}
	instanceLimits = instance.Limits{Limits: lane.Limits{Batch: 600, Outbox: 3000, Inbox: 3000}, Patch: 8, ParcelRate: 10, CommitEvery: instance.DefaultLimits.CommitEvery}
)

// A daemon does for its step functions what package actors does for real ones.
type daemon struct {
	*world
	id   string
	disk *disk

	up, frozen, leaving bool
	destroyed           bool
	started             int64
	life                int      // raised by each crash, which cancels all that was to come
	held                []func() // what happened while it was frozen

	peers    wire.Peers
	host     *host.Host
	keeper   *replica.Keeper
	flushing bool
	actors   map[string]*actor
	begun    map[string]host.Start // as the peer actor has it
}

type actor struct {
	step  func(from wire.Address, msg any)
	wake  func() time.Time
	stop  func() // may be nil
	alarm time.Time
}

func newDaemon(w *world, id string) *daemon {
	return &daemon{world: w, id: id, disk: newDisk(w.Sabotage == NoSync)}
}

// soon makes something happen on d, unless it crashes first.
func (d *daemon) soon(delay time.Duration, happen func()) {
	life := d.life
	d.after(delay, func() {
		switch {
		case !d.up || d.life != life:
		case d.frozen:
			d.held = append(d.held, happen)
		default:
			happen()
		}
	})
}

func (d *daemon) boot() {
	if d.up || d.destroyed {
		return
	}
	d.life++
	d.up, d.started, d.peers = true, d.now.UnixMilli()*100+int64(d.life), nil
	d.actors, d.begun = map[string]*actor{}, map[string]host.Start{}
	d.startPeer()
	d.lookAround()
	d.detect(50 * time.Millisecond)
}

func (d *daemon) startPeer() {
	d.host = host.New(d.id, func(s *wire.Signed) (string, wire.Role, error) {
		return string(s.Credential), wire.Role_ROLE_ADMIN, nil
	})
	d.actors[wire.PeerActor] = &actor{step: d.stepHost, wake: d.host.Wake}
	d.actors[wire.CoordinatorActor] = d.newCoordinator()
	d.startKeeper()
}

func (d *daemon) startKeeper() {
	k, err := replica.Open(d.id, d.disk, keeperLimits, rand.New(rand.NewPCG(d.rand.Uint64(), 0)))
	if err != nil {
		d.fail("%s cannot open its store: %v", d.id, err)
		return
	}
	d.keeper, d.actors[wire.KeeperActor] = k, &actor{step: d.stepKeeper, wake: d.wakeKeeper}
	d.flushSoon()
}

// end removes an actor.
func (d *daemon) end(name string) {
	if stop := d.actors[name].stop; stop != nil {
		stop()
	}
	delete(d.actors, name)
}

// panics does what the supervision tree does after a panic in an actor.
func (d *daemon) panics(name string) {
	switch name {
	case wire.CoordinatorActor: // it has no state here
	case wire.KeeperActor:
		d.disk.Rollback()
		d.startKeeper()
	case wire.PeerActor:
		for _, child := range slices.Sorted(maps.Keys(d.actors)) {
			d.end(child)
		}
		d.disk.Rollback()
		d.startPeer()
		for _, child := range slices.Sorted(maps.Keys(d.begun)) {
			d.childEnded(child)
		}
		d.receive(d.address(""), wire.PeerActor, d.peers)
	default:
		d.end(name)
		d.childEnded(name)
	}
}

func (d *daemon) childEnded(name string) {
	if start, undismissed := d.begun[name]; undismissed {
		d.receive(d.address(name), wire.PeerActor, host.Crashed(start))
	} else {
		d.receive(d.address(name), wire.PeerActor, host.Ended{})
	}
}

// crash cuts the power, so that even the operating system's buffers are lost.
func (d *daemon) crash() {
	if !d.up {
		return
	}
	d.life++
	d.up, d.frozen, d.leaving, d.flushing, d.held = false, false, false, false, nil
	d.disk.crash(d.rand.IntN(len(d.disk.unsynced) + 1))
	if d == d.daemons[0] {
		for _, f := range d.files {
			f.lock = nil
		}
	}
	d.detect(pick(d.rand, []time.Duration{10 * time.Millisecond, 2 * time.Second}))
}

func (d *daemon) thaw() {
	held := d.held
	d.frozen, d.held = false, nil
	for _, happen := range held {
		d.soon(0, happen)
	}
	d.detect(200 * time.Millisecond)
}

func (d *daemon) address(name string) wire.Address { return wire.Address{Peer: d.id, Actor: name} }

func (d *daemon) receive(from wire.Address, name string, msg any) {
	if _, tick := msg.(wire.Tick); d.Trace != nil && !tick {
		d.tracef("%s/%s <- %s/%s: %s", d.id, name, from.Peer, from.Actor, describe(msg))
	}
	d.stats[reflect.TypeOf(msg).String()]++
	if a := d.actors[name]; a != nil {
		a.step(from, msg)
		d.setAlarm(name, a)
	} else if d == d.daemons[0] {
		d.user.receive(from, name, msg)
	}
}

func (d *daemon) setAlarm(name string, a *actor) {
	at := a.wake()
	if at.IsZero() || !a.alarm.IsZero() && !at.Before(a.alarm) {
		return
	}
	a.alarm = at
	d.soon(max(at.Sub(d.now), time.Microsecond), func() {
		if a.alarm.Equal(at) && d.actors[name] == a {
			a.alarm = time.Time{}
			d.receive(d.address(""), name, wire.Tick{})
			if !a.alarm.IsZero() && !a.alarm.After(d.now) {
				d.fail("%s/%s wants a tick for a time that has just had one, and so would spin", d.id, name)
			}
		}
	})
}

func (d *daemon) stepHost(from wire.Address, msg any) {
	if listed, ok := msg.(ledger.Listed); ok && d == d.daemons[0] {
		d.user.listed(listed.New)
	}
	for _, m := range d.host.Step(d.now, from, msg) {
		self := m.To
		switch body := m.Body.(type) {
		case host.Start:
			d.actors[self.Actor], d.begun[self.Actor] = newOperator(d, self, body.Start), body
		case host.Supervise:
			s := supervise.NewSupervisor(d.id, body.Attempt)
			d.actors[self.Actor] = &actor{wake: s.Wake, step: func(from wire.Address, msg any) { d.post(self, s.Step(d.now, from, msg)...) }}
		case ledger.Deposed:
			h := d.host
			d.end(self.Actor)
			d.soon(d.upTo(time.Millisecond), func() {
				if d.host == h {
					d.childEnded(self.Actor)
				}
			})
		case instance.Dismissed:
			delete(d.begun, self.Actor)
			d.post(d.address(wire.PeerActor), m)
		default:
			d.post(d.address(wire.PeerActor), m)
		}
	}
}

func (d *daemon) stepKeeper(from wire.Address, msg any) {
	d.keeper.Step(d.now, from, msg)
	d.flushSoon()
}

// flushSoon waits a little, so that several messages share a flush.
func (d *daemon) flushSoon() {
	if d.flushing {
		return
	}
	d.flushing = true
	d.soon(d.upTo(2*time.Millisecond), func() {
		d.flushing = false
		switch err := d.keeper.Flush(func(m wire.Mail) { d.post(d.address(wire.KeeperActor), m) }); {
		case errors.Is(err, errPowerCut):
			d.note("power cut during a sync", d.id)
			d.crash()
			d.after(d.upTo(3*time.Second), d.boot)
		case err != nil:
			d.fail("the keeper on %s: %v", d.id, err)
		default:
			d.setAlarm(wire.KeeperActor, d.actors[wire.KeeperActor])
		}
	})
}

func (d *daemon) wakeKeeper() time.Time {
	if after, wanted := d.keeper.Wake(); wanted {
		return d.now.Add(after)
	}
	return time.Time{}
}
