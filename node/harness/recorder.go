package harness

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

const (
	maxLogs   = 1000  // lines; later ones are dropped
	maxTimers = 1_000 // rounds of one script's timers while no time passes
)

// A recorder makes the result of a run, a moment at a time. A moment is all that follows from one event, or from one
// step of the clock.
type recorder struct {
	Result
	err    error // which ends the run
	graph  *plan.Graph
	memory int // bytes that outputs may take
	used   int

	// Of this moment.
	fresh  map[string]int // by output: where its records begin
	keys   map[*plan.Stage]map[string]bool
	timers map[*plan.Stage]int
	active map[string]bool // the operators that have emitted
}

func newRecorder(g *plan.Graph, memory int) recorder {
	r := recorder{
		Result: Result{Outputs: map[string][]Output{}, Logs: []api.LogLine{}}, graph: g, memory: memory,
		fresh: map[string]int{}, keys: map[*plan.Stage]map[string]bool{}, timers: map[*plan.Stage]int{}, active: map[string]bool{},
	}
	for _, s := range g.Stages {
		r.Outputs[nameOf(s)] = nil
	}
	return r
}

// nameOf returns the operator that a stage is, or is a part of, as the topology file names it.
func nameOf(s *plan.Stage) string { return cmp.Or(s.Op.Of, s.Op.Name) }

// emitted takes the output of a stage.
func (r *recorder) emitted(s *plan.Stage, records []record.Record, now time.Time) {
	if len(records) > 0 {
		r.active[s.Op.Name] = true
	}
	if r.graph.ClockOf(s) != nil { // which passes them on, and knows which are late or have no time
		return
	}
	for _, out := range records {
		switch {
		case strings.HasPrefix(out.Port, "#"), out.Port == "" && s.Op.Of != "", out.Port == record.LatePort && s.KeepsLate():
			continue
		case out.Port == "" && s.Op.Time != nil && out.Behind() != record.Dawn:
			r.add(s, record.LatePort, out.Data, now)
		}
		r.add(s, out.Port, out.Data, now)
	}
}

// setAside takes the late records that a window has kept. They are whole, unlike those that it emits for nobody to read.
func (r *recorder) setAside(s *plan.Stage, rejects []*wire.Reject, now time.Time) {
	for _, reject := range rejects {
		if reject.LateFor != nil {
			r.add(s, record.LatePort, reject.Data, now)
		}
	}
}

func (r *recorder) add(s *plan.Stage, port string, data []byte, now time.Time) {
	if r.used += (record.Record{Data: data}).Size(); r.used > r.memory {
		r.err = fmt.Errorf("%w: its operators emit more than %d MB in all; give fewer records, or wait less", ErrLimit, r.memory>>20)
		return
	}
	name := topology.Input{Operator: nameOf(s), Port: port}.String()
	if _, begun := r.fresh[name]; !begun {
		r.fresh[name] = len(r.Outputs[name])
	}
	r.Outputs[name] = append(r.Outputs[name], Output{TestOutput: api.TestOutput{Record: bytes.Clone(data), Time: now.UTC()}})
}

func (r *recorder) logged(s *plan.Stage, level, text string, now time.Time) {
	if len(r.Logs) < maxLogs {
		r.Logs = append(r.Logs, api.LogLine{Time: now.UTC(), Operator: nameOf(s), Level: level, Text: text})
	}
}

// ran takes a job that a stage starts.
func (r *recorder) ran(s *plan.Stage, job work.Job) {
	if r.keys[s] == nil {
		r.keys[s] = map[string]bool{}
	}
	for _, key := range job.Keys {
		r.keys[s][key.Key] = true
	}
	if job.Hook == work.OnTimer && !s.EventTimers() {
		if r.timers[s]++; r.timers[s] > maxTimers {
			r.err = fmt.Errorf("%w: the timers of %s have fired %d times while no time passed; set them with a delay", ErrLimit, s.Name, maxTimers)
		}
	}
}

// closeMoment gives the moment's records their strands, and reports whether anything happened in it.
func (r *recorder) closeMoment() bool {
	for name, first := range r.fresh {
		operator, _, _ := strings.Cut(name, ".")
		strand := r.strandOf(cmp.Or(r.graph.Stage(name), r.graph.Stage(operator))) // another topology's stream has a dot in its name
		for n := first; n < len(r.Outputs[name]); n++ {
			r.Outputs[name][n].Strand = strand
		}
	}
	stirred := len(r.fresh)+len(r.keys) > 0
	clear(r.fresh)
	clear(r.keys)
	clear(r.timers)
	clear(r.active)
	return stirred
}

// strandOf names the one source or key that all of a stage's output in this moment has come from, if there is one.
func (r *recorder) strandOf(s *plan.Stage) string {
	sorts := s.Step() != nil && s.Step().Over != nil && s.Partitions == 1
	inputs := slices.DeleteFunc(slices.Clone(s.Op.From), func(in topology.Input) bool { return !r.active[in.Operator] })
	switch keys := slices.Collect(maps.Keys(r.keys[s])); {
	case s.Kind == plan.Source, sorts:
		return s.Name
	case len(keys) == 1:
		return s.Name + " " + keys[0]
	case s.Kind != plan.Keyed && len(inputs) == 1:
		return r.strandOf(r.graph.Stage(inputs[0].Operator))
	}
	return ""
}
