// The text of the statements that write a row.

package sql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/connector"
)

// A form is a statement whose parameters are the values of these columns.
type form struct {
	text    string
	columns []int
}

func (f *form) fill(values []any) statement {
	args := make([]any, len(f.columns))
	for n, i := range f.columns {
		args[n] = values[i]
	}
	return statement{f.text, args}
}

// mark adds a parameter. No two uses share one, since PostgreSQL infers a type from each.
func (f *form) mark(column int) string {
	f.columns = append(f.columns, column)
	return fmt.Sprint("$", len(f.columns))
}

// forms returns what writes a row that has the present columns.
func (s *sink) forms(t *target, present []byte) (all []form) {
	var columns, others []int
	partial := false
	for i, c := range t.columns {
		if present[i] == 0 {
			partial = partial || !c.computed
		} else if columns = append(columns, i); !slices.Contains(t.key, i) {
			others = append(others, i)
		}
	}
	var f form
	name := func(i int) string { return quote(t.columns[i].name) }
	equals := func(i int) string { return name(i) + " = " + f.mark(i) }
	into := fmt.Sprintf("INSERT INTO %s (%s)", s.table, join(columns, name, ", "))
	if slices.ContainsFunc(columns, func(i int) bool { return t.columns[i].identity }) {
		into += " OVERRIDING SYSTEM VALUE"
	}
	conflict := ""
	if t.key != nil {
		action := "NOTHING"
		if others != nil {
			action = "UPDATE SET " + join(others, func(i int) string { return name(i) + " = excluded." + name(i) }, ", ")
		}
		conflict = fmt.Sprintf(" ON CONFLICT (%s) DO %s", join(t.key, name, ", "), action)
	}
	if t.key == nil || !partial {
		f.text = fmt.Sprintf("%s VALUES (%s)%s", into, join(columns, f.mark, ", "), conflict)
		return []form{f}
	}

	// An INSERT checks its row and draws from sequences before it finds the conflict,
	// so a row that lacks columns is only offered if it is new.
	if others != nil {
		update := fmt.Sprintf("UPDATE %s SET %s WHERE %s", s.table, join(others, equals, ", "), join(t.key, equals, " AND "))
		if s.db.updatesInWith() {
			into = "WITH updated AS (" + update + ") " + into
		} else {
			all, f = append(all, form{update, f.columns}), form{}
		}
	}
	f.text = fmt.Sprintf("%s SELECT %s WHERE NOT EXISTS (SELECT 1 FROM %s WHERE %s)%s",
		into, join(columns, f.mark, ", "), s.table, join(t.key, equals, " AND "), conflict)
	return append(all, f)
}

func join(columns []int, spell func(int) string, separator string) string {
	parts := make([]string, len(columns))
	for n, i := range columns {
		parts[n] = spell(i)
	}
	return strings.Join(parts, separator)
}

func list(items []string) string { return strings.Join(items, ", ") }

// noKey explains the database's complaint about an upsert.
func noKey(err error) error {
	return connector.Fatal(fmt.Errorf("%w; give the table a primary key or a unique index on just the columns of `upsert:`", err))
}
