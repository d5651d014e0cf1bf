// Package sql writes each record as a row of a table, in SQLite or PostgreSQL.
// The sink's progress is stored in the same transaction, so each is written once.
//
// Values are always parameters. The names in a statement are the topology's or
// the database's own, but for those of new columns, which are quoted.
package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/file"
)

const (
	positionsTable = "wlsp2p_positions"
	defaultTimeout = time.Minute
)

// A database is one connection, and what its dialect of SQL does differently.
type database interface {
	// open does nothing if it is open.
	open(ctx context.Context) error
	close() error
	begin(ctx context.Context) error
	// run marks an error as Rejected if it is the fault of a value.
	run(ctx context.Context, statements ...statement) error
	query(ctx context.Context, text string, args ...any) ([][]string, error)

	describe(ctx context.Context, t table) (layout, error)
	// create returns the statements that make a table, which describe then knows as made.
	create(t table, columns string) []string
	// annotate returns the statements that store a column's note.
	annotate(t table, c column) []string
	// sameName reports whether a table could not have columns of both names.
	sameName(a, b string) bool
	// reserves reports whether no table could have a column of this name.
	reserves(name string) bool
	// updatesInWith reports whether an UPDATE may stand in the WITH of another statement.
	updatesInWith() bool
	// typeFor returns the type of a new column that holds values of a kind.
	typeFor(k kind) string
	// parameter converts a JSON value, which is not null, for a type of column.
	parameter(value []byte, columnType string) (any, error)
}

// A statement's arguments are nil, strings, numbers or booleans.
type statement struct {
	text string
	args []any
}

// A table is named as the topology does.
type table struct{ schema, name string }

func (t table) String() string {
	if t.schema == "" {
		return quote(t.name)
	}
	return quote(t.schema) + "." + quote(t.name)
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

type sink struct {
	connector.Env
	db               database
	table, positions table
	timeout          time.Duration
	leftOut          []string // the first few fields that had no column
}

// NewSink returns a sink for the database at the URL, which for SQLite is at a location.
func NewSink(env connector.Env, at file.Location) (_ connector.Transactor, err error) {
	s := &sink{Env: env, table: table{name: env.Spec.Table}, timeout: cmp.Or(env.Spec.Timeout, defaultTimeout)}
	switch {
	case env.Spec.Path != "":
		s.db = &sqlite{at: at, health: env.Health}
	case strings.HasPrefix(env.Spec.URL, "sqlite:"):
		return nil, errors.New("the path of an SQLite database cannot come from the environment; write it in `url:`")
	default:
		if schema, name, ok := strings.Cut(env.Spec.Table, "."); ok {
			s.table = table{schema, name}
		}
		s.db, err = newPostgres(env.Spec, cmp.Or(env.Zone, time.UTC))
	}
	s.positions = table{s.table.schema, positionsTable}
	return s, err
}

func (s *sink) Claim(ctx context.Context, fence connector.Fence) (progress string, err error) {
	err = s.transact(ctx, func(ctx context.Context) error {
		// IF NOT EXISTS would need the right to create tables even if it does exist.
		if l, err := s.db.describe(ctx, s.positions); err != nil {
			return err
		} else if len(l.columns) == 0 {
			if _, err := s.db.query(ctx, fmt.Sprintf(
				"CREATE TABLE %s (name text PRIMARY KEY, generation bigint NOT NULL, progress text NOT NULL)", s.positions)); err != nil {
				return fmt.Errorf("cannot create the table %s: %w", s.positions, err)
			}
		}
		rows, err := s.db.query(ctx, fmt.Sprintf(`INSERT INTO %s AS stored (name, generation, progress) VALUES ($1, $2, '')
			ON CONFLICT (name) DO UPDATE SET generation = excluded.generation WHERE stored.generation <= excluded.generation
			RETURNING progress`, s.positions), fence.Name, fence.Generation)
		if err != nil {
			return err
		} else if len(rows) == 0 {
			return connector.ErrFenced
		}
		if progress = rows[0][0]; progress == "" {
			if db, ok := s.db.(*sqlite); ok {
				progress = db.rotatedProgress(ctx, fence.Name)
			}
		}
		return nil
	})
	return progress, err
}

func (s *sink) Commit(ctx context.Context, fence connector.Fence, items []connector.Item, progress string) error {
	return s.transact(ctx, func(ctx context.Context) error {
		// This comes first, so that a claim waits for the transaction to end.
		rows, err := s.db.query(ctx, fmt.Sprintf("UPDATE %s SET progress = $1 WHERE name = $2 AND generation = $3 RETURNING name", s.positions),
			progress, fence.Name, fence.Generation)
		switch {
		case err != nil:
			return err
		case len(rows) == 0:
			return connector.ErrFenced
		case len(items) == 0:
			return nil
		}
		if err := s.insert(ctx, items); err != nil {
			return fmt.Errorf("cannot write to the table %s: %w", s.table, err)
		}
		return nil
	})
}

func (s *sink) transact(ctx context.Context, body func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	if err := s.db.open(ctx); err != nil {
		return err
	}
	err := s.db.begin(ctx)
	if err == nil {
		err = body(ctx)
	}
	if err == nil {
		err = s.db.run(ctx, statement{text: "COMMIT"})
	}
	if err != nil && (!connector.IsRejected(err) || s.db.run(ctx, statement{text: "ROLLBACK"}) != nil) {
		_ = s.db.close() // which rolls back too
	}
	return err
}

func (s *sink) Close() error { return s.db.close() }
