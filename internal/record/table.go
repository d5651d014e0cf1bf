package record

import (
	"strconv"
)

// A table that is read again is a lane of changes. A row that comes is a record like any other, and one that
// goes is the same record on GonePort. After each set of changes stands a record on WholePort. A join looks
// nothing up between two of those, so it sees a change whole or not at all.
//
// A source that does not know which rows it has given begins a new edition, and gives them all. Once that is
// whole, the rows of other editions no longer count.
const (
	GonePort  = "#gone"
	WholePort = "#whole"
)

// TableMeta returns the Meta of a row that comes or goes.
func TableMeta(edition int64, gone bool) string {
	return `{"edition":` + strconv.FormatInt(edition, 10) + `,"gone":` + strconv.FormatBool(gone) + "}"
}

// Edition returns what TableMeta was given, or 0 for a record that is no such row.
func (r *Record) Edition() (edition int64, gone bool) {
	if r.Meta == "" {
		return 0, false
	}
	meta := []byte(r.Meta)
	edition, _ = strconv.ParseInt(string(Field(meta, []string{"edition"})), 10, 64)
	return edition, string(Field(meta, []string{"gone"})) == "true"
}

// Whole returns the record that ends a set of changes.
func Whole(edition int64) Record {
	return Record{Data: []byte("null"), Port: WholePort, Meta: TableMeta(edition, false)}
}
