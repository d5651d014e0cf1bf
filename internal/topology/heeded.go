package topology

import (
	"reflect"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query"
)

// Which queries use an operator's `primary_key` and `ttl`, and which would need one.

func (op *Operator) joinSettings() (settings []setting) {
	if len(op.PrimaryKey) > 0 {
		settings = append(settings, setting{op.Name, "primary_key"})
	}
	if op.TTL > 0 {
		settings = append(settings, setting{op.Name, "ttl"})
	}
	return settings
}

// noteJoined notes the settings of op's streams without which it would compile
// to other steps. So the compiler alone knows which joins use them.
func (x *expansion) noteJoined(op *Operator) {
	sameStep := func(a, b query.Part) bool { return reflect.DeepEqual(a.Step, b.Step) }
	for _, in := range op.reads() {
		if from := x.written.Operator(in.Operator); from != nil {
			for _, s := range from.joinSettings() {
				graph, err := x.compile(op, setting{}, 0)
				other, otherErr := x.compile(op, s, 0)
				x.joined[s] = x.joined[s] || err != nil || otherErr != nil || !slices.EqualFunc(graph.Parts, other.Parts, sameStep)
			}
		}
	}
}

// ttlOf returns after how long a query forgets an idle key, and the setting that says
// so: its own, or else that of a stream. One that a join uses is for that join alone.
func (x *expansion) ttlOf(op *Operator) (time.Duration, setting) {
	for _, in := range append([]Input{{Operator: op.Name}}, op.reads()...) {
		from, s := x.written.Operator(in.Operator), setting{in.Operator, "ttl"}
		if from != nil && in.Port == "" && from.TTL > 0 && !x.joined[s] {
			return from.TTL, s
		}
	}
	return 0, setting{}
}

func (x *expansion) checkHeeded() {
	for _, op := range x.written.Operators {
		for _, s := range op.joinSettings() {
			switch {
			case x.heeded[s] || x.written.edited:
			case x.tables[op.Name]:
				x.at(op, op.where(s.key), "`%s:` means nothing on a table, since a join keeps all its rows; remove it", s.key)
			case s.key == "ttl":
				x.at(op, op.where(s.key), "`ttl:` says how long a join keeps its latest rows, or a query its idle keys, and no query here keeps any for ever; remove it")
			default:
				x.at(op, op.where(s.key), "`%s:` says which of its latest rows a join keeps, and no join here keeps its rows that way; remove it, or move it to a stream that is joined with another, without WITHIN", s.key)
			}
		}
	}
}

// downstream tells which operators of a sorted topology come from a source that is so, or from another topology.
func (t *Topology) downstream(is func(source string) bool) map[string]bool {
	found := map[string]bool{}
	for _, op := range t.Operators {
		inputs := op.reads()
		found[op.Name] = len(inputs) == 0 && is(op.Name) ||
			slices.ContainsFunc(inputs, func(in Input) bool { return found[in.Operator] || t.Operator(in.Operator) == nil })
	}
	return found
}

// Growth says, of an expanded topology, where a query's state would grow for as long as its input lasts.
func (t *Topology) Growth() (notes []string) {
	live := t.downstream(func(source string) bool { op := t.Operator(source); return !op.Source.Finite() && !op.Table })
	for _, op := range t.Operators {
		if op.Step != nil && live[op.Name] {
			if growth := op.Step.Growth(); growth != "" {
				notes = append(notes, op.Name+" "+growth)
			}
		}
	}
	return notes
}
