// A table's columns, and which field goes to which.

package sql

import (
	"encoding/json"
	"slices"
	"strings"
)

// A column is what the database says of one.
type column struct {
	name, typ string
	computed  bool // it cannot be written
	identity  bool // the database numbers it, so it is written only as the key of an upsert
	note
}

// A note is what the sink must remember of a column that it has made. It is kept in
// the column's comment.
type note struct {
	Field   string `json:"field,omitempty"`   // if that is too long to be the column's name
	Untyped bool   `json:"untyped,omitempty"` // it has had only nulls, so its first value decides its type
}

const notePrefix = "wlsp2p: "

// noteIn returns the note in a comment. A column that no longer holds text has been given a type by its owner.
func noteIn(comment string, holdsText bool) (n note) {
	if text, ok := strings.CutPrefix(comment, notePrefix); ok {
		_ = json.Unmarshal([]byte(text), &n) // one that its owner has spoilt says nothing
	}
	n.Untyped = n.Untyped && holdsText
	return n
}

// literal returns the comment that holds n, as a string of SQL in which a backslash escapes.
func (n note) literal() string {
	text, _ := json.Marshal(n) // nothing in it can fail
	return "'" + notePrefix + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(string(text)) + "'"
}

// A layout is a table as it stands. One that does not exist has no columns.
type layout struct {
	columns []column
	made    bool // by a sink, which may therefore change it
	maxName int  // the bytes at which the database cuts a name; 0 if it does not

	// Only of MySQL.
	keys   [][]string // the columns of each unique index
	unsafe error      // why it cannot be written exactly once
}

// madeMark is the comment of a table that a sink has made.
const madeMark = "made by wlsp2p"

func (c *column) field() string {
	if c.Field != "" {
		return c.Field
	}
	return c.name
}

// cut returns what the database makes of a name.
func (l *layout) cut(name string) string {
	if l.maxName == 0 || len(name) <= l.maxName {
		return name
	}
	return strings.ToValidUTF8(name[:l.maxName], "")
}

// find returns the column for a field, or -1. It prefers the exact name, and settles
// for another case.
func (l *layout) find(field string) int {
	if i := slices.IndexFunc(l.columns, func(c column) bool { return c.field() == field }); i >= 0 {
		return i
	}
	if !l.made { // its owner's long names were cut in the same way
		field = l.cut(field)
	}
	return slices.IndexFunc(l.columns, func(c column) bool { return strings.EqualFold(c.field(), field) })
}
