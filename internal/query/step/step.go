// Package step defines and runs the operators that a query is compiled to.
//
// Every step ends the same way: it filters a row by Where, and writes what
// Select makes of it. The row is its input, or the outcome of its keyed
// part: a Group, a Join, an Over or a Match.
//
// The rows between steps are JSON objects. A field is named for the expression
// that it holds, such as "f.delay", and names that start with $ say where the
// row goes and what it means there. Steps, rows and states are all stored, and
// each version can go on with the rows and states of those before it.
package step

import (
	"github.com/wlsp2p/wlsp2p/internal/query/syntax"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
)

// Version is that of the steps that this build makes. It also runs those of
// version 1, which are expr.Dialect.Lenient, and whose joins tell "7" from 7.
const Version = 2

// stateVersion is the first byte of a key's state.
const stateVersion = 1

// Limits on a step.
const (
	MaxState = 16 << 20 // bytes for one key
	MaxPanes = 10_000   // the size of a window over its slide
	MaxJoin  = 8        // streams
)

// Fields that steps give a meaning.
const (
	KeyField = "$key" // what a Group or a Join is keyed by
	IDField  = "$id"  // what a row replaces in a Join, and what a Move is keyed by

	sideField  = "$side"  // which Input of a Join the row is for
	goneField  = "$gone"  // it is no row: it only removes the one that it would replace
	quietField = "$quiet" // it becomes current, but triggers nothing
	causeField = "$cause" // rows with one cause are the latest together
	untilField = "$until" // the last event time at which it is current
	fromField  = "$from"  // the earliest event time of the records that it joins
	toField    = "$to"    // and the latest
	textsField = "$texts" // the parts of its key that were text, and are keyed by what they spell

	// Arguments holds, for a script, an array for each function that it is to call.
	Arguments = "$arguments"

	// RowField holds a row's number for DISTINCT, ORDER BY and LIMIT.
	RowField = "$row"

	// What a Group adds to its row.
	WindowStart = "$window_start"
	WindowEnd   = "$window_end"
	WindowFinal = "$window_final"
)

// A Step is one operator of a compiled query. Its expressions are in canonical
// text, and its times in milliseconds.
type Step struct {
	Version int    `json:"version"`
	Stream  string `json:"stream,omitempty"` // the user's stream that it reads, for warnings
	Behind  bool   `json:"behind,omitempty"` // it takes only the records that are behind a watermark
	Zone    string `json:"tz,omitempty"`     // empty is UTC
	Headed  bool   `json:"headed,omitempty"` // its streams have headers, so a field that their records lack is a mistake

	// Bare lists the fields of a join that may be in any of its streams. It is not
	// for one stream to warn that it lacks them, but for the last Join.
	Bare []string `json:"bare,omitempty"`

	// At most one of these, which makes it keyed.
	Group *Group `json:"group,omitempty"`
	Join  *Join  `json:"join,omitempty"`
	Move  *Move  `json:"move,omitempty"`
	Over  *Over  `json:"over,omitempty"`
	Match *Match `json:"match,omitempty"`

	Sorted *Sorted `json:"sorted,omitempty"` // a key's rows are taken in order of event time
	TTL    int64   `json:"ttl,omitempty"`    // a key is forgotten so long after its latest row

	Unnest []Unnest `json:"unnest,omitempty"` // only in a step that is not keyed

	Where   []string `json:"where,omitempty"`
	Select  []Column `json:"select,omitempty"`
	Keep    []string `json:"keep,omitempty"`  // in place of Select: these fields, as they are
	Shuffle *Shuffle `json:"route,omitempty"` // set if the next step is keyed

	// Verify lists aggregates and expressions that the next step will compute. A record
	// that is no good for them fails here, where it is still whole and has changed no state.
	Verify []string `json:"verify,omitempty"`
}

// A Column is a field of a step's output.
type Column struct {
	Name string `json:"name,omitempty"`
	Expr string `json:"expr"`
	// Spread makes it all the members of an object. Name is then the prefix for
	// those whose names are taken.
	Spread bool `json:"spread,omitempty"`
}

// A Shuffle addresses rows to a keyed step.
type Shuffle struct {
	Key []string `json:"key,omitempty"`
	// Rank is in place of Key, and is a call with OVER. The keys' texts are then in its order.
	Rank string `json:"rank,omitempty"`
	// Seed sends the only key a row that counts for nothing, so that it has a
	// result even if Where passes nothing.
	Seed bool `json:"seed,omitempty"`

	// For a Join.
	Join     bool     `json:"join,omitempty"`
	Side     int      `json:"side,omitempty"`
	KeepNull bool     `json:"keep_null,omitempty"` // a null key matches nothing, but its row is still wanted
	ID       []string `json:"id,omitempty"`        // the primary key
	Current  []string `json:"current,omitempty"`   // a row that fails these must still displace an older one
	Cause    bool     `json:"cause,omitempty"`     // a lookup may make several rows of this one
}

// A Group aggregates the rows of each key.
type Group struct {
	By         []string `json:"by,omitempty"` // names for the parts of the key
	Aggregates []Column `json:"aggregates,omitempty"`
	Final      bool     `json:"final,omitempty"`
	Size       int64    `json:"size,omitempty"` // of its windows, if any
	Slide      int64    `json:"slide,omitempty"`
	Origin     int64    `json:"origin,omitempty"` // from which its slides are counted
	Months     bool     `json:"months,omitempty"` // Size and Slide count those
	Gap        int64    `json:"gap,omitempty"`    // that ends a session
	Rows       int64    `json:"rows,omitempty"`   // in each window
	Every      int64    `json:"every,omitempty"`  // between early results
	Late       string   `json:"late,omitempty"`   // what to emit for a late row, if not the row
}

// daily reports whether g's windows start and end at midnight.
func (g *Group) daily() bool {
	return g.Months || g.Size > 0 && g.Size%timestamp.Day == 0 && g.Slide%timestamp.Day == 0
}

// A Join makes rows of its inputs meet.
type Join struct {
	Inputs []Input `json:"inputs"`
	Within int64   `json:"within,omitempty"`
	// Delay is how long after its records' times a row may come from an earlier
	// LEFT JOIN, which had to wait to know that it has no match.
	Delay   int64 `json:"delay,omitempty"`
	Expires bool  `json:"expires,omitempty"` // some rows have a ttl
	// Changes keeps the next Join's copy of the current rows up to date, by also
	// telling it of those that go.
	Changes bool `json:"changes,omitempty"`
}

// An Input is one side of a Join.
type Input struct {
	Name   string   `json:"name"`
	From   string   `json:"from"`
	Hold   Hold     `json:"hold"`
	Left   bool     `json:"left,omitempty"` // it is null where it has no match
	Key    []string `json:"key,omitempty"`  // as the query has it
	On     []string `json:"on,omitempty"`
	Fields []string `json:"fields,omitempty"`
	TTL    int64    `json:"ttl,omitempty"`
	Late   string   `json:"late,omitempty"`  // as for a Group
	Brief  bool     `json:"brief,omitempty"` // its Recent rows meet none that are later than they

	// Which rows a table holds. It is not read again after an update, so these are
	// here to be a part of the Shape.
	Table string   `json:"table,omitempty"`
	Only  []string `json:"only,omitempty"`
}

// A Hold says which rows of an Input a Join holds for each key.
type Hold string

// The holds.
const (
	None   Hold = "none" // it only looks up tables
	Table  Hold = "table"
	Latest Hold = "latest"
	ByID   Hold = "id"
	Recent Hold = "recent" // those that can still meet a row Within their time
)

// A Move stands before a Join, keyed by primary key. When a row's join key
// changes, it takes the row from the old one.
type Move struct {
	Side int   `json:"side"`
	TTL  int64 `json:"ttl,omitempty"`
}

// An Over gives each row of a key the values of functions across the key's rows.
type Over struct {
	Pace   Pace     `json:"pace"`
	By     []string `json:"by,omitempty"` // its key, as the query has it
	Fields []string `json:"fields,omitempty"`
	// Functions are calls with OVER. They have one order, no partition, and a frame if they aggregate.
	Functions []Column `json:"functions"`
	Span      int64    `json:"span,omitempty"`  // if not 0, its windows are tumbling ones of the rows' own times
	Late      string   `json:"late,omitempty"`  // as for a Group
	Top       int64    `json:"top,omitempty"`   // if not 0, only so many rows of a key are wanted
	Ties      bool     `json:"ties,omitempty"`  // and those that tie with the last
	Limit     bool     `json:"limit,omitempty"` // it is a LIMIT with no order, so nothing follows its Top
}

// A Pace says when an Over has all the rows that it needs.
type Pace string

// The paces.
const (
	EachRow    Pace = "row"    // as each arrives
	EachTime   Pace = "time"   // when the watermark passes it; the step is Sorted
	EachWindow Pace = "window" // a key's rows are those of one window
	AtEnd      Pace = "end"
)

// A Match finds a pattern in the rows of each key, which are Sorted. Its conditions
// and its row read nothing but its Lookups.
type Match struct {
	By      []string      `json:"by,omitempty"` // as for an Over
	Fields  []string      `json:"fields,omitempty"`
	Pattern []syntax.Term `json:"pattern"`
	Within  int64         `json:"within,omitempty"`
	Overlap bool          `json:"overlap,omitempty"` // a match may start inside the one before
	Define  []Column      `json:"define,omitempty"`  // by variable
	Lookups []Lookup      `json:"lookups,omitempty"`
}

// A Lookup is a value of the rows that have matched a variable so far: of the last,
// of the first, or an aggregate of them all.
type Lookup struct {
	Column
	Variable string `json:"variable,omitempty"` // empty for all
	First    bool   `json:"first,omitempty"`
	Skip     int    `json:"skip,omitempty"` // so many of those rows
	Back     int    `json:"back,omitempty"` // and then go back so many of the key's
}

// Sorted holds rows back until the watermark has passed them.
type Sorted struct {
	First int      `json:"first,omitempty"` // the side of a Join whose rows come first at one time
	Late  []string `json:"late,omitempty"`  // by side, as for a Group
}

// An Unnest makes a row of each element of an array.
type Unnest struct {
	Column        // the array, and the field for its element
	Index  string `json:"index,omitempty"` // the field for its number, from 1
	Left   bool   `json:"left,omitempty"`  // no elements make one row, with nulls
}
