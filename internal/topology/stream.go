package topology

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
)

// The settings that describe an operator's output to the queries that read it:
// its event time, and what a join keeps of it.

// streamKeys may be written inside `source:` or beside it.
func streamKeys(op *Operator) setters {
	keys := setters{
		"time": func(v value) {
			if op.Time = (&Time{Adaptive: true}); v.isText() {
				v.mismatch("a mapping, such as {field: date, lateness: 1m}")
			} else {
				v.mapping(timeKeys(op.Time))
			}
		},
		"table": func(v value) { op.Table = v.boolean() },
		"ttl":   func(v value) { op.TTL = v.duration() },
		"primary_key": func(v value) {
			if op.PrimaryKey = v.texts(); len(op.PrimaryKey) == 0 {
				v.mismatch("at least one field")
			}
		},
	}
	for key, store := range keys {
		keys[key] = func(v value) {
			if op.has(key) && op.has("source."+key) {
				v.report.add(v.Line, "%s is both inside `source:` and beside it; keep one", v.key)
			}
			store(v)
		}
	}
	return keys
}

func timeKeys(t *Time) setters {
	return setters{
		"field":    func(v value) { t.Field = v.text() },
		"format":   func(v value) { t.Format = v.text() },
		"tz":       func(v value) { t.TZ = v.zone() },
		"idle":     func(v value) { t.Idle = v.duration() },
		"lateness": func(v value) { t.Lateness, t.Adaptive = v.durationOrZero(), false },
	}
}

func (v value) zone() string {
	name := v.text()
	if _, err := timestamp.Zone(name); err != nil {
		v.report.add(v.Line, "%v", err)
	}
	return name
}

// where returns the path at which the file has one of the streamKeys.
func (op *Operator) where(key string) string {
	if op.has("source." + key) {
		return "source." + key
	}
	return key
}

func isField(path string) bool { return !slices.Contains(strings.Split(path, "."), "") }

func (op *Operator) checkStream(r *report) {
	if t := op.Time; t != nil {
		if op.Sink != nil && !op.has("time") || !isField(t.Field) {
			r.at(op, op.where("time"), "`time:` names no field of its output; write `field:` with a name, or a.b for a nested one")
		}
		if _, err := timestamp.New(t.Format, time.UTC); err != nil {
			r.at(op, op.where("time.format"), "%v", err)
		}
	}
	for i, field := range op.PrimaryKey {
		if !isField(field) || slices.Index(op.PrimaryKey, field) < i {
			r.at(op, op.where("primary_key"), "%s is repeated or has an empty part; list each field once, as a name or as a.b", quote(field))
		}
	}
}

// tables tells which operators of a sorted topology are tables: those that say
// so, and those that read only tables.
func (t *Topology) tables() map[string]bool {
	tables := map[string]bool{}
	for _, op := range t.Operators {
		inputs := op.reads()
		tables[op.Name] = op.Table || len(inputs) > 0 && !slices.ContainsFunc(inputs, func(in Input) bool { return !tables[in.Operator] })
	}
	return tables
}

// checkTables refuses, in an expanded topology, a join that would wait for ever.
//
// A join takes nothing else until its tables have ended, which holds up the
// sources of its other inputs. So those sources wait for the tables' sources,
// and none may come to wait for itself.
func (t *Topology) checkTables(r *report) {
	type wait struct {
		join *Operator
		upon []string
	}
	var (
		sources = map[string][]string{} // that must end before an operator does
		drivers = map[string][]string{} // that stop when an operator's output is not taken
		waits   = map[string][]wait{}   // by source
	)
	for _, op := range t.Operators {
		var tables, others []string
		for _, in := range op.From {
			if op.readsAsTable(in) {
				tables = union(tables, sources[in.Operator])
			} else {
				others = union(others, drivers[in.Operator])
			}
			sources[op.Name] = union(sources[op.Name], sources[in.Operator])
		}
		if op.Step == nil || !op.Step.Final() { // which takes all its input before it has any output
			drivers[op.Name] = others
		}
		if len(op.From) == 0 {
			sources[op.Name], drivers[op.Name] = []string{op.Name}, []string{op.Name}
		}
		for _, name := range others {
			waits[name] = append(waits[name], wait{op, tables})
		}
		if i := slices.IndexFunc(sources[op.Name], t.endless); i >= 0 && op.Table && !op.Source.IsTable() {
			r.at(op, op.where("table"), "a table is read to its end, and %q may never end; remove `table:`, and give it a `primary_key:` to keep the latest row for each key", sources[op.Name][i])
		}
	}
	for _, source := range t.Operators {
		seen := map[string]bool{}
		for queue := []string{source.Name}; len(queue) > 0 && !r.failed(); queue = queue[1:] {
			for _, w := range waits[queue[0]] {
				if slices.Contains(w.upon, source.Name) {
					query := t.Operator(cmp.Or(w.join.Of, w.join.Name))
					r.at(query, "query", "the join reads its table to the end first, but that comes from %q, which it also holds up meanwhile; give the table a source of its own, even if that reads the same file", source.Name)
					return
				}
				for _, name := range w.upon {
					if !seen[name] {
						seen[name], queue = true, append(queue, name)
					}
				}
			}
		}
	}
}

func (op *Operator) readsAsTable(in Input) bool {
	return op.Step != nil && slices.Contains(op.Step.Tables(), in.Operator)
}

func (t *Topology) endless(source string) bool {
	op := t.Operator(source)
	return op.Sensor() || op.Channel() != nil || op.Source.Networked() && !op.Source.ReadOnce() || op.Source != nil && op.Source.Follow
}

// union returns the sorted names that are in a or b.
func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// checkArrivalTimes refuses a finite file whose records reach a window with no time of their own,
// since all of them would fall in the few seconds that it takes to read. A file that has a `rate`
// is a replay.
func (t *Topology) checkArrivalTimes(r *report) {
	windowed := map[string]bool{} // the times of its output matter
	for _, op := range slices.Backward(t.Operators) {
		inherits := windowed[op.Name] && op.Time == nil
		for _, in := range op.From {
			if op.Step == nil || !slices.Contains(op.Step.Tables(), in.Operator) {
				windowed[in.Operator] = windowed[in.Operator] || inherits || op.Step != nil && op.Step.Windowed()
			}
		}
		if inherits && op.Source.Finite() && op.Source.Rate == 0 && !op.Table {
			r.at(op, "source", "a window needs the times of its records, and a file is read all at once; "+
				"name their field with `time: {field: FIELD}`, or for `wlsp2p query` with --time %s=FIELD", op.Name)
		}
	}
}
