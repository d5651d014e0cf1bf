package main

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/instance"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A trace is the life of one instance, in the names and shapes of
// browser/src/instance/messages.ts. Times are in Unix milliseconds.
type trace struct {
	Seed   uint64 `json:"seed"`
	ID     uint64 `json:"id"`
	Stage  string `json:"stage"`
	Limits object `json:"limits"`
	Steps  []step `json:"steps"`
}

type step struct {
	Now   int64  `json:"now"`
	From  object `json:"from"`
	Input object `json:"input"`

	Malformed bool     `json:"malformed,omitempty"` // it never reached the instance
	Mail      []object `json:"mail,omitempty"`
	Tasks     []object `json:"tasks,omitempty"`
	Wake      int64    `json:"wake,omitempty"` // not before now
}

type object = map[string]any

func newTrace(seed uint64, in *wire.Instance, l instance.Limits) *trace {
	limits := object{"batch": l.Batch, "outbox": l.Outbox, "inbox": l.Inbox, "keys": l.Keys, "state": l.State}
	return &trace{Seed: seed, ID: in.Id, Stage: in.Stage, Limits: limits}
}

func (s *step) record(effects instance.Effects, wake time.Time) {
	s.Mail = each(effects.Mail, func(m wire.Mail) object { return object{"to": address(m.To), "body": describe(m.Body)} })
	s.Tasks = each(effects.Tasks, func(t instance.Task) object { return describe(t) })
	if !wake.IsZero() {
		s.Wake = max(wake.UnixMilli(), s.Now)
	}
}

func describe(msg any) object {
	switch m := msg.(type) {
	case lane.Batch:
		return describe(m.Pack())
	case proto.Message:
		return object{"$type": proto.MessageName(m), "$proto": wire.Encode(m)}
	case instance.Assigned:
		return describe(m.TabAssign(tab, m.Supervisor, m.Term, m.Round))
	case instance.Dismissed:
		return object{"$type": "dismissed"}
	case wire.Tick:
		return object{"$type": "tick"}
	case instance.Prepare:
		return object{"$type": "prepare", "code": text(m.Code)}
	case instance.Prepared:
		return object{"$type": "prepared"}
	case instance.Open:
		return object{"$type": "open", "checkpoint": text(m.Checkpoint)}
	case instance.Opened:
		return object{"$type": "opened", "checkpoint": text(m.Checkpoint)}
	case instance.Read:
		return object{"$type": "read"}
	case work.Chunk:
		return object{"$type": "chunk", "records": each(m.Records, item), "checkpoint": text(m.Checkpoint), "logs": each(m.Logs, line)}
	case instance.Exhausted:
		return object{"$type": "exhausted"}
	case instance.Run:
		return object{"$type": "run", "id": m.ID, "job": job(m.Job)}
	case instance.Ran:
		return object{"$type": "ran", "id": m.ID, "result": result(m.Result), "tookNs": m.Took}
	case instance.Failed:
		return object{"$type": "failed", "reason": m.Reason}
	}
	panic(fmt.Sprintf("a tab knows no %T", msg))
}

func job(j work.Job) object {
	o := object{"hook": [...]string{"record", "timer", "finish"}[j.Hook], "calls": each(j.Calls, func(c work.Call) object {
		call := item(c.Record)
		call["input"], call["key"] = c.Input, c.Key
		return call
	})}
	if j.Keys != nil {
		o["keys"] = each(j.Keys, keyState)
	}
	return o
}

func result(r work.Result) object {
	outputs := each(r.Outputs, func(o work.Output) object { return object{"call": o.Call, "port": o.Port, "data": text(o.Data)} })
	return object{"done": r.Done, "failure": r.Failure, "outputs": outputs, "keys": each(r.Keys, keyState), "logs": each(r.Logs, line)}
}

func item(r record.Record) object {
	return object{"data": text(r.Data), "offset": r.Offset, "time": r.Time, "port": r.Port, "meta": r.Meta}
}

func keyState(k work.KeyState) object {
	return object{"key": k.Key, "state": text(k.State), "timer": k.Timer}
}

func line(l work.Log) object        { return object{"level": l.Level, "text": l.Text} }
func address(a wire.Address) object { return object{"peer": a.Peer, "actor": a.Actor} }
func text(b []byte) object          { return object{"$bytes": string(b)} }

func each[T any](list []T, f func(T) object) []object {
	objects := make([]object, len(list))
	for n, v := range list {
		objects[n] = f(v)
	}
	return objects
}
