package sim

import (
	"slices"
	"strconv"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A file is what a sink has written. All files are on the first daemon.
type file struct {
	lines     [][]byte
	confirmed int // of them
	lock      *operator
}

// An operator carries out an instance's tasks, each after a random while.
type operator struct {
	*daemon
	self      wire.Address
	stage     *plan.Stage
	step      *query.Program
	commit    *wire.Commit // its latest
	repeats   bool         // that one has been sent before
	doomed    bool         // and is withheld
	watched   *wire.Commit // of a view: the one after which its rows were read
	dismissed bool
	next      int // of a source: the id of its next record
}

func newOperator(d *daemon, self wire.Address, s instance.Start) *actor {
	o := &operator{daemon: d, self: self, stage: s.Graph.Stage(s.Instance.Stage)}
	room := pick(d.rand, []int{0, 1000, 1 << 20}) // for no key between jobs, for a few, and for all
	i := instance.New(instance.Config{ID: s.Instance.Id, Limits: instanceLimits, Workers: func() int { return 1 }, Room: func(int) int { return room }})
	perform, servers := o.perform, d.job.servers
	if o.stage.Remote() != nil {
		perform = (&client{operator: o, servers: servers, instance: s.Instance.Id}).perform
	}
	stop := func() {
		o.dismissed = true
		if f := d.files[o.stage.Name]; f != nil && f.lock == o {
			f.lock = nil
		}
	}
	return &actor{wake: i.Wake, stop: stop, step: func(from wire.Address, msg any) {
		effects := i.Step(d.now, from, msg)
		o.observe(msg, effects.Mail)
		d.post(self, o.withhold(effects.Mail)...)
		o.watch(i, d.now)
		for _, task := range effects.Tasks {
			perform(task)
		}
		if servers != nil {
			servers.overhear(o, effects.Mail)
		}
		if _, dismissed := msg.(instance.Dismissed); dismissed {
			d.end(self.Actor)
		}
	}}
}

// A withholding is the part of a lane from an offset on, which an instance has sent and will never commit.
type withholding struct {
	by   *operator
	life int // of its daemon
	from uint64
}

// withhold now and then loses a commit whose outputs have gone ahead, and the instance soon after.
func (o *operator) withhold(mail []wire.Mail) []wire.Mail {
	followed := func(m wire.Mail) bool { c, _ := m.Body.(*wire.Commit); return c.GetFollowed() }
	if o.doomed {
		return slices.DeleteFunc(mail, followed)
	}
	if !slices.ContainsFunc(mail, followed) || o.repeats || o.now.Sub(start) > stormTime || o.panicked >= maxPanics || !o.chance(0.2) {
		return mail
	}
	o.panicked, o.doomed = o.panicked+1, true
	for _, c := range o.commit.Changes {
		o.withheld[c.Unit.Name] = withholding{o, o.life, c.Unit.Next - uint64(len(c.Outputs.GetSizes()))}
	}
	o.soon(o.upTo(50*time.Millisecond), func() {
		if !o.dismissed {
			o.note("panic of instance", o.id, o.self.Actor)
			o.panics(o.self.Actor)
		}
	})
	return slices.DeleteFunc(mail, followed)
}

// answer sends the instance an outcome, some time later.
func (o *operator) answer(delay time.Duration, outcome func() any) {
	o.soon(delay, func() {
		if !o.dismissed {
			o.receive(o.self, o.self.Actor, outcome())
		}
	})
}

func (o *operator) perform(task instance.Task) {
	delay := o.upTo(10 * time.Millisecond)
	if o.chance(0.01) {
		delay = o.upTo(time.Second)
	}
	switch t := task.(type) {
	case instance.Prepare:
		o.answer(delay, o.prepare)
	case instance.Open:
		o.answer(delay, func() any { return o.open(t.Checkpoint) })
	case instance.Read:
		if o.job.held && o.next == o.job.records {
			o.awaitRelease()
		} else {
			o.answer(o.upTo(2*o.job.pace), o.read)
		}
	case instance.Write:
		// The lines are in the file at once, and stay there if the daemon dies now.
		f := o.files[o.stage.Name]
		for _, r := range t.Records {
			f.lines = append(f.lines, r.Data)
		}
		o.answer(delay, func() any { return instance.Wrote{Checkpoint: number(len(f.lines))} })
	case instance.Finish:
		o.answer(delay, func() any { return instance.Finished{} })
	case instance.Run:
		o.answer(delay, func() any { return instance.Ran{ID: t.ID, Result: o.run(t.Job), Took: delay} })
	}
}

func (o *operator) prepare() any {
	if step := o.stage.Step(); step != nil {
		var err error
		if o.step, err = query.NewProgram(step, o.stage.Name, false); err != nil {
			return instance.Failed{Reason: err.Error()}
		}
	}
	if o.stage.Kind != plan.Sink {
		return instance.Prepared{}
	}
	if o.files[o.stage.Name] == nil {
		o.files[o.stage.Name] = &file{}
	}
	if f := o.files[o.stage.Name]; f.lock == nil {
		f.lock = o
		return instance.Prepared{}
	}
	o.answer(500*time.Millisecond, o.prepare)
	return instance.Waiting{Reason: "its file is locked"}
}

func (o *operator) open(checkpoint []byte) any {
	at, _ := strconv.Atoi(string(checkpoint)) // none is 0
	switch f := o.files[o.stage.Name]; {
	case o.stage.Kind == plan.Source && o.Sabotage == ImpureSource && at > 0:
		o.next = at - 1
	case o.stage.Kind == plan.Source:
		o.next = at
	case at > len(f.lines):
		return instance.Failed{Reason: "the file is shorter than what was committed"}
	case o.Sabotage == NoCutBack:
		at = len(f.lines)
	default:
		o.checkDurable(f, at)
		f.lines = slices.Clone(f.lines[:at])
	}
	return instance.Opened{Checkpoint: number(at)}
}

// awaitRelease ends a source once the job allows it.
func (o *operator) awaitRelease() {
	o.soon(time.Second, func() {
		if !o.dismissed {
			o.perform(instance.Read{})
		}
	})
}

func (o *operator) read() any {
	if o.next == o.job.records {
		return instance.Exhausted{}
	}
	var chunk work.Chunk
	for end := min(o.next+1+o.rand.IntN(8), o.job.records); o.next < end; o.next++ {
		it := newItem(o.stage.Name, o.next)
		if !o.stage.Rereadable() {
			it.Nonce = o.rand.IntN(1e6) // a script may make another record the second time
		}
		if o.stage.Each() {
			it.Path += "@" + o.id
		}
		if o.job.windows {
			it.Time = timeOf(o.stage.Name, o.next)
		}
		chunk.Records = append(chunk.Records, record.Record{Data: encode(it)})
	}
	chunk.Checkpoint = number(o.next)
	return chunk
}

func number(n int) []byte { return strconv.AppendInt(nil, int64(n), 10) }
