// Tables in MySQL.

package sql

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/wlsp2p/wlsp2p/connector"
)

// tableOptions give a table transactions, and keys in which case counts.
const tableOptions = "ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"

// The types for text. A key needs a length, and four of these fit in one.
const (
	anyText = "longtext"
	keyText = "varchar(191)"
)

func (m *mysql) describe(ctx context.Context, t table) (layout, error) {
	const named = "table_schema = coalesce(nullif(?, ''), database()) AND table_name = ?"
	l := layout{maxName: 64}
	if t.schema == "" && m.config.DBName == "" {
		return l, connector.Fatal(errors.New("`url:` names no database; end it with /NAME"))
	}
	tables, err := m.query(ctx, `SELECT table_comment, coalesce(engine, ''), coalesce(transactions, 'YES')
		FROM information_schema.tables LEFT JOIN information_schema.engines USING (engine) WHERE `+named, t.schema, t.name)
	if err != nil || len(tables) == 0 {
		return l, err
	}
	if l.made = strings.Contains(tables[0][0], madeMark); tables[0][2] == "NO" {
		l.unsafe = connector.Fatal(fmt.Errorf("%s has no transactions, so a row could be written twice; run ALTER TABLE %s ENGINE = InnoDB", tables[0][1], t.name))
	}
	columns, err := m.query(ctx, "SELECT column_name, data_type, coalesce(generation_expression, ''), column_comment FROM information_schema.columns WHERE "+
		named+" ORDER BY ordinal_position", t.schema, t.name)
	if err != nil {
		return l, err
	}
	for _, row := range columns {
		l.columns = append(l.columns, column{name: row[0], typ: row[1], computed: row[2] != "", note: noteIn(row[3], row[1] == anyText || row[1] == "varchar")})
	}
	parts, err := m.query(ctx, "SELECT index_name, coalesce(column_name, '') FROM information_schema.statistics WHERE non_unique = 0 AND "+
		named+" ORDER BY index_name", t.schema, t.name)
	for i, part := range parts {
		if i == 0 || part[0] != parts[i-1][0] {
			l.keys = append(l.keys, nil)
		}
		l.keys[len(l.keys)-1] = append(l.keys[len(l.keys)-1], part[1])
	}
	return l, err
}

func (*mysql) create(t table, columns string) []string {
	return []string{fmt.Sprintf("CREATE TABLE %s (%s) %s COMMENT '%s'", t, columns, tableOptions, madeMark)}
}

// retype leaves it to annotate, which has to state the type too.
func (*mysql) retype(table, column) []string { return nil }

func (*mysql) annotate(t table, c column) []string {
	change := fmt.Sprintf("ALTER TABLE %s MODIFY %s %s", t, quote(c.name), c.typ)
	if c.note != (note{}) {
		change += " COMMENT " + c.literal()
	}
	return []string{change}
}

func (*mysql) typeFor(k kind, inKey bool) string {
	switch {
	case k == number:
		return "decimal(65,30)" // since a 20 may be followed by a 20.5, and a double would round a long id
	case k == boolean:
		return "boolean"
	case k == instant:
		return "datetime(6)" // a timestamp ends in 2038
	case inKey:
		return keyText
	case k == nested:
		return "json"
	}
	return anyText
}

func (*mysql) sameName(a, b string) bool { return strings.EqualFold(a, b) }

func (*mysql) reserves(name string) bool {
	return strings.HasSuffix(name, " ") || strings.ContainsFunc(name, func(r rune) bool { return r > 0xFFFF })
}
