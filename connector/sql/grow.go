// Making a table, and giving one that a sink has made the columns that records need.

package sql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// maxColumns bounds the columns that are made for fields.
const maxColumns = 500

// A growth is a table as some records need it.
type growth struct {
	layout
	had   int          // columns; the rest are new
	kinds map[int]kind // of the values for each column that has no type yet
}

// grow creates or changes the table for items, and reports whether it did.
func (s *sink) grow(ctx context.Context, l layout, items []connector.Item) (changed bool, err error) {
	g := growth{layout: l, had: len(l.columns), kinds: map[int]kind{}}
	g.made, g.columns = true, slices.Clone(l.columns)
	for _, name := range slices.Concat(s.Spec.Columns, s.Spec.Upsert) {
		if g.find(name) < 0 && (g.had == 0 || slices.Contains(s.Spec.Columns, name)) {
			if err := s.add(&g, name); err != nil {
				return false, connector.Fatal(err)
			}
		}
	}
	for _, item := range items {
		if err := s.fit(&g, item.Data); err != nil {
			return false, connector.Rejected(err)
		}
	}
	if len(g.columns) == 0 {
		return false, connector.Rejected(errNoColumns)
	}
	changes := s.changes(&g)
	for _, change := range changes {
		if _, err := s.db.query(ctx, change); err != nil && g.had == 0 {
			return false, fmt.Errorf("it does not exist, and cannot be created: %w", err)
		} else if err != nil {
			return false, fmt.Errorf("it cannot be changed by %s: %w", record.Excerpt([]byte(change)), err)
		}
	}
	return len(changes) > 0, nil
}

// fit gives each field of a record a column of its own, unless `columns:` leaves it out.
func (s *sink) fit(g *growth, data []byte) error {
	var exact, others []field
	for _, f := range fieldsOf(data) {
		if i := g.find(f.name); i >= 0 && g.columns[i].field() == f.name {
			exact = append(exact, f)
		} else {
			others = append(others, f)
		}
	}
	takers := map[int]string{}
	for _, f := range append(exact, others...) {
		i := g.find(f.name)
		if taker, taken := takers[i]; i < 0 || taken && taker != f.name {
			if s.Spec.Columns != nil {
				continue
			} else if err := s.add(g, f.name); err != nil {
				return err
			}
			i = len(g.columns) - 1
		}
		if takers[i] = f.name; g.columns[i].Untyped {
			g.kinds[i] |= typeOf(f.value)
		}
	}
	return nil
}

// add gives g a column for a field.
func (s *sink) add(g *growth, field string) error {
	c := column{name: g.cut(field), note: note{Untyped: true}}
	if c.name != field {
		c.Field = field
	}
	if i := slices.IndexFunc(g.columns, func(other column) bool { return s.db.sameName(other.name, c.name) }); i >= 0 {
		return clash(g.columns[i].field(), field, g.columns[i].name)
	} else if field == "" || strings.ContainsRune(field, 0) || s.db.reserves(field) {
		return fmt.Errorf("no column can be named %q; rename the field, or list the others in `columns:`", field)
	} else if len(g.columns) >= maxColumns {
		return fmt.Errorf("the field %q would be a column beyond the limit of %d; nest such fields in one, or list those to keep in `columns:`", field, maxColumns)
	}
	g.columns = append(g.columns, c)
	return nil
}

// changes returns the statements that make the table what g is.
func (s *sink) changes(g *growth) (all []string) {
	var parts, notes []string
	for i, c := range g.columns {
		k := g.kinds[i]
		if k&text != 0 {
			k &^= instant
		}
		c.typ, c.Untyped = s.db.typeFor(k, slices.ContainsFunc(s.Spec.Upsert, func(key string) bool { return g.find(key) == i })), k == null
		part := strings.TrimSpace(quote(c.name) + " " + c.typ)
		switch {
		case g.had == 0:
			parts = append(parts, part)
		case i >= g.had:
			all = append(all, fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s", s.table, part))
		case k != null: // which only a database that keeps notes gets to
			all = append(all, s.db.retype(s.table, c)...)
		default:
			continue
		}
		if i < g.had || c.note != (note{}) {
			notes = append(notes, s.db.annotate(s.table, c)...)
		}
	}
	if g.had == 0 {
		var key []string
		for _, name := range s.Spec.Upsert {
			key = append(key, quote(g.columns[g.find(name)].name))
		}
		if key != nil {
			parts = append(parts, "PRIMARY KEY ("+list(key)+")")
		}
		all = s.db.create(s.table, list(parts))
	}
	return append(all, notes...)
}
