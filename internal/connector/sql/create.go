package sql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/wlsp2p/wlsp2p/internal/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// Limits on the columns that are made for fields.
const (
	maxColumns = 500
	maxName    = 63 // bytes, at which PostgreSQL cuts a name
)

// A kind is a set of the sorts of JSON value.
type kind uint8

const (
	null kind = 0
	text kind = 1 << iota
	number
	boolean
	nested
)

func kindOf(value []byte) kind {
	switch value[0] {
	case 'n':
		return null
	case '"':
		return text
	case 't', 'f':
		return boolean
	case '{', '[':
		return nested
	}
	return number
}

// create makes the table for the fields of its first records.
func (s *sink) create(ctx context.Context, items []connector.Item) error {
	var columns layout
	kinds := map[int]kind{}
	add := func(name string) {
		if columns.find(name) < 0 {
			columns = append(columns, column{name: name})
		}
	}
	for _, name := range slices.Concat(s.Spec.Columns, s.Spec.Upsert) {
		add(name)
	}
	for _, item := range items {
		for quoted, value := range record.Members(item.Data) {
			name := string(record.AppendUnquoted(nil, quoted))
			if s.Spec.Columns == nil && len(columns) < maxColumns && canName(name) {
				add(name)
			}
			kinds[columns.find(name)] |= kindOf(value)
		}
	}
	if columns == nil {
		return connector.Rejected(errNoColumns)
	}

	var parts, key []string
	for i, c := range columns {
		parts = append(parts, strings.TrimSpace(quote(c.name)+" "+s.db.typeFor(kinds[i])))
	}
	for _, name := range s.Spec.Upsert {
		key = append(key, quote(columns[columns.find(name)].name))
	}
	if key != nil {
		parts = append(parts, "PRIMARY KEY ("+list(key)+")")
	}
	if _, err := s.db.query(ctx, fmt.Sprintf("CREATE TABLE %s (%s)", s.table, list(parts))); err != nil {
		return fmt.Errorf("it does not exist, and cannot be created: %w", err)
	}
	return nil
}

// systemColumns are in every table of PostgreSQL.
var systemColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

func canName(name string) bool {
	return name != "" && len(name) <= maxName && !strings.ContainsFunc(name, unicode.IsControl) && !slices.Contains(systemColumns, name)
}
