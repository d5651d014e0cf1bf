// From records to the statements that write them.

package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// maxLeftOut is how many of the fields without a column `status` names.
const maxLeftOut = 5

// A target is a table, with the part that the sink plays in each column.
type target struct {
	layout
	written []bool // by column
	key     []int  // the columns of `upsert:`
}

// shape returns the table as it is once it has grown for items. It looks the table up
// each time, so that it can be altered while the sink runs.
func (s *sink) shape(ctx context.Context, items []connector.Item) (layout, error) {
	l, err := s.db.describe(ctx, s.table)
	if err == nil && (l.made || len(l.columns) == 0) {
		var changed bool
		if changed, err = s.grow(ctx, l, items); changed {
			l, err = s.db.describe(ctx, s.table)
		}
	}
	return l, cmp.Or(err, l.unsafe)
}

func (s *sink) insert(ctx context.Context, l layout, items []connector.Item) error {
	t, err := s.choose(l)
	if err != nil {
		return connector.Fatal(err)
	}
	statements := make([]statement, 0, len(items))
	forms := map[string][]form{}
	for _, item := range items {
		present, values, err := s.row(t, item.Data)
		if err != nil {
			return connector.Rejected(err)
		}
		if forms[string(present)] == nil {
			forms[string(present)] = s.forms(t, present)
		}
		for _, f := range forms[string(present)] {
			statements = append(statements, f.fill(values))
		}
	}
	return s.db.run(ctx, statements...)
}

func (s *sink) choose(l layout) (*target, error) {
	t := &target{layout: l, written: make([]bool, len(l.columns))}
	for i, c := range l.columns {
		t.written[i] = s.Spec.Columns == nil && !c.computed && !c.identity
	}
	for n, name := range slices.Concat(s.Spec.Columns, s.Spec.Upsert) {
		i := l.find(name)
		if i < 0 {
			return nil, fmt.Errorf("it has no column %s; add that, or correct the topology", quote(name))
		} else if l.columns[i].computed || l.columns[i].identity && !slices.ContainsFunc(s.Spec.Upsert, func(key string) bool { return l.find(key) == i }) {
			return nil, fmt.Errorf("the database fills its column %s; leave that out of the topology", quote(name))
		}
		if t.written[i] = true; n >= len(s.Spec.Columns) {
			t.key = append(t.key, i)
		}
	}
	if t.key != nil && s.db.traits().anyKeyConflicts && !slices.ContainsFunc(l.keys, t.isKey) {
		return nil, noKey(errors.New("no key of it fits the upsert"))
	}
	return t, nil
}

// isKey reports whether some columns are those of `upsert:`.
func (t *target) isKey(names []string) bool {
	return len(names) == len(t.key) && !slices.ContainsFunc(t.key, func(i int) bool { return !slices.Contains(names, t.columns[i].name) })
}

type field struct {
	name  string
	value []byte
}

func fieldsOf(data []byte) (all []field) {
	for quoted, value := range record.Members(data) {
		all = append(all, field{string(record.AppendUnquoted(nil, quoted)), value})
	}
	return all
}

// row returns a 1 for each column that the record has a field for, and the values by
// column. The others keep their default, or under an upsert, what they hold.
func (s *sink) row(t *target, data []byte) (present []byte, values []any, err error) {
	fields := make([]field, len(t.columns))
	for _, f := range fieldsOf(data) {
		switch i := t.find(f.name); {
		case i < 0 || !t.written[i]:
			s.leaveOut(f.name)
		case fields[i].value == nil || fields[i].name == f.name || slices.Contains(s.Spec.Columns, f.name):
			fields[i] = f
		case !slices.Contains(s.Spec.Columns, fields[i].name):
			return nil, nil, clash(fields[i].name, f.name, t.columns[i].name)
		}
	}
	for _, i := range t.key {
		if fields[i].value == nil || kindOf(fields[i].value) == null {
			return nil, nil, fmt.Errorf("the record has no value for %s, which `upsert:` needs", quote(t.columns[i].name))
		}
	}
	present, values = make([]byte, len(fields)), make([]any, len(fields))
	for i, f := range fields {
		if f.value == nil {
			continue
		}
		if present[i] = 1; kindOf(f.value) != null {
			if values[i], err = s.db.parameter(f.value, t.columns[i].typ); err != nil {
				return nil, nil, fmt.Errorf("the column %s: %w", quote(t.columns[i].name), err)
			}
		}
	}
	if !slices.Contains(present, 1) {
		return nil, nil, errNoColumns
	}
	return present, values, nil
}

var errNoColumns = errors.New("the record is not an object with a field for one of its columns")

func clash(a, b, column string) error {
	return fmt.Errorf("the fields %q and %q would both go to the column %s; rename one, or list the one to keep in `columns:`", a, b, quote(column))
}

// leaveOut shows in `status` that a field has no column, unless `columns:` says so.
func (s *sink) leaveOut(field string) {
	if s.Spec.Columns != nil || len(s.leftOut) == maxLeftOut {
		return
	}
	if field = record.Excerpt([]byte(field)); !slices.Contains(s.leftOut, field) {
		s.leftOut = append(s.leftOut, field)
		s.Health.OK("left out for want of a column: " + strings.Join(s.leftOut, ", "))
	}
}
