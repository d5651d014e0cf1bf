package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Two of them sort one way in UTF-8 and the other way in UTF-16.
var keys = []string{`1`, `1.0`, `"a"`, `"\u0061"`, `"ｚ"`, `"😀"`, `"é"`, `null`, `{"b":[1e0, 2],"a":true}`, `-12345678901234567890`, `"b"`, `7`}

// An actor steps an instance, records that, and carries out its tasks.
type actor struct {
	*world
	address  wire.Address
	self     *wire.Instance
	stage    *plan.Stage
	instance *instance.Instance
	trace    *trace // nil unless a tab could run it

	round             uint64
	alarm             time.Time
	next              int // of a source: the id of its next record
	failed, dismissed bool
}

func newActor(w *world, address wire.Address, in *wire.Instance, stage *plan.Stage) *actor {
	limits := w.limits
	switch {
	case w.mishap(0.05):
		limits.Keys = 3
	case w.mishap(0.06):
		limits.State = 100
	case w.mishap(0.3):
		limits.Inbox, limits.Outbox = 1200, 400
	}
	a := &actor{world: w, address: address, self: in, stage: stage}
	a.instance = instance.New(instance.Config{ID: in.Id, Limits: limits, Tab: true, Workers: func() int { return 1 }})
	if stage.Script() != nil {
		a.trace = newTrace(w.seed, in, limits)
		w.traces = append(w.traces, a.trace)
	}
	return a
}

func (a *actor) step(from wire.Address, msg any) {
	if a.dismissed {
		return
	}
	s := &step{Now: a.now.UnixMilli(), From: address(from)}
	if a.trace != nil {
		s.Input = describe(msg)
		defer func() { a.trace.Steps = append(a.trace.Steps, *s) }()
	}
	if b, ok := msg.(*wire.Batch); ok {
		var err error
		if msg, err = lane.Unpack(b); err != nil {
			s.Malformed = true
			return
		}
	}
	effects := a.instance.Step(a.now, from, msg)
	wake := a.instance.Wake()
	if a.trace != nil {
		s.record(effects, wake)
	}
	for _, mail := range effects.Mail {
		if r, ok := mail.Body.(*wire.Report); ok {
			a.failed = r.Failure != ""
		}
		a.send(a.address, mail.To, mail.Body)
	}
	for _, task := range effects.Tasks {
		took := a.delay()
		if _, ok := task.(instance.Read); ok {
			took *= 20
		}
		a.after(took, func() { a.step(a.address, a.perform(task, took)) })
	}
	a.setAlarm(wake)
}

func (a *actor) setAlarm(at time.Time) {
	if at.Equal(a.alarm) {
		return
	}
	if a.alarm = at; !at.IsZero() {
		a.after(max(at.Sub(a.now), 0), func() {
			if at.Equal(a.alarm) {
				a.alarm = time.Time{}
				a.step(a.address, wire.Tick{})
			}
		})
	}
}

func (a *actor) perform(task instance.Task, took time.Duration) any {
	if a.mishap(0.003) {
		return instance.Failed{Reason: "bad luck"}
	}
	switch t := task.(type) {
	case instance.Open:
		a.next, _ = strconv.Atoi(strings.TrimSpace(string(t.Checkpoint))) // none is 0
		return instance.Opened{Checkpoint: a.checkpoint()}
	case instance.Read:
		return a.read()
	case instance.Write:
		for _, r := range t.Records {
			id, _ := strconv.Atoi(record.Key(r.Data, []string{"in"})) // 0 for other sources' records
			a.written[id]++
		}
		return instance.Wrote{}
	case instance.Run:
		return instance.Ran{ID: t.ID, Result: a.run(t.Job), Took: took}
	}
	return instance.Prepared{}
}

func (a *actor) checkpoint() []byte { return fmt.Appendf(nil, "%*d", a.next%3*400, a.next) }

func (a *actor) read() any {
	if a.next == records {
		return instance.Exhausted{}
	}
	chunk := work.Chunk{Logs: a.logs()}
	for end := min(a.next+a.IntN(12), records); a.next < end; {
		a.next++
		data := fmt.Appendf(nil, `{"%s":%d,"k":%s}`, a.stage.Name, a.next, keys[a.next*a.next%29%len(keys)])
		r := record.Record{Data: data, Time: a.now.UnixMilli() - int64(a.IntN(9))}
		if a.stage.Rereadable() {
			r.Meta = `{"path":"in"}`
		}
		chunk.Records = append(chunk.Records, r)
	}
	chunk.Checkpoint = a.checkpoint()
	return chunk
}

// run passes each record on, and adds others on side outputs.
func (a *actor) run(j work.Job) work.Result {
	result := work.Result{Done: len(j.Calls), Keys: slices.Clone(j.Keys), Logs: a.logs()}
	if a.mishap(0.06) { // as if the rest were too much output
		if result.Done = a.IntN(len(j.Calls)); a.IntN(4) == 0 {
			result.Failure = "the script's bug"
		}
	}
	for n, call := range j.Calls[:result.Done] {
		emit := func(port string, data []byte) {
			result.Outputs = append(result.Outputs, work.Output{Call: n, Port: port, Data: data})
		}
		if j.Hook == work.OnRecord {
			emit("", call.Data)
		}
		switch aside := fmt.Appendf(nil, `{"k":%d,"pad":"%*s"}`, call.Offset%5, int(call.Offset%4*40), ""); call.Offset % 7 {
		case 0:
			emit("side", aside)
		case 3:
			emit(record.ErrorsPort, record.Skipped("it thréw", aside))
		}
		if j.Keys == nil {
			continue
		}
		key := &result.Keys[call.Key]
		switch key.Timer = 0; a.IntN(6) {
		case 0:
			key.State = nil
		case 1: // as it was
		default:
			key.State = fmt.Appendf(nil, `"%*d"`, a.IntN(3)*a.IntN(100), a.IntN(3))
		}
		if a.IntN(2) == 0 && a.stage.Step() == nil { // rounded, so that timers tie
			key.Timer = (a.now.UnixMilli()/400 + 1 + a.Int64N(3)) * 400
		}
	}
	return result
}

func (a *actor) logs() []work.Log {
	if a.seed == 0 && !a.flooded {
		a.flooded = true
		return slices.Repeat([]work.Log{{Level: "info", Text: strings.Repeat("é", 1<<19)}}, 5)
	}
	return slices.Repeat([]work.Log{{Level: "info", Text: "hello"}}, a.IntN(12)/10)
}
