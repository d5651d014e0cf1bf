package topology

import (
	"errors"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/query"
)

// Queries as they are written, and the steps that they become.

// uncompiled reports whether op is a query that Expand has yet to compile.
func (op *Operator) uncompiled() bool { return op.Query != "" && op.Step == nil && op.Script == nil }

// reads returns op's inputs, which for a query are in its text.
func (op *Operator) reads() []Input {
	if !op.uncompiled() {
		return op.From
	}
	names, _ := query.Streams(op.Query) // checkQuery reports the error
	inputs := make([]Input, len(names))
	for i, name := range names {
		inputs[i] = parseInput(name)
	}
	return inputs
}

// read returns the streams that some operator reads. It parses every query.
func (t *Topology) read() map[Input]bool {
	read := map[Input]bool{}
	for _, op := range t.Operators {
		for _, in := range op.reads() {
			read[in] = true
		}
	}
	return read
}

func (op *Operator) checkQuery(r *report) {
	if op.has("from") {
		r.at(op, "from", "a query reads the streams that it names after FROM; remove `from:`")
	}
	op.refuse(r, "a query", "params", "browser", "key", "workers", "deterministic")
	if op.Functions == "" {
		op.refuse(r, "a query without `functions:`", "timeout")
	}
	if _, err := query.Streams(op.Query); err != nil {
		r.inQuery(op, err)
	}
}

func (op *Operator) checkStep(r *report) {
	if err := op.Step.Check(); err != nil {
		r.at(op, "query", "%v; deploy it again", err)
		return
	}
	for _, table := range op.Step.Tables() {
		if !slices.ContainsFunc(op.From, func(in Input) bool { return in.Operator == table }) {
			r.at(op, "query", "it waits for the table %s, which it does not read; deploy it again", quote(table))
		}
	}
}

// inQuery adds a mistake in op's query, at its place in the file.
func (r *report) inQuery(op *Operator, err error) {
	fault, ok := errors.AsType[*query.Error](err)
	if !ok {
		r.at(op, "query", "%v", err)
		return
	}
	mistake := &Error{File: r.file, Line: fault.Line, Column: fault.Column, Message: fault.Message}
	lines := strings.Split(op.Query, "\n")
	if op.passage != nil {
		lines = op.passage.lines
		mistake.Line, mistake.Column = op.passage.locate(fault.Line, fault.Column)
		mistake.Message = "operator " + quote(op.Name) + ": " + fault.Message
	}
	if 0 < mistake.Line && mistake.Line <= len(lines) {
		mistake.Text = lines[mistake.Line-1]
	}
	r.mistakes = append(r.mistakes, mistake)
}
