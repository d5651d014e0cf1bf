package topology

import (
	"encoding/json"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query"
)

// An Operator is one node of a topology. It has exactly one of Source, Script, Step, Lookup and
// Sink. A query is compiled into several, of which the last has its name.
//
// The settings that only some kinds have are in embedded structs. JSON flattens those, in this order.
type Operator struct {
	Name   string      `json:"name"`
	From   []Input     `json:"from,omitempty"`
	Source *Connector  `json:"source,omitempty"`
	Script *Script     `json:"script,omitempty"`
	Step   *query.Step `json:"step,omitempty"`
	Sink   *Connector  `json:"sink,omitempty"`
	Lookup *Lookup     `json:"lookup,omitempty"`

	QuerySettings
	OutputSettings
	KeySettings
	Params json.RawMessage `json:"params,omitempty"` // of a script
	ErrorSettings
	ScriptSettings
	Browser Browser `json:"browser"`
	Place   Place   `json:"place,omitzero"`
	View    *View   `json:"view,omitempty"`
	OutageSettings

	Line  int            `json:"-"` // of its name in the topology file; 0 if it is not from one
	lines map[string]int // of the settings under it, by paths such as source.types.zip or from.0
}

// QuerySettings belong to a query, and to the operators that it is compiled into.
type QuerySettings struct {
	Of        string   `json:"of,omitempty"`    // the operator that the compiler made it for
	Query     string   `json:"query,omitempty"` // the text, on a query's last operator
	Functions string   `json:"-"`               // the absolute path of a query's module
	passage   *passage // where Query is in the topology file
}

// OutputSettings describe an operator's output to the queries that read it. A sink has none.
// Only Time is stored, since Expand compiles the others into steps.
type OutputSettings struct {
	Time       *Time         `json:"time,omitempty"` // nil for arrival at a source, or its input's
	Table      bool          `json:"-"`
	PrimaryKey []string      `json:"-"`
	TTL        time.Duration `json:"-"`
}

// KeySettings belong to a stateful script or step.
type KeySettings struct {
	Key        string `json:"key,omitempty"`        // a field, or a.b for a nested one
	Partitions int    `json:"partitions,omitempty"` // set whenever Key is
}

// ErrorSettings say what becomes of a record that an operator cannot handle.
type ErrorSettings struct {
	SkipErrors bool    `json:"skip_errors,omitempty"` // it goes to the errors port
	KeepErrors bool    `json:"keep_errors,omitempty"` // it is set aside in the ledger
	OnError    OnError `json:"-"`                     // as written, if it was
}

// ScriptSettings say how a script is run. A lookup may also state Deterministic.
type ScriptSettings struct {
	Timeout       time.Duration `json:"timeout,omitempty"` // for one record; set on every script
	Workers       int           `json:"workers,omitempty"` // 0: as many as the peer has cores
	Deterministic *bool         `json:"deterministic,omitempty"`
}

// OutageSettings say what a network connector, a lookup or a slow consumer does while it cannot go on.
type OutageSettings struct {
	Retry  *Retry  `json:"retry,omitempty"`
	Buffer *Buffer `json:"buffer,omitempty"`
}
