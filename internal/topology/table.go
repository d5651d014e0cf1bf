package topology

import (
	"cmp"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// Tables that a network source reads again, and gives as changes. See record's table.go.

// The option that tells a source that it is such a table, and its values.
const (
	tableOption = "table"
	readAgain   = "again"
	readOnce    = "once"
)

// IsTable reports whether c, which may be nil, gives the changes of a table.
func (c *Connector) IsTable() bool { return c != nil && c.Options[tableOption] != "" }

// ReadOnce reports whether c is such a table that ends after its first reading.
func (c *Connector) ReadOnce() bool { return c != nil && c.Options[tableOption] == readOnce }

// markTables tells those sources that they are tables. Beside nothing but files they are read once, so that the job ends.
func (t *Topology) markTables() {
	streams := slices.DeleteFunc(slices.Clone(t.Operators), func(op *Operator) bool { return op.Table || op.Query != "" || len(op.From) > 0 })
	finite := len(streams) > 0 && !slices.ContainsFunc(streams, func(op *Operator) bool { return !op.Source.Finite() || op.Source.Rate > 0 })
	for in := range t.read() {
		finite = finite && t.Operator(in.Operator) != nil // or else it is another topology's
	}
	for _, op := range t.Operators {
		if op.Table && op.Source != nil && op.Source.Abilities.Table {
			op.Source.SetOption(tableOption, map[bool]string{true: readOnce, false: readAgain}[finite])
		}
	}
}

// followTables has the joins of an expanded topology hear of the rows that go from such tables.
//
// A row that goes must take the way that it came by, and the mark that ends a change must reach the join. So only
// steps that answer a row in one way may lie between, and nothing may put a clock behind the source.
func (t *Topology) followTables(r *report) {
	for _, table := range t.Operators {
		if !table.Source.IsTable() {
			continue
		}
		behind := t.downstream(func(source string) bool { return source == table.Name })
		joined := slices.ContainsFunc(t.Operators, func(op *Operator) bool {
			return slices.ContainsFunc(op.From, func(in Input) bool { return behind[in.Operator] && op.readsAsTable(in) })
		})
		if table.Time != nil || len(table.Place.Each) > 0 {
			r.at(table, table.where("table"), "a table that is read again takes neither `time:` nor `place.each`; remove that")
		}
		for _, reader := range t.readersOf(table.Name) {
			switch {
			case !joined || reader.Sink != nil:
			case t.leadsToJoin(reader):
				reader.From = append(reader.From, Input{table.Name, record.GonePort})
			default:
				r.at(t.Operator(cmp.Or(reader.Of, reader.Name)), "", "the table %q is read again, and its changes must go straight into its joins; "+
					"do the rest in its own `query:`, or give this operator a source of its own", table.Name)
			}
		}
	}
}

// readersOf returns those of an operator's main output.
func (t *Topology) readersOf(name string) []*Operator {
	return slices.DeleteFunc(slices.Clone(t.Operators), func(op *Operator) bool { return !slices.Contains(op.From, Input{Operator: name}) })
}

// leadsToJoin reports whether op is a pure step whose output only a join reads, as a table, perhaps by way of more such steps.
func (t *Topology) leadsToJoin(op *Operator) bool {
	readers := t.readersOf(op.Name)
	if op.Step == nil || op.Key != "" || op.Step.Impure() || op.Time != nil || len(op.From) != 1 || len(readers) != 1 {
		return false
	}
	next := readers[0]
	return next.readsAsTable(Input{Operator: op.Name}) && next.Step.Sorted == nil || t.leadsToJoin(next)
}
