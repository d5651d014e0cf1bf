// Package query compiles the query language to a graph of steps, and runs them.
// docs/queries.md and the pages that it lists describe the language. The work is done by:
//
//	syntax     text to trees, and back
//	planner    a tree to steps
//	step       what a step is, and how it runs
//	expr       expressions, functions and aggregates, as closures
//	value      values, and finding them in JSON
//	timestamp  times and spans
//	pack       the bytes of a key's state
//	suggest    what a misspelled name was meant to be
package query

import (
	"github.com/wlsp2p/wlsp2p/internal/query/planner"
	"github.com/wlsp2p/wlsp2p/internal/query/step"
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
)

type (
	// An Env is what surrounds a query.
	Env = planner.Env
	// A Stream is something that a query can name after FROM.
	Stream = planner.Stream
	// A Part is one operator of a compiled query.
	Part = planner.Part
	// A Step is what a Part does. Its JSON is stored in ledgers.
	Step = step.Step
	// A Program runs a Step.
	Program = step.Program
	// An Error is a fault at a place in a query.
	Error = syntax.Error
)

// A Graph is a compiled query.
type Graph struct {
	Parts []Part               // the last is the result
	Needs map[string]Selection // by stream
}

// Compile returns the graph of a query, or an *Error.
func Compile(text string, env Env) (*Graph, error) {
	q, err := syntax.Parse(text)
	if err != nil {
		return nil, err
	}
	var parts []Part
	if err := syntax.Catch(text, func() { parts = planner.Plan(q, env) }); err != nil {
		return nil, err
	}
	return &Graph{Parts: parts, Needs: needs(parts)}, nil
}

// Streams returns the names of the streams that a query reads, each once, or a syntax *Error.
func Streams(text string) (names []string, err error) {
	q, err := syntax.Parse(text)
	if err != nil {
		return nil, err
	}
	return q.Streams(), nil
}

var everything = []step.Column{{Expr: "$", Spread: true}}

// Behind returns the step that passes only the records that are behind a watermark.
func Behind() *Step { return &Step{Version: step.Version, Behind: true, Select: everything} }

// Combined reports whether a row that goes from a step to the next was made by combining.
func Combined(row []byte) bool { return step.Combined(row) }

// Rows returns how many rows one that goes from a step to the next stands for.
func Rows(row []byte) int { return step.Rows(row) }

// NewProgram prepares s to run as the named operator.
func NewProgram(s *Step, operator string, skipErrors bool) (*Program, error) {
	return step.NewProgram(s, operator, skipErrors)
}
