// Package query compiles the query language to steps, and runs them.
package query

import (
	"errors"
	"fmt"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
)

// A Stream is something that a query can name after FROM.
type Stream struct {
	Name       string
	Table      bool
	PrimaryKey []string
	TTL        time.Duration
	Remote     bool // it is topology.operator
}

// An Env is what surrounds a query.
type Env struct {
	Name      string                           // of the query's operator
	Resolve   func(name string) (Stream, bool) // "flights", "late.errors", "other.op"
	Streams   []string                         // for suggestions
	Functions []string                         // exported by `functions:`
	KeepLate  bool                             // something reads NAME.late
}

// A Part is one operator of a compiled query.
type Part struct {
	Name   string
	From   []string                   // streams as resolved, or earlier parts
	Step   *Step                      // nil for a part that calls user-defined functions
	Key    string                     // the field of its input that keys it; "" if stateless
	Single bool                       // it has only one key, so one partition will do
	Script func(module string) string // for a nil Step: the source of its script, which imports the user's module
	Late   bool                       // it has the port `late`
}

// A Graph is a compiled query.
type Graph struct {
	Parts []Part               // the last is the result
	Needs map[string]Selection // by stream
}

// An Error is a fault at a place in a query.
type Error struct {
	Line, Column int // from 1
	Message      string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
}

// Compile returns the graph of a query, or an *Error.
func Compile(text string, env Env) (*Graph, error) { return nil, errors.ErrUnsupported }

// Streams returns the names after FROM and JOIN.
func Streams(text string) ([]string, error) { return nil, errors.ErrUnsupported }

// Behind returns the step that passes only the records that are behind a watermark.
func Behind() *Step { return &Step{} }

// A Program runs a step.
type Program struct{}

// NewProgram prepares s to run as the named operator.
func NewProgram(s *Step, operator string, skipErrors bool) (*Program, error) {
	return nil, errors.ErrUnsupported
}

// Run is safe for concurrent use.
func (p *Program) Run(job work.Job) work.Result { return work.Result{} }

// Covers reports whether a reader with a need can build on a stream of s.
func (s Selection) Covers(need Selection) bool { return false }

// Widen returns the selection with the same filter and the fields of both.
func (s Selection) Widen(need Selection) (Selection, bool) { return s, false }

// Step returns the step that selects s, or nil for the zero Selection.
func (s Selection) Step() *Step { return nil }

func (s Selection) String() string { return "" }
