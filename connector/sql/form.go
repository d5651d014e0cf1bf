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
	statement
	columns []int
}

func (f *form) fill(values []any) statement {
	s := f.statement
	s.args = make([]any, len(f.columns))
	for n, i := range f.columns {
		s.args[n] = values[i]
	}
	return s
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
	traits := s.db.traits()
	mark := func(i int) string { // no two uses share a parameter, since PostgreSQL infers a type from each
		f.columns = append(f.columns, i)
		return s.db.mark(len(f.columns))
	}
	name := func(i int) string { return quote(t.columns[i].name) }
	equals := func(i int) string { return name(i) + " = " + mark(i) }
	into := fmt.Sprintf("INSERT INTO %s (%s)", s.table, join(columns, name, ", "))
	if slices.ContainsFunc(columns, func(i int) bool { return t.columns[i].identity }) {
		into += " OVERRIDING SYSTEM VALUE"
	}
	conflict := ""
	switch {
	case t.key == nil:
	case traits.anyKeyConflicts && (len(t.keys) > 1 || partial): // a clash in another key would update another row
		update := fmt.Sprintf("UPDATE %s SET %s WHERE %s", s.table, join(columns, equals, ", "), join(t.key, equals, " AND "))
		all, f = append(all, form{statement{text: update}, f.columns}), form{statement: statement{otherwise: true}}
		f.text = into + " VALUES (" + join(columns, mark, ", ") + ")"
		return append(all, f)
	case traits.anyKeyConflicts:
		conflict = " ON DUPLICATE KEY UPDATE " + join(columns, func(i int) string { return name(i) + " = VALUES(" + name(i) + ")" }, ", ")
	case others == nil:
		conflict = fmt.Sprintf(" ON CONFLICT (%s) DO NOTHING", join(t.key, name, ", "))
	default:
		conflict = fmt.Sprintf(" ON CONFLICT (%s) DO UPDATE SET %s",
			join(t.key, name, ", "), join(others, func(i int) string { return name(i) + " = excluded." + name(i) }, ", "))
	}
	if t.key == nil || !partial {
		f.row = "(" + join(columns, mark, ", ") + ")"
		f.text = into + " VALUES " + f.row + conflict
		return []form{f}
	}

	// An INSERT checks its row and draws from sequences before it finds the conflict,
	// so a row that lacks columns is only offered if it is new.
	if others != nil {
		update := fmt.Sprintf("UPDATE %s SET %s WHERE %s", s.table, join(others, equals, ", "), join(t.key, equals, " AND "))
		if traits.updatesInWith {
			into = "WITH updated AS (" + update + ") " + into
		} else {
			all, f = append(all, form{statement{text: update}, f.columns}), form{}
		}
	}
	f.text = fmt.Sprintf("%s SELECT %s WHERE NOT EXISTS (SELECT 1 FROM %s WHERE %s)%s",
		into, join(columns, mark, ", "), s.table, join(t.key, equals, " AND "), conflict)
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
