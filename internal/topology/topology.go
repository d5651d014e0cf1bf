// Package topology reads and validates the file that describes a topology.
//
// Load gives a topology as it was written, and Expand compiles its queries and
// its references to other topologies into operators. It is then complete:
// defaults are filled in, paths are absolute, every input exists, and there is
// no cycle. Its JSON encoding is what a deploy carries and a ledger stores, so
// the field names in the tags never change.
package topology

import (
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query"
)

// A Topology is a graph of operators and the policy for running it.
type Topology struct {
	Name      string      `json:"name"`
	Operators []*Operator `json:"operators"` // each after all that it reads
	Guarantee Guarantee   `json:"guarantee"`
	Weights   Weights     `json:"weights"`

	TZ string `json:"tz,omitempty"` // an IANA name; empty is UTC

	Controller Controller `json:"controller,omitempty"`

	Priority    *Priority    `json:"priority,omitempty"`
	Utility     string       `json:"utility,omitempty"` // a user's formula
	Reconfigure *Reconfigure `json:"reconfigure,omitempty"`

	// Sources is the hash of the archive that the console edits. It needs no
	// format of its own: a peer that ignores it runs the topology just as well.
	Sources string `json:"sources,omitempty"`

	File string `json:"-"` // as given to Load; empty after Decode

	Connectors Registry `json:"-"` // that it may name; nil after Decode

	Certificates map[string]string `json:"-"` // what Load took from PEM files, by their absolute paths

	set      map[string]string     // as given to LoadWith
	format   int                   // of the description that it was decoded from
	expanded bool                  // by Expand, or before it was encoded
	settled  bool                  // by settleErrors
	edited   bool                  // by ReplaceSource, which may drop what gave a setting its meaning
	standIns map[string]*Connector // files that ReplaceSource put in place of channels
}

// Guarantee is what a topology promises about its results after a fault.
type Guarantee string

// The guarantees.
const (
	ExactlyOnce Guarantee = "exactly-once"
	AtLeastOnce Guarantee = "at-least-once"
)

// Controller says who moves and clones a topology's operators.
type Controller string

// The controllers. Random and reverse are baselines for experiments.
const (
	Ranking Controller = "" // written `ranking`
	Manual  Controller = "manual"
	Random  Controller = "random"
	Reverse Controller = "reverse"
)

// Weights scale the terms of a peer's rank.
type Weights struct {
	Energy float64 `json:"energy"`
	CPU    float64 `json:"cpu"`
	Cost   float64 `json:"cost"`
}

// Time says how to find a record's event time, and how long to wait for stragglers.
type Time struct {
	Field    string        `json:"field"` // a.b for a nested one
	Format   string        `json:"format,omitempty"`
	TZ       string        `json:"tz,omitempty"` // of times without a zone, if not the topology's
	Lateness time.Duration `json:"lateness,omitempty"`
	Adaptive bool          `json:"adaptive,omitempty"` // no lateness was stated, so it follows from the records
	Idle     time.Duration `json:"idle,omitempty"`     // the silence after which it follows the clock
}

// A Channel is an output of another topology.
type Channel struct {
	Topology string `json:"topology"`
	Input
	Need query.Selection `json:"need,omitzero"` // the least that its readers need; they may get more
}

// An Input is one output of another operator. Until Expand, one that names no
// operator is another topology's: {"other", "op"} or {"other", "op.port"}.
type Input struct {
	Operator string `json:"operator"`
	Port     string `json:"port,omitempty"` // a side output; empty for the main one
}

// A Script is where an operator's code comes from. Only its Hash is deployed.
type Script struct {
	Path string `json:"-"` // the script's file, or the topology file if Code is set
	Code string `json:"-"` // inline source
	Line int    `json:"-"` // the line of the topology file on which Code starts

	// Set once the script is bundled.
	Hash   string `json:"hash"`             // SHA-256 of the bundle, in hex
	Impure bool   `json:"impure,omitempty"` // it mentions the clock, randomness or meta.peer

	EventTimers bool `json:"event_timers,omitempty"` // it has setTimer({at: …})
}

// A Connector is a source or a sink.
type Connector struct {
	Type    string            `json:"type"` // a name in the registry, or a constant below
	Channel *Channel          `json:"channel,omitempty"`
	Kind    string            `json:"kind,omitempty"`    // of a sensor
	Path    string            `json:"path,omitempty"`    // absolute, on the deploying machine; empty if it is Hosted
	Written string            `json:"written,omitempty"` // the path as the user wrote it
	Within  string            `json:"within,omitempty"`  // a folder that it must stay under, even on its deployer
	Format  string            `json:"format"`            // jsonl, json, csv or lines
	Types   map[string]string `json:"types,omitempty"`   // CSV column to type
	Rate    float64           `json:"rate,omitempty"`    // records a second; 0 is unlimited
	Append  bool              `json:"append,omitempty"`
	Share   Share             `json:"-"` // of one instance

	Encoding  string   `json:"encoding,omitempty"`  // a WHATWG label; empty is UTF-8, or UTF-16 with a byte-order mark
	Delimiter string   `json:"delimiter,omitempty"` // one ASCII character; if empty, the header shows it
	Decimal   string   `json:"decimal,omitempty"`   // "." or ","; empty is "." unless the cells say otherwise
	Header    int      `json:"header,omitempty"`    // the CSV header's line, or NoHeader; 0 is the first that is not blank
	Columns   []string `json:"columns,omitempty"`   // of a CSV file, in place of its header or first record

	Multiline string `json:"multiline,omitempty"` // the expression that matches the first line of each record
	Start     string `json:"start,omitempty"`     // of a file source: "end" or a time; empty is the beginning

	// Trial marks a sink that discards in place of the real one, and logs the first records that it gets.
	Trial bool `json:"trial,omitempty"`
	// SetAside has a file sink that starts anew rename what is there, as one behind a live source does.
	SetAside bool `json:"set_aside,omitempty"`

	Follow bool `json:"follow,omitempty"` // a file source waits for more at the end
	Remote

	Abilities Abilities `json:"abilities,omitzero"`
}

// NoHeader is the Header of a CSV file that has none.
const NoHeader = -1

// The types of source that are part of the engine, and in no registry.
const (
	TypeSensor  = "sensor"
	TypeChannel = "channel" // made by the compiler, for `from: topology.operator`
)

// The kinds of sensor. Each is also a capability of the tabs that have it.
const (
	SensorMotion      = "motion"
	SensorGeolocation = "geolocation"
	SensorCamera      = "camera"
)

// The formats of a connector.
const (
	FormatJSONL = "jsonl"
	FormatJSON  = "json"
	FormatCSV   = "csv"
	FormatLines = "lines"

	FormatParquet = "parquet" // only of files
)

// The types of a CSV column.
const (
	ColumnString  = "string"
	ColumnNumber  = "number"
	ColumnBoolean = "boolean"
	ColumnJSON    = "json"
)

// Browser says whether an operator may run in a browser peer.
type Browser string

// The values of `browser:`.
const (
	BrowserNever Browser = "never"
	BrowserAllow Browser = "allow"
	BrowserOnly  Browser = "only"
)

// Place constrains the peers of an operator. An entry of Allow or Deny is a
// peer's name or id, an IP address or range, or a label as key=value.
type Place struct {
	Requires []string `json:"requires,omitempty"`
	Allow    []string `json:"allow,omitempty"`
	Deny     []string `json:"deny,omitempty"`
	Each     []string `json:"each,omitempty"` // a source runs on every peer that one of these names
}

// New returns a topology with the default policy, for Expand to check.
func New(name string, operators ...*Operator) *Topology {
	return &Topology{Name: name, Operators: operators, Guarantee: ExactlyOnce, Weights: Weights{1, 1, 1}}
}

// Operator returns the operator of that name, or nil.
func (t *Topology) Operator(name string) *Operator {
	for _, op := range t.Operators {
		if op.Name == name {
			return op
		}
	}
	return nil
}
