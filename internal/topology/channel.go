package topology

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// Streams of other topologies. Each that is read becomes a source with the
// stream's own name, which is what its readers then see as their input.

// Channel returns the stream of another topology that op brings in, or nil.
func (op *Operator) Channel() *Channel {
	if op.Source == nil || op.Source.Type != TypeChannel {
		return nil
	}
	return op.Source.Channel
}

// channelOf reads an input that names no operator here.
func channelOf(in Input) *Channel { return &Channel{Topology: in.Operator, Input: parseInput(in.Port)} }

func (c *Channel) wellNamed() bool {
	return isName(c.Topology) && isName(c.Operator) && (c.Port == "" || isName(c.Port))
}

func (op *Operator) checkChannel(r *report) {
	c := op.Source.Channel
	if c == nil || !c.wellNamed() {
		r.at(op, "source", "the channel names no stream; write `from: topology.operator`")
	} else if step := c.Need.Step(); step != nil {
		if err := step.Check(); err != nil {
			r.at(op, "source", "%v; deploy it again", err)
		}
	}
}

// reachable says why an input that names no operator here is not another
// topology's stream either, if it is not.
func (t *Topology) reachable(in Input) error {
	switch {
	case !channelOf(in).wellNamed() || strings.HasSuffix(in.Port, "."):
		return fmt.Errorf("%s cannot name a stream; write operator, operator.port, topology.operator or topology.operator.port", quote(in.String()))
	case in.Operator == t.Name:
		return fmt.Errorf("%q is this topology; write just %q, or give it another `name:`", t.Name, in.Port)
	}
	for _, op := range t.Operators {
		hasPort := in.Port == record.ErrorsPort || in.Port == record.LatePort || op.Script != nil && isName(in.Port)
		if hasPort && mistyped(in.Operator, op.Name) {
			return fmt.Errorf("there is no operator %q; did you mean \"%s.%s\"? To read a topology called %[1]q, give %[2]q a name less like it", in.Operator, op.Name, in.Port)
		}
	}
	return nil
}

// mistyped is stricter than suggest, since it refuses what may be right. It
// allows for the case, and for one slip or a pair of letters out of order.
func mistyped(word, name string) bool {
	word, name = strings.ToLower(word), strings.ToLower(name)
	letters := func(s string) []byte { return slices.Sorted(slices.Values([]byte(s))) }
	distance := levenshtein.ComputeDistance(word, name)
	return distance == 0 || len(name) > 2 && (distance == 1 || distance == 2 && slices.Equal(letters(word), letters(name)))
}

// subscribes reports whether in is another topology's stream, and t reads it.
func (t *Topology) subscribes(in Input) bool {
	return in.Port != "" && t.Operator(in.Operator) == nil && t.read()[in]
}

func (t *Topology) replaceChannel(stream, file string) error {
	source, err := t.replacement(nil, file)
	if err != nil {
		return t.Errorf(nil, "--from: %v", err)
	}
	standIns := map[string]*Connector{stream: source}
	maps.Copy(standIns, t.standIns)
	t.standIns = standIns
	return nil
}

// cover returns a selection that serves the readers of both a and b.
func cover(a, b query.Selection) (both query.Selection) {
	for _, condition := range a.Filter {
		if slices.Contains(b.Filter, condition) {
			both.Filter = append(both.Filter, condition)
		}
	}
	if len(a.Fields) > 0 && len(b.Fields) > 0 {
		both.Fields = union(a.Fields, b.Fields)
	}
	return both
}
