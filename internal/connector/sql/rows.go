package sql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// maxLeftOut is how many of the fields without a column `status` names.
const maxLeftOut = 5

type column struct{ name, typ string }

// A layout is the columns that the sink writes to.
type layout []column

// find prefers the exact name, and settles for another case. It returns -1 for none.
func (l layout) find(name string) int {
	if i := slices.IndexFunc(l, func(c column) bool { return c.name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(l, func(c column) bool { return strings.EqualFold(c.name, name) })
}

// insert looks the table up each time, so that it can be altered while the sink runs.
func (s *sink) insert(ctx context.Context, items []connector.Item) error {
	found, err := s.db.columns(ctx, s.table)
	if err == nil && len(found) == 0 {
		if err = s.create(ctx, items); err == nil {
			found, err = s.db.columns(ctx, s.table)
		}
	}
	if err != nil {
		return err
	}
	columns, key, err := s.choose(found)
	if err != nil {
		return connector.Fatal(err)
	}
	statements := make([]statement, len(items))
	texts := map[string]string{}
	for i, item := range items {
		present, args, err := s.row(columns, key, item.Data)
		if err != nil {
			return connector.Rejected(err)
		}
		if texts[string(present)] == "" {
			texts[string(present)] = s.insertion(columns, key, present)
		}
		statements[i] = statement{texts[string(present)], args}
	}
	return s.db.run(ctx, statements...)
}

// choose returns the columns to write to, and which of them are the upsert's key.
func (s *sink) choose(found [][]string) (chosen layout, key []int, err error) {
	var all layout
	for _, c := range found {
		all = append(all, column{c[0], c[1]})
	}
	if s.Spec.Columns == nil {
		chosen = all
	}
	for _, name := range slices.Concat(s.Spec.Columns, s.Spec.Upsert) {
		i := all.find(name)
		if i < 0 {
			return nil, nil, fmt.Errorf("it has no column %s; add that, or correct the topology", quote(name))
		}
		if !slices.Contains(chosen, all[i]) {
			chosen = append(chosen, all[i])
		}
	}
	for _, name := range s.Spec.Upsert {
		key = append(key, chosen.find(name))
	}
	return chosen, key, nil
}

// row returns a 1 for each column that the record has a field for, and their values.
// The others keep their default, or under an upsert, what they hold.
func (s *sink) row(columns layout, key []int, data []byte) (present []byte, args []any, err error) {
	values := make([][]byte, len(columns))
	for quoted, value := range record.Members(data) {
		name := string(record.AppendUnquoted(nil, quoted))
		if i := columns.find(name); i < 0 {
			s.leaveOut(name)
		} else if values[i] == nil || columns[i].name == name {
			values[i] = value
		}
	}
	for _, i := range key {
		if values[i] == nil || kindOf(values[i]) == null {
			return nil, nil, fmt.Errorf("the record has no value for %s, which `upsert:` needs", quote(columns[i].name))
		}
	}
	present = make([]byte, len(columns))
	for i, value := range values {
		if value == nil {
			continue
		}
		var arg any
		if kindOf(value) != null {
			if arg, err = s.db.parameter(value, columns[i].typ); err != nil {
				return nil, nil, fmt.Errorf("the column %s: %w", quote(columns[i].name), err)
			}
		}
		present[i], args = 1, append(args, arg)
	}
	if args == nil {
		return nil, nil, errNoColumns
	}
	return present, args, nil
}

var errNoColumns = errors.New("the record is not an object with a field for one of its columns")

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

func (s *sink) insertion(columns layout, key []int, present []byte) string {
	var names, marks, keys, updates []string
	for i, c := range columns {
		if present[i] == 0 {
			continue
		}
		name := quote(c.name)
		names, marks = append(names, name), append(marks, fmt.Sprint("$", len(marks)+1))
		if slices.Contains(key, i) {
			keys = append(keys, name)
		} else {
			updates = append(updates, name+" = excluded."+name)
		}
	}
	text := fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", s.table, list(names), list(marks))
	switch {
	case keys == nil:
		return text
	case updates == nil:
		return fmt.Sprintf("%s ON CONFLICT (%s) DO NOTHING", text, list(keys))
	}
	return fmt.Sprintf("%s ON CONFLICT (%s) DO UPDATE SET %s", text, list(keys), list(updates))
}

func list(items []string) string { return strings.Join(items, ", ") }

// noKey explains the database's complaint about an upsert.
func noKey(err error) error {
	return connector.Fatal(fmt.Errorf("%w; give the table a primary key or a unique index on just the columns of `upsert:`", err))
}
