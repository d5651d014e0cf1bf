// Tables in SQLite.

package sql

import (
	"context"
	"fmt"
	"regexp"
	"strings"
)

// unmarked matches a table that a sink made without madeMark, as the first release did.
var unmarked = regexp.MustCompile(`^CREATE TABLE "([^"]|"")+" \(("([^"]|"")+"( TEXT| BOOLEAN)?(, )?)+(PRIMARY KEY \(".*"\))?\)$`)

func (s *sqlite) describe(ctx context.Context, t table) (l layout, err error) {
	rows, err := s.query(ctx, "SELECT name, type, hidden FROM pragma_table_xinfo($1)", t.name)
	if err != nil {
		return l, err
	}
	for _, row := range rows {
		l.columns = append(l.columns, column{name: row[0], typ: row[1], computed: row[2] != "0"})
	}
	rows, err = s.query(ctx, "SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = $1 COLLATE NOCASE", t.name)
	l.made = len(rows) > 0 && (strings.Contains(rows[0][0], madeMark) || unmarked.MatchString(rows[0][0]))
	return l, err
}

// create marks the table in its own text, which SQLite keeps.
func (*sqlite) create(t table, columns string) []string {
	return []string{fmt.Sprintf("CREATE TABLE %s (/* %s */ %s)", t, madeMark, columns)}
}

// annotate has nothing to keep: names have no limit, and a column without a type takes any value.
func (*sqlite) annotate(table, column) []string { return nil }

func (*sqlite) retype(table, column) []string { return nil }

// typeFor gives numbers no type, since each of SQLite's would round a long integer.
func (*sqlite) typeFor(k kind, _ bool) string {
	switch k {
	case text, instant, nested:
		return "TEXT"
	case boolean:
		return "BOOLEAN"
	}
	return ""
}

func (*sqlite) sameName(a, b string) bool { return strings.EqualFold(a, b) }

func (*sqlite) reserves(string) bool { return false }

func (*sqlite) traits() traits { return traits{} }
