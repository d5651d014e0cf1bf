package topology

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// Expand replaces each query by its parts, and adds the operators that give
// late records and other topologies' streams. exports lists what a file of
// functions exports; it may be nil if no query has one. Expanding twice changes
// nothing, and after an error t is as it was.
func (t *Topology) Expand(exports func(path string) ([]string, error)) error {
	if t.expanded {
		return nil
	}
	if err := t.recheck(); err != nil {
		return err
	}
	t.markTables()
	out := *t
	out.Operators, out.expanded = nil, true
	x := &expansion{
		report: &report{file: t.File}, written: t, out: &out, tables: t.tables(), endless: t.downstream(t.endless),
		functions: map[string][]string{}, sides: map[Input][]Input{}, joined: map[setting]bool{}, read: t.read(),
	}
	for _, op := range t.Operators {
		if op.Functions != "" {
			names, err := exports(op.Functions)
			if err != nil {
				return err
			}
			x.functions[op.Name] = slices.DeleteFunc(names, func(name string) bool { return name == "default" })
		}
	}
	for _, op := range t.Operators {
		if op.uncompiled() {
			x.noteJoined(op)
		}
	}
	x.heeded = maps.Clone(x.joined)
	for _, op := range t.Operators {
		if op.uncompiled() {
			x.addQuery(op)
		} else {
			x.add(*op, op.From, nil)
		}
	}
	if !x.failed() {
		x.checkHeeded()
		out.check(x.report, func(string) int { return 0 })
	}
	if !x.failed() {
		out.checkTables(x.report)
		out.followTables(x.report)
	}
	if !x.failed() && !t.edited && len(t.standIns) == 0 { // in a trial, a file stands in for what may be live
		out.checkArrivalTimes(x.report)
	}
	if !x.failed() && len(t.standIns) > 0 {
		if err := out.checkFiles(); err != nil {
			return err
		}
	}
	if x.failed() {
		return x.err()
	}
	*t = out
	return nil
}

// An expansion copies operators from written to out, each after its inputs.
type expansion struct {
	*report
	written, out *Topology

	tables    map[string]bool
	functions map[string][]string // by query
	sides     map[Input][]Input   // for a side output of a query, the ports of its parts
	joined    map[setting]bool    // by some join
	heeded    map[setting]bool    // by some query
	endless   map[string]bool
	read      map[Input]bool // by some operator
}

// A setting is `primary_key` or `ttl` on an operator.
type setting struct{ operator, key string }

// add adds op, reading inputs as they were written. needs says how much of each
// it uses, and may be nil.
func (x *expansion) add(op Operator, inputs []Input, needs map[string]query.Selection) {
	op.From = nil
	for _, in := range inputs {
		from := x.written.Operator(in.Operator)
		switch {
		case from == nil && in.Port == "": // an earlier part
			op.From = append(op.From, in)
		case from == nil:
			op.From = append(op.From, x.subscribe(&op, in, needs[in.String()]))
		case from.uncompiled() && in.Port != "":
			op.From = append(op.From, x.sides[in]...)
		case from.Script != nil || in.Port != record.LatePort:
			op.From = append(op.From, in)
		}
		if from != nil && from.Time != nil && in.Port == record.LatePort {
			op.From = append(op.From, x.behind(from))
		}
	}
	x.out.Operators = append(x.out.Operators, &op)
}

// subscribe returns the source of another topology's stream, which now also
// covers reader's need.
func (x *expansion) subscribe(reader *Operator, in Input, need query.Selection) Input {
	name := in.String()
	if op := x.out.Operator(name); op == nil {
		source := &Connector{Type: TypeChannel, Channel: channelOf(in), Format: FormatJSONL}
		source.Channel.Need = need
		source = cmp.Or(x.written.standIns[name], source)
		x.out.Operators = append(x.out.Operators, &Operator{Name: name, Source: source, Browser: BrowserNever, Line: reader.Line})
	} else if c := op.Channel(); c != nil {
		c.Need = cover(c.Need, need)
	}
	return Input{Operator: name}
}

// behind returns the step that picks out the records of op that are late.
func (x *expansion) behind(op *Operator) Input {
	name := Input{op.Name, record.LatePort}.String()
	if x.out.Operator(name) == nil {
		step := &Operator{Name: name, QuerySettings: QuerySettings{Of: op.Name}, From: []Input{{Operator: op.Name}}, Step: query.Behind(), Browser: BrowserNever, Line: op.Line}
		x.out.Operators = append(x.out.Operators, step)
	}
	return Input{Operator: name}
}

func (x *expansion) addQuery(op *Operator) {
	ttl, owner := x.ttlOf(op)
	graph, err := x.compile(op, setting{}, ttl)
	if err != nil {
		x.inQuery(op, err)
		return
	}
	if slices.ContainsFunc(graph.Parts, func(p query.Part) bool { return p.Step != nil && p.Step.TTL > 0 }) {
		x.heeded[owner] = true
	}

	late, skipped := Input{op.Name, record.LatePort}, Input{op.Name, record.ErrorsPort}
	for i, part := range graph.Parts {
		made := newPart(op, part)
		if i == len(graph.Parts)-1 {
			made.Of, made.Query, made.Time, made.View, made.Table = "", op.Query, op.Time, op.View, op.Table
		}
		var inputs []Input
		for _, name := range part.From {
			inputs = append(inputs, parseInput(name))
		}
		x.add(made, inputs, graph.Needs)
		x.sides[skipped] = append(x.sides[skipped], Input{part.Name, record.ErrorsPort})
		if part.Late {
			x.sides[late] = append(x.sides[late], Input{part.Name, record.LatePort})
		}
	}
	if x.read[late] && len(x.sides[late]) == 0 && op.Time == nil {
		x.at(op, "query", "%q is read, but nothing is late for a query that does not go by event time; read the `.late` of its source", late)
	}
	if op.has("partitions") && !slices.ContainsFunc(graph.Parts, func(p query.Part) bool { return p.Key != "" && !p.Single }) {
		x.at(op, "partitions", "`partitions:` divides keys, and the query neither groups nor joins by any, or must keep its rows in one order; remove it")
	}
}

// newPart returns the operator for a part of the query op, but for its inputs.
func newPart(op *Operator, part query.Part) Operator {
	made := Operator{
		Name: part.Name, QuerySettings: QuerySettings{Of: op.Name}, Step: part.Step, KeySettings: KeySettings{Key: part.Key},
		ErrorSettings: ErrorSettings{SkipErrors: op.SkipErrors, KeepErrors: op.KeepErrors}, Place: op.Place, Browser: BrowserNever, Line: op.Line,
	}
	switch {
	case part.Step == nil:
		// It stands beside the module, so that its bundle is the same in any folder.
		folder, module := filepath.Split(op.Functions)
		made.Script = &Script{Path: folder + op.Name + ".query", Code: part.Script("./" + module), Line: 1}
		made.Timeout = cmp.Or(op.Timeout, defaultTimeout)
	case part.Single && part.Key != "":
		made.Partitions = 1
	case part.Key != "":
		made.Partitions = cmp.Or(op.Partitions, defaultPartitions)
	}
	made.lines = maps.Clone(op.lines)
	delete(made.lines, "partitions")
	return made
}

// compile compiles op's query, as if one setting were not there.
func (x *expansion) compile(op *Operator, without setting, ttl time.Duration) (*query.Graph, error) {
	var refusal error // why the last name was no stream, if it is more than unknown
	env := query.Env{Name: op.Name, Functions: x.functions[op.Name], KeepLate: x.read[Input{op.Name, record.LatePort}], Zone: x.written.TZ, TTL: ttl}
	env.Resolve = func(name string) (query.Stream, bool) {
		in := parseInput(name)
		from, err := x.written.Operator(in.Operator), x.written.readable(in)
		if err != nil {
			if from != nil || in.Port != "" {
				refusal = err
			}
			return query.Stream{}, false
		}
		stream := query.Stream{Name: name, Remote: from == nil, Table: x.tables[in.Operator], Live: from == nil || x.endless[in.Operator]}
		if from != nil && in.Port == "" {
			stream.Headed = from.Source != nil && from.Source.Format == FormatCSV
			if from.Time != nil {
				stream.TimeField = from.Time.Field
			}
			if without != (setting{name, "primary_key"}) {
				stream.PrimaryKey = from.PrimaryKey
			}
			if without != (setting{name, "ttl"}) {
				stream.TTL = from.TTL
			}
		}
		return stream, true
	}
	for _, other := range x.written.Operators {
		if other != op && other.Sink == nil {
			env.Streams = append(env.Streams, other.Name)
		}
	}
	graph, err := query.Compile(op.Query, env)
	if fault, ok := errors.AsType[*query.Error](err); ok && refusal != nil {
		fault.Message = refusal.Error()
	}
	return graph, err
}
