// Tables in PostgreSQL.

package sql

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

const maxName = 63 // bytes, at which PostgreSQL cuts a name

// describe gives a domain the type that it is based on.
func (p *postgres) describe(ctx context.Context, t table) (layout, error) {
	rows, err := p.query(ctx, `SELECT attname, format_type(coalesce(nullif(typbasetype, 0), atttypid), NULL), attgenerated, attidentity,
			col_description(attrelid, attnum), obj_description(attrelid, 'pg_class')
		FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
		WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, t.String())
	l := layout{maxName: maxName}
	for _, row := range rows {
		c := column{name: row[0], typ: row[1], computed: row[2] != "", identity: row[3] == "a"}
		c.note = noteIn(row[4], c.typ == "text")
		l.columns, l.made = append(l.columns, c), strings.Contains(row[5], madeMark)
	}
	return l, err
}

func (*postgres) create(t table, columns string) []string {
	return []string{fmt.Sprintf("CREATE TABLE %s (%s)", t, columns), fmt.Sprintf("COMMENT ON TABLE %s IS '%s'", t, madeMark)}
}

func (*postgres) retype(t table, c column) []string {
	return []string{fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s TYPE %s USING %[2]s::%[3]s", t, quote(c.name), c.typ)}
}

// annotate writes a literal, since COMMENT takes no parameter.
func (*postgres) annotate(t table, c column) []string {
	comment := "NULL"
	if c.note != (note{}) {
		comment = "E" + c.literal()
	}
	return []string{fmt.Sprintf("COMMENT ON COLUMN %s.%s IS %s", t, quote(c.name), comment)}
}

func (*postgres) typeFor(k kind, _ bool) string {
	switch k {
	case null, text:
		return "text"
	case number:
		return "numeric" // since a 20 may be followed by a 20.5
	case boolean:
		return "boolean"
	case instant:
		return "timestamptz"
	}
	return "jsonb"
}

func (*postgres) sameName(a, b string) bool { return a == b }

// reserves is true of the system columns that every table has.
func (*postgres) reserves(name string) bool {
	return slices.Contains([]string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}, name)
}

func (*postgres) traits() traits { return traits{updatesInWith: true} }
