package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

const keys = 7

// An item is a record of the simulation. It remembers its way.
type item struct {
	ID    int    `json:"id"`
	Key   int    `json:"k"`
	Path  string `json:"p"`           // the source, and the operators since
	Copy  string `json:"c,omitempty"` // which output of each flat-map it is
	Lane  string `json:"l,omitempty"` // its key at each keyed operator, which divides its order
	Time  int64  `json:"t,omitempty"`
	Nonce int    `json:"x,omitempty"`

	// Of the first script that it met. A record is handled by one version.
	Version int `json:"v,omitempty"`
}

func newItem(source string, id int) item { return item{ID: id, Key: id * id % 11 % keys, Path: source} }

func (it item) identity() string { return fmt.Sprint(it.Path, " ", it.ID, it.Copy) }

// dubious reports whether a picky script refuses it. Such a record keeps no order, and meets several versions.
func (it item) dubious() bool { return it.ID%6 == 1 }

// A tally is a key's state. After every change a copy goes to the audit output.
type tally struct {
	Key    string `json:"key"`
	Seen   int    `json:"seen"`
	Timers int    `json:"timers"`
	Final  bool   `json:"final,omitempty"`
	Pad    string `json:"pad"` // so that a change is worth a patch
}

const auditPort = "audit"

// A script is the params of an operator, which say what it does.
type script struct {
	Kind    string `json:"kind"`
	Version int    `json:"version"`
	Buggy   bool   `json:"buggy"`
	Picky   bool   `json:"picky"`
}

const (
	poison = 43 // the id that a buggy script fails on
	theBug = "the script's bug"
)

// The kinds of script.
const (
	relay   = "relay" // leaves a record as it is
	mapper  = "map"
	filter  = "filter"
	flatMap = "flat"
	shuffle = "shuffle" // gives a record a random key
	counter = "count"   // keyed
)

// apply returns the outputs of an operator for an item.
func (s script) apply(name string, it item, random func(int) int) []item {
	if s.Kind == relay {
		return []item{it}
	}
	if it.Version == 0 {
		it.Version = s.Version
	}
	it.Path += " " + name
	switch s.Kind {
	case filter:
		if it.ID%5 < 2 || it.ID/20%4 == 3 {
			return nil
		}
	case flatMap:
		copies := make([]item, it.ID%4)
		for n := range copies {
			copies[n] = it
			copies[n].Copy, copies[n].Key = fmt.Sprint(it.Copy, ".", n), (it.Key+n)%keys
		}
		return copies
	case shuffle:
		it.Key = random(keys)
	case counter:
		it.Lane += fmt.Sprint(" ", it.Key)
		it.Key = (it.Key + it.ID) % keys
	}
	return []item{it}
}

// run is what a worker does.
func (o *operator) run(j work.Job) work.Result {
	if o.step != nil {
		if j.Hook == work.OnTimer {
			o.stats["a watermark at "+cmp.Or(o.stage.Op.Of, o.stage.Name)]++
		}
		if slices.ContainsFunc(j.Calls, func(c work.Call) bool { return query.Rows(c.Data) > 1 }) {
			o.stats["a combined row"]++
		}
		return o.step.Run(j)
	}
	s := decode[script](o.stage.Op.Params)
	result := work.Result{Done: len(j.Calls), Keys: slices.Clone(j.Keys)}
	if o.chance(0.1) { // as if the rest were too much output
		result.Done = lastOffset(j)
	}
	for n, call := range j.Calls[:result.Done] {
		if j.Hook == work.OnRecord {
			in := decode[item](call.Data)
			if s.Buggy && in.ID == poison {
				result.Done, result.Failure, o.job.failing = n, theBug, s.Version
				break
			}
			if s.Picky && in.dubious() {
				result.Outputs = append(result.Outputs, work.Output{Call: n, Port: record.ErrorsPort, Data: record.Skipped("it is dubious", call.Data)})
				continue
			}
			for _, it := range s.apply(o.stage.Name, in, o.rand.IntN) {
				result.Outputs = append(result.Outputs, work.Output{Call: n, Data: encode(it)})
			}
		}
		if s.Kind != counter {
			continue
		}
		key := &result.Keys[call.Key]
		t := tally{Key: key.Key, Pad: "is the same in every state"}
		if key.State != nil {
			t = decode[tally](key.State)
		}
		switch j.Hook {
		case work.OnRecord:
			if t.Seen++; t.Seen%3 == 0 {
				key.Timer = o.now.Add(o.upTo(time.Second)).UnixMilli()
			}
		case work.OnTimer:
			t.Timers, key.Timer = t.Timers+1, 0
		case work.OnFinish:
			t.Final = true
		}
		key.State = encode(t)
		result.Outputs = append(result.Outputs, work.Output{Call: n, Port: auditPort, Data: key.State})
	}
	return result
}

// lastOffset returns the index of the last call of a job, if stopping there
// leaves a whole offset done; otherwise the number of calls.
func lastOffset(j work.Job) int {
	if last := len(j.Calls) - 1; j.Calls[last].Offset > j.Calls[0].Offset || j.Hook != work.OnRecord && last > 0 {
		return last
	}
	return len(j.Calls)
}

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

func decode[T any](data []byte) (v T) {
	if err := json.Unmarshal(data, &v); err != nil {
		panic(err)
	}
	return v
}
