// Package work is the contract between an instance, which decides what to do,
// and the scripts and connectors that do it.
package work

import (
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// MaxResult bounds the bytes of outputs and states in one Result.
const MaxResult = 32 << 20

// Hook names the function of a script that a Call is for.
type Hook uint8

// The functions that a script may export.
const (
	OnRecord Hook = iota // the default export
	OnTimer              // timer
	OnFinish             // finish
)

// A Call is one invocation of a script.
type Call struct {
	record.Record        // only Time is set unless the hook is OnRecord
	Input         string // the operator that the record came from
	Key           int    // index into Job.Keys; unused in a stateless job
}

// KeyState is all that is remembered for one key.
type KeyState struct {
	Key   string // canonical JSON
	State []byte // JSON; nil when there is none
	Timer int64  // when its timer is due, in Unix milliseconds; 0 when there is none
}

// A Job is calls of one hook. Calls of one key run in order.
type Job struct {
	Hook  Hook
	Calls []Call
	Keys  []KeyState // each once; nil in a stateless job

	Now int64 // in Unix milliseconds; for a step, or a script on a virtual clock

	// For the steps of a query.
	Watermark int64  // in a keyed job: no more records are expected before this event time
	Last      bool   // in a stateless job, which may then be empty: a lane ends with it
	Combine   *Panes // in a stateless job, if not nil: it may make one row of those that share a key and a pane

	Editions map[string]int64 // by input: of the tables that are read again, and are whole
}

// Panes divide event time into spans whose records all count for the same windows, in
// milliseconds. With no Span there is one.
type Panes struct{ Span, Origin int64 }

// An Output is a record that a call emitted.
type Output struct {
	Call int // index into Job.Calls
	Port string
	Data []byte
	Time int64 // its event time; 0 for that of its call
}

// A Log is a line for `wlsp2p logs`.
type Log struct {
	Level string // debug, info, warn or error
	Text  string
}

// A Result is the outcome of a Job.
//
// The first Done calls were handled. Done is short of the whole job when the
// next call failed under `on_error: fail`, which sets Failure, or when the
// result would have outgrown MaxResult. Outputs then holds exactly what the
// first Done calls emitted, and Keys is void.
//
// A call that failed under `on_error: skip` counts as handled. It leaves its
// key as it was, and emits only {error, record} on record.ErrorsPort.
type Result struct {
	Done    int
	Failure string
	Outputs []Output   // ordered by Call, then as emitted
	Keys    []KeyState // parallel to Job.Keys
	Logs    []Log
}

// A Chunk is records that a source read in one go. Their Offset is unset. What
// a source skipped under `on_error: skip` is among them, as {error, record} on
// record.ErrorsPort.
type Chunk struct {
	Records    []record.Record
	Checkpoint []byte // where to resume after these records; opaque, and stored in the ledger
	Done       int64  // bytes of input read so far
	Total      int64  // bytes of input in all; 0 when unknown
	Modified   int64  // of a finite file: when it was last changed, in Unix milliseconds
	Awaited    bool   // a sender waits for their commit before it goes on
	Narrow     bool   // its records may have only the fields that were asked for
	Logs       []Log
	Unread     []Unread // from a connector: one for each record on record.ErrorsPort, in order

	Watermark *wire.Watermark // after these records, from a source whose input has one
}

// Unread is input that a source could not make records of.
type Unread struct {
	Payload []byte // as it came, up to record.MaxSize
	Cut     bool   // there was more
	Context []byte // what else it takes to read the payload again, such as a CSV file's columns
}

// A Place tells a record apart from all others that reach one sink, and is the
// same whenever it is sent. Within a lane, places rise.
type Place struct {
	Lane   string // never used again for other records
	Epoch  uint64
	Offset uint64
	Index  uint64 // among the records that derive from that offset, by any route
}

// Written is the outcome of a write to a sink.
type Written struct {
	Checkpoint []byte
	Logs       []Log

	Progress Progress // of a sink that rolls files

	// A network sink may stop early: between two offsets, behind a record that is refused, or at a Failure.
	Left    int       // the last records, which it did not get to
	Refused []Refusal // those that it passed over, as `on_error` allows
	Failure string
}

// Progress is how a sink that rolls files stands, after a write or a roll.
type Progress struct {
	Changes []KeyState // to its state, in order; a nil State deletes the key
	Held    uint64     // records that it has written and not yet published
	Due     int64      // when it next wants to roll, in Unix milliseconds; 0 if it does not
}

// A Refusal is a server's final no to one record of a write.
type Refusal struct {
	Record int // its index
	Cause  string
}
