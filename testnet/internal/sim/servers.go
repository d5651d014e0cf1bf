package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A job with servers has a broker, a database and a webhook around it, and the
// real code that stands between an instance and a network sink:
//
//	broker, whose secret the first daemon lacks ─┬→ flat-map ─┬→ db
//	edge, on each daemon but the first ──────────┘            └→ buffer → hook, which is down at first
type servers struct {
	buffer   topology.Buffer
	hookUp   time.Time
	acked    map[int]bool // by the broker's message
	messages int          // delivered, so that a repeat is another record
	db       database
	hook     webhook

	lastBuffer uint64 // the instance that has said how many were dropped
	dropped    int
}

func newServersJob(r *rand.Rand) *job {
	j := &job{guarantee: topology.ExactlyOnce, records: 40 + r.IntN(30), shapes: []uint64{0, 1, 2, 3}}
	j.pace = stormTime / time.Duration(j.records/4)
	j.nodes = []node{{name: "broker"}, {name: "flat"}, {name: "db"}, {name: "hook"}}
	j.servers = &servers{
		buffer: topology.Buffer{Max: 2000 + r.Int64N(20_000), DropOldest: r.IntN(2) == 0},
		hookUp: start.Add(time.Duration(r.Int64N(int64(stormTime)))), acked: map[int]bool{}, hook: webhook{},
	}
	return j
}

// describe returns the topology. Its shapes give the sinks their records by other lanes.
func (s *servers) describe(version int, shape uint64) ([]byte, error) {
	server := func(kind, url string) *topology.Connector {
		able := topology.Abilities{Medium: topology.Network, Session: url == "${BROKER}"}
		return &topology.Connector{Type: kind, Abilities: able, Remote: topology.Remote{URL: url, Topics: []string{"t"}, Table: "t"}}
	}
	scripted := func(op *topology.Operator) *topology.Operator {
		op.Script, op.Params, op.Timeout = &topology.Script{Hash: wire.BundleHash(code)}, encode(script{Kind: flatMap, Version: version}), time.Second
		return op
	}
	flat := []topology.Input{{Operator: "flat"}}
	t := topology.New("sim",
		&topology.Operator{Name: "broker", Source: server("mqtt", "${BROKER}")},
		scripted(&topology.Operator{Name: "edge", Place: topology.Place{Each: []string{"d1", "d2", "d3", "d4"}}}),
		scripted(&topology.Operator{Name: "flat", From: []topology.Input{{Operator: "broker"}, {Operator: "edge"}}, ScriptSettings: topology.ScriptSettings{Deterministic: new(shape&1 == 0)}}),
		&topology.Operator{Name: "hook", From: flat, Sink: server("http", "http://h"), OutageSettings: topology.OutageSettings{Buffer: &s.buffer}},
		&topology.Operator{Name: "db", From: flat, Sink: server("sql", "postgres://h"), ErrorSettings: topology.ErrorSettings{SkipErrors: true}},
	)
	if shape&2 != 0 {
		t.Operator("db").Buffer = &topology.Buffer{Max: 5000}
	}
	for _, op := range t.Operators {
		op.Browser = topology.BrowserNever
	}
	return t.Encode()
}

type webhook map[string]item // by id

func (webhook) Connect(context.Context) error { return nil }
func (webhook) Close() error                  { return nil }

func (w webhook) Send(_ context.Context, items []connector.Item) (int, error) {
	for n, it := range items {
		got := decode[item](it.Data)
		if had, ok := w[it.ID]; ok && had.delivery() != got.delivery() {
			return n, connector.Fatal(fmt.Errorf("%+v has the id of %+v", got, had))
		}
		w[it.ID] = got
	}
	return len(items), nil
}

// delivery tells a message that the broker has sent twice from one that we have doubled.
func (it item) delivery() string { return fmt.Sprint(it.identity(), " ", it.Nonce) }

func (it item) refused() bool { return it.ID%9 == 3 && it.Copy == ".1" }

type database struct {
	rows       []item
	generation int64
	progress   string
}

func (d *database) Close() error { return nil }

func (d *database) Claim(_ context.Context, f connector.Fence) (string, error) {
	if f.Generation < d.generation {
		return "", connector.ErrFenced
	}
	d.generation = f.Generation
	return d.progress, nil
}

func (d *database) Commit(_ context.Context, f connector.Fence, items []connector.Item, progress string) error {
	rows := slices.Clip(d.rows)
	for _, it := range items {
		if rows = append(rows, decode[item](it.Data)); rows[len(rows)-1].refused() {
			return connector.Rejected(errors.New("a constraint"))
		}
	}
	if f.Generation != d.generation {
		return connector.ErrFenced
	}
	d.rows, d.progress = rows, progress
	return nil
}

// A client is an instance's side of a server.
type client struct {
	*operator
	*servers
	instance uint64
	batcher  *connector.Batcher
	chunks   [][]int // of messages
}

func (c *client) perform(task instance.Task) {
	delay := c.upTo(pick(c.rand, []time.Duration{5 * time.Millisecond, 10 * time.Millisecond, 100 * time.Millisecond}))
	switch t := task.(type) {
	case instance.Prepare:
		c.answer(delay, c.prepare)
	case instance.Open:
		c.answer(delay, func() any {
			if c.batcher != nil {
				if err := c.batcher.Open(context.Background(), t.Checkpoint); err != nil {
					return instance.Failed{Reason: err.Error()}
				}
			}
			return instance.Opened{Checkpoint: t.Checkpoint}
		})
	case instance.Read:
		c.answer(c.upTo(2*c.job.pace), c.receive)
	case instance.Acknowledge:
		c.answer(delay, func() any {
			for _, id := range slices.Concat(c.chunks[:t.Chunks]...) {
				c.acked[id] = true
			}
			return instance.Acknowledged{}
		})
	case instance.Write:
		c.soon(delay, func() { c.write(t) })
	}
}

func (c *client) prepare() any {
	env := connector.Env{Incarnation: incarnation, Operator: c.stage.Name, Instance: c.instance, SkipErrors: c.stage.Op.SkipErrors}
	switch {
	case c.stage.Name == "db":
		c.batcher = connector.NewBatcher(env, connector.Once(env, &c.db))
	case c.stage.Name == "hook":
		c.batcher = connector.NewBatcher(env, c.hook)
	case c.daemon == c.daemons[0]:
		return instance.Lacks{Variables: []string{"BROKER"}}
	}
	return instance.Prepared{}
}

// receive gives each instance the messages that are not acknowledged.
func (c *client) receive() any {
	var chunk work.Chunk
	var ids []int
	for limit := 1 + c.rand.IntN(8); c.next < c.job.records && len(ids) < limit; c.next++ {
		if it := newItem("broker", c.next); !c.acked[c.next] {
			c.messages++
			it.Nonce, ids = c.messages, append(ids, c.next)
			chunk.Records = append(chunk.Records, record.Record{Data: encode(it)})
		}
	}
	if ids == nil {
		return instance.Exhausted{}
	}
	c.chunks = append(c.chunks, ids)
	return chunk
}

// write reaches the server even if the instance has been dismissed meanwhile.
func (c *client) write(t instance.Write) {
	if c.stage.Name == "hook" && c.now.Before(c.hookUp) {
		c.answer(0, func() any { return instance.Health{Problem: "it is down"} })
		c.soon(c.hookUp.Sub(c.now), func() { c.write(t) })
		return
	}
	n := 1 + c.rand.IntN(2*len(t.Records))
	for n < len(t.Records) && t.Places[n].Index > 0 {
		n++
	}
	n = min(n, len(t.Records))
	written := c.batcher.Write(context.Background(), t.Records[:n], t.Places[:n])
	written.Left += len(t.Records) - n
	c.answer(0, func() any { return instance.Health{} })
	c.answer(c.upTo(50*time.Millisecond), func() any { return instance.Wrote(written) })
}

// overhear counts what the instances of a job with servers do.
func (s *servers) overhear(o *operator, mail []wire.Mail) {
	for _, m := range mail {
		switch body := m.Body.(type) {
		case *wire.Load:
			o.stats[body.Part.String()]++
		case *wire.Claim:
			if o.stage.Each() && o.daemon == o.daemons[0] {
				o.stats["stand-in"]++
			}
		case *wire.Commit:
			if u := body.Changes[0].Unit; u.Name == "hook#buffer/0" && u.Ended && body.Instance >= s.lastBuffer {
				s.lastBuffer, s.dropped = body.Instance, int(u.Counts.Errors)
				o.stats["dropped"] = s.dropped
			}
		}
	}
}

// check wants in the database all that was sent and not refused, and each delivery once.
// The webhook has those too, each under one id, but for as many as were counted as dropped.
func (s *servers) check(j *job) error {
	deliveries, identities, sources := map[string]bool{}, map[string]bool{}, map[string]bool{"broker flat": true}
	all := 0 // that left the flat-map
	for _, it := range s.db.rows {
		if deliveries[it.delivery()] {
			return fmt.Errorf("the database has %+v twice", it)
		}
		deliveries[it.delivery()], identities[it.identity()], sources[it.Path] = true, true, true
		if all++; it.Copy == ".0" && it.ID%4 > 1 && (item{ID: it.ID, Copy: ".1"}).refused() {
			all++
		}
	}
	if len(sources) < 2 {
		return errors.New("the database has nothing from any edge")
	}
	for _, path := range slices.Sorted(maps.Keys(sources)) {
		for id := range j.records {
			for _, it := range (script{Kind: flatMap}).apply("", item{ID: id}, nil) {
				if it.Path = path; !identities[it.identity()] && !it.refused() {
					return fmt.Errorf("the database lacks %s", it.identity())
				}
			}
		}
	}
	if len(s.hook)+s.dropped != all || s.dropped > 0 && !s.buffer.DropOldest {
		return fmt.Errorf("of %d records the webhook has %d, and %+v has dropped %d", all, len(s.hook), s.buffer, s.dropped)
	}
	return nil
}
