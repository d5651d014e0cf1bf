// Package sql reads and writes the rows of SQLite, PostgreSQL and MySQL.
//
// The sink stores its progress in the same transaction as its rows, so each is written once. The source
// polls a query: for all its rows, for those that are new by a cursor, or for what has changed in a table.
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

// A database is one connection, and what its dialect of SQL does differently.
type database interface {
	// open does nothing if it is open.
	open(ctx context.Context) error
	close() error
	// mark returns what stands for the nth parameter of a statement.
	mark(n int) string
	traits() traits

	reader
	transactor
	shaper
}

// A reader is the part of a database that a source uses.
type reader interface {
	// identifier quotes a name, in the dialect in which users write their queries.
	identifier(name string) string
	// results returns the columns of a query.
	results(ctx context.Context, query string) ([]column, error)
	// scan runs a statement that has these columns, and gives visit each row as a JSON object until it returns false.
	// The row is good only during the call.
	scan(ctx context.Context, s statement, columns []column, visit func(row []byte) bool) error
	// argument turns a value that scan has given back into a parameter.
	argument(value []byte, c column) any
}

// A transactor is the part of a database that writes rows, and the sink's progress with them.
type transactor interface {
	begin(ctx context.Context) error
	// end takes COMMIT or ROLLBACK.
	end(ctx context.Context, how string) error
	// run marks an error as Rejected if it is the fault of a value.
	run(ctx context.Context, statements ...statement) error
	query(ctx context.Context, text string, args ...any) ([][]string, error)
	// parameter converts a JSON value, which is not null, for a type of column.
	parameter(value []byte, columnType string) (any, error)

	createPositions(t table) string
	// claim and advance do what a connector.Transactor's Claim and Commit do to its row of positions.
	claim(ctx context.Context, positions table, fence connector.Fence) (progress string, err error)
	advance(ctx context.Context, positions table, fence connector.Fence, progress string) error
}

// A shaper is the part of a database that makes and changes tables.
type shaper interface {
	describe(ctx context.Context, t table) (layout, error)
	// create returns the statements that make a table, which describe then knows as made.
	create(t table, columns string) []string
	// retype returns the statements that give a type to a column that holds only nulls.
	retype(t table, c column) []string
	// annotate returns the statements that store a column's note.
	annotate(t table, c column) []string
	// sameName reports whether a table could not have columns of both names.
	sameName(a, b string) bool
	// reserves reports whether no table could have a column of this name.
	reserves(name string) bool
	// typeFor returns the type of a new column that holds values of a kind, and may be in the primary key.
	typeFor(k kind, inKey bool) string
}

// The traits of a dialect decide which statements a sink uses.
type traits struct {
	updatesInWith   bool // an UPDATE may stand in the WITH of another statement
	commitsAtDDL    bool // making or changing a table commits the transaction
	anyKeyConflicts bool // an upsert cannot say which unique key it means
}

// newDatabase returns the one at the URL, which for SQLite is at a location.
func newDatabase(env connector.Env, at file.Location, forSource bool) (database, error) {
	zone := cmp.Or(env.Zone, time.UTC)
	switch scheme, _, _ := strings.Cut(env.Spec.URL, ":"); {
	case env.Spec.Path != "":
		s := &sqlite{at: at, health: env.Health, readOnly: forSource}
		s.ask = s.query
		return s, nil
	case scheme == "sqlite":
		return nil, errors.New("the path of an SQLite database cannot come from the environment; write it in `url:`")
	case scheme == "mysql" || scheme == "mariadb":
		return newMySQL(env.Spec, zone, forSource)
	}
	p, err := newPostgres(env.Spec, zone)
	if err == nil && forSource { // a cursor knows rows by their text, which must not depend on the session's zone
		p.config.RuntimeParams["timezone"] = cmp.Or(p.config.RuntimeParams["timezone"], "UTC")
	}
	return p, err
}

// A statement's arguments are nil, strings, bytes, numbers or booleans.
type statement struct {
	text string
	args []any

	// Only MySQL heeds these.
	row       string // what follows VALUES in text, if more rows could
	otherwise bool   // it is left out if the statement before has found a row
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

// standard is the SQL that PostgreSQL and SQLite share.
type standard struct {
	ask func(ctx context.Context, text string, args ...any) ([][]string, error)
}

func (standard) mark(n int) string { return fmt.Sprint("$", n) }

func (standard) identifier(name string) string { return quote(name) }

func (standard) createPositions(t table) string {
	return fmt.Sprintf("CREATE TABLE %s (name text PRIMARY KEY, generation bigint NOT NULL, progress text NOT NULL)", t)
}

func (s standard) claim(ctx context.Context, positions table, fence connector.Fence) (string, error) {
	return unlessFenced(s.ask(ctx, fmt.Sprintf(`INSERT INTO %s AS stored (name, generation, progress) VALUES ($1, $2, '')
		ON CONFLICT (name) DO UPDATE SET generation = excluded.generation WHERE stored.generation <= excluded.generation
		RETURNING progress`, positions), fence.Name, fence.Generation))
}

func (s standard) advance(ctx context.Context, positions table, fence connector.Fence, progress string) error {
	_, err := unlessFenced(s.ask(ctx, fmt.Sprintf("UPDATE %s SET progress = $1 WHERE name = $2 AND generation = $3 RETURNING name", positions),
		progress, fence.Name, fence.Generation))
	return err
}

// unlessFenced returns the one value that a statement gives if the sink's row is still this instance's.
func unlessFenced(rows [][]string, err error) (string, error) {
	if err != nil || len(rows) == 0 {
		return "", cmp.Or(err, connector.ErrFenced)
	}
	return rows[0][0], nil
}
