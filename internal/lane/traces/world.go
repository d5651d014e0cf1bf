package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/ledger/ledgertest"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// tab is the peer of every instance. Their mail crosses the network all the same.
const tab = "tab"

const (
	records   = 120 // of each source
	stormTime = 6 * time.Second
	runTime   = 2 * time.Minute // at most
)

// In each, every record of source `in` reaches `out`.
var shapes = []string{
	"in:script s:pure<in k:keyed<s out:sink<k",
	"in:script a:pure<in b:pure<in k:keyed<a,b,a.side t:pure<k u:pure<t out:sink<u,k.side",
	"in:file more:script k:keyed<in,more l:keyed<k out:sink<l last:keyed<k.side",
	"in:script r:random<in k:keyed<r unread:pure<r.side out:sink<r,k.side",
	"in:script out:sink<in",
	"in:script more:script s:pure<in k:keyed<s,more t:pure<k window:keyed<t out:sink<k",
}

// A world is one run, in virtual time that moves by whole milliseconds.
type world struct {
	*rand.Rand
	seed     uint64
	topology *topology.Topology
	limits   instance.Limits
	hostile  bool // some mail is forged, so the run need not end

	began, now time.Time
	events     []event // by time

	ledger      *ledger.Ledger
	log         []*wire.Entry
	supervisor  string
	term, round uint64

	actors  map[string]*actor
	traces  []*trace
	written map[int]int // by a record's id: how often `out` was given it
	flooded bool
}

type event struct {
	at time.Time
	do func()
}

func run(seed uint64) *world {
	w := &world{
		Rand: rand.New(rand.NewPCG(seed, 0)), seed: seed, topology: plantest.Topology(shapes[seed%uint64(len(shapes))]),
		limits:  instance.Limits{Limits: lane.Limits{Batch: 700, Outbox: 3000, Inbox: 5000}, Keys: 1000, State: 1 << 20},
		hostile: seed%7 >= 5, began: time.UnixMilli(1_700_000_000_000), log: []*wire.Entry{{}},
		supervisor: "a", term: 1, actors: map[string]*actor{}, written: map[int]int{},
	}
	if seed%2 == 1 {
		w.topology.Guarantee = topology.AtLeastOnce
	}
	for _, op := range w.topology.Operators {
		op.KeepErrors = seed%4 >= 2
		if op.Key != "" {
			op.Partitions = 3
		}
		if op.Name == "window" { // so that watermarks pass all before it
			g := must(query.Compile("STREAM COUNT(*) AS n FROM t WINDOW TUMBLING 1s", query.Env{
				Name: op.Name, Resolve: func(name string) (query.Stream, bool) { return query.Stream{Name: name}, true },
			}))
			op.Script, op.Timeout, op.Step = nil, 0, g.Parts[len(g.Parts)-1].Step
		}
	}
	w.now = w.began
	w.ledger = must(ledger.Found(ledgertest.Table{}, w.install(""), w.supervisor))
	w.supervise()
	limit := runTime
	if w.hostile {
		limit = stormTime
	}
	for !w.ledger.Complete() && w.now.Sub(w.began) < limit {
		e := w.events[0]
		w.events, w.now = w.events[1:], e.at
		e.do()
	}
	return w
}

func (w *world) at(at time.Time, do func()) {
	n := slices.IndexFunc(w.events, func(e event) bool { return e.at.After(at) })
	if n < 0 {
		n = len(w.events)
	}
	w.events = slices.Insert(w.events, n, event{at, do})
}

func (w *world) after(d time.Duration, do func()) { w.at(w.now.Add(d.Truncate(time.Millisecond)), do) }

// mishap reports whether something that goes wrong so often in a storm does now.
func (w *world) mishap(chance float64) bool {
	return w.now.Sub(w.began) < stormTime && w.Float64() < chance
}

func (w *world) delay() time.Duration {
	if w.mishap(0.03) {
		return time.Duration(w.Int64N(int64(time.Second)))
	}
	return time.Duration(w.Int64N(int64(15 * time.Millisecond)))
}

// carry delivers something late, twice or never.
func (w *world) carry(deliver func()) {
	if !w.mishap(0.05) {
		w.after(w.delay(), deliver)
	}
	if w.mishap(0.05) {
		w.after(w.delay(), deliver)
	}
}

func (w *world) send(from, to wire.Address, body any) {
	if b, ok := body.(lane.Batch); ok {
		body = b.Pack()
	}
	m := body.(proto.Message)
	w.carry(func() { w.receive(from, to, proto.Clone(m)) })
	if w.hostile && w.actors[to.Actor] != nil && from.Peer == tab && w.mishap(0.15) {
		w.carry(func() { w.receive(from, to, w.forge(m)) })
	}
	if w.mishap(0.02) && to.Actor != wire.KeeperActor {
		w.carry(func() { w.receive(wire.Address{Peer: "stranger"}, to, proto.Clone(m)) })
	}
}

func (w *world) receive(from, to wire.Address, m proto.Message) {
	if a := w.actors[to.Actor]; a != nil {
		a.step(from, m)
	} else if to.Peer == w.supervisor {
		if answer := w.answer(m); answer != nil {
			w.send(to, from, answer)
		}
	}
}

// answer plays the keeper.
func (w *world) answer(m proto.Message) proto.Message {
	switch m := m.(type) {
	case *wire.Load:
		if page := must(w.ledger.Load(tab, m, 150)); page != nil {
			page.Index = uint64(len(w.log))
			return page
		}
	case *wire.Commit:
		// A keeper drops a guest's commit that is not sound, and that would stall an honest tab.
		in := w.ledger.Placement().Instance(m.Instance)
		refused := !w.hostile && in != nil && w.ledger.Placement().Stage(in.Stage).Script() != nil && !w.ledger.Sound(m)
		answer := w.apply(&wire.Entry{Change: &wire.Entry_Commit{Commit: m}})
		if _, taken := answer.(*wire.Committed); taken && refused {
			panic(fmt.Sprintf("seed %d: a keeper would refuse %v", w.seed, m))
		}
		return answer
	case *wire.Claim:
		answer := w.apply(&wire.Entry{Change: &wire.Entry_Claim{Claim: m}})
		if grant, ok := answer.(*wire.Grant); ok && m.Since > 0 && w.IntN(3) > 0 {
			keys := map[string]string{}
			for _, e := range w.log[m.Since:] {
				ledger.Touched(e, grant.Units, keys)
			}
			w.ledger.CatchUp(grant, keys, 1<<20)
		}
		return answer
	}
	return nil
}

func (w *world) apply(e *wire.Entry) proto.Message {
	e.Peer, e.Base = tab, w.ledger.Head().Revision
	w.log = append(w.log, e)
	return w.ledger.Apply(e)
}

// forge returns a message with one thing wrong in it.
func (w *world) forge(m proto.Message) proto.Message {
	m = proto.Clone(m)
	spoil := func(numbers ...*uint64) {
		n := numbers[w.IntN(len(numbers))]
		*n = [...]uint64{0, *n / 2, *n + 1, *n + 2, *n + 1<<33, 1 << 52}[w.IntN(6)]
	}
	switch m := m.(type) {
	case *wire.Ack:
		spoil(&m.Epoch, &m.Offset, &m.Sender)
	case *wire.Probe:
		m.Hop += w.Uint32N(2)
		spoil(&m.Epoch, &m.Offset, &m.Sender)
	case *wire.Receipt:
		m.Hop += w.Uint32N(2)
		spoil(&m.Epoch, &m.From, &m.To, &m.Sender, &m.BytesOut)
	case *wire.Batch:
		switch r, how := m.Records, w.IntN(12); {
		case len(m.Via) > 1 && how%2 == 0:
			for hop := range m.Via {
				m.Via[hop] = m.Sender
			}
		case m.Marker != nil && how > 9:
			spoil(&m.Marker.From, &m.Marker.To, &m.Marker.Source)
		case r == nil || how > 6:
			spoil(&m.From, &m.To, &m.Floor, &m.Sender, &m.Revision)
		case how == 0:
			r.Times = r.Times[1:]
		case how == 1:
			r.Times[0] = -1 << 52
		case how == 2:
			r.Texts[r.Metas[0]] = "[]"
		case how == 3:
			m.Hop++
		default:
			const damage = "\"\\\n ,:{}[]0-.eu\xff"
			r.Data[w.IntN(len(r.Data))] = damage[w.IntN(len(damage))]
		}
	}
	return m
}
