package sql

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/file"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A page is the most that one message holds.
const (
	pageRows  = 50_000
	pageBytes = 8 << 20
)

// A source polls a query.
type source struct {
	connector.Env
	db      database
	query   string
	columns []column // of the query, in this poll
	poll    func(context.Context, *connector.Queue) error
}

// NewSource returns a source for the database at the URL, which for SQLite is at a location.
func NewSource(env connector.Env, at file.Location) (_ connector.Receiver, err error) {
	s := &source{Env: env, query: strings.TrimRight(env.Option("query"), "; \t\r\n")}
	switch {
	case env.Spec.IsTable():
		s.poll = (&tableReader{source: s}).poll
	case env.Option("cursor") != "":
		if s.poll, err = newFollower(s); err != nil {
			return nil, err
		}
	default:
		s.poll = s.pollAll
	}
	s.db, err = newDatabase(env, at, true)
	return s, err
}

func (s *source) Receive(ctx context.Context, queue *connector.Queue) error {
	defer s.db.close()
	for {
		began := time.Now()
		if err := s.describe(ctx); err != nil {
			return err
		}
		if err := s.poll(ctx, queue); err != nil {
			return err
		}
		s.Health.OK("")
		select { // a slow query leaves the database as much time as it takes
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(s.Spec.Every-time.Since(began), min(time.Since(began), s.Spec.Every))):
		}
	}
}

// describe looks the columns up for each poll, so that a table can be altered meanwhile.
func (s *source) describe(ctx context.Context) (err error) {
	ctx, cancel := s.patience(ctx)
	defer cancel()
	if err := s.db.open(ctx); err != nil {
		return err
	}
	if s.columns, err = s.db.results(ctx, s.query); err != nil {
		return fmt.Errorf("cannot run the query: %w", err)
	}
	names := s.names()
	for i, name := range names {
		if slices.Index(names, name) < i {
			return connector.Fatal(fmt.Errorf("the query has two columns named %q; rename one with AS", name))
		}
	}
	return nil
}

func (s *source) names() (names []string) {
	for _, c := range s.columns {
		names = append(names, c.name)
	}
	return names
}

func (s *source) patience(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, cmp.Or(s.Spec.Timeout, defaultTimeout))
}

// scan is never held up by the topology, so that it keeps no lock or snapshot for long.
func (s *source) scan(ctx context.Context, st statement, visit func(row []byte) bool) error {
	ctx, cancel := s.patience(ctx)
	defer cancel()
	if err := s.db.scan(ctx, st, s.columns, visit); err != nil {
		return fmt.Errorf("cannot run the query: %w", err)
	}
	s.Health.OK("")
	return nil
}

// subquery selects all of a query. The line break ends a comment.
func subquery(query string) string { return "SELECT * FROM (" + query + "\n) AS q" }

// maxResult bounds what a query without a cursor returns, since that is held in memory.
const maxResult = 256 << 20

// readAll returns every row of the query.
func (s *source) readAll(ctx context.Context) (rows [][]byte, err error) {
	size := 0
	err = s.scan(ctx, statement{text: s.query}, func(row []byte) bool {
		rows, size = append(rows, bytes.Clone(row)), size+record.Record{Data: row}.Size()
		return size <= maxResult
	})
	if size > maxResult {
		err = connector.Fatal(fmt.Errorf("the query returns more than the limit of %d MB; select less, or read it in pages by a `cursor:`", maxResult>>20))
	}
	return rows, err
}

func (s *source) pollAll(ctx context.Context, queue *connector.Queue) error {
	rows, err := s.readAll(ctx)
	if err != nil {
		return err
	}
	records, err := s.recordsOf(ctx, queue, rows)
	if err != nil {
		return err
	}
	return putPages(ctx, queue, records, nil, nil)
}

// recordsOf returns the rows that can be records. Any other follows `on_error`.
func (s *source) recordsOf(ctx context.Context, queue *connector.Queue, rows [][]byte) ([]record.Record, error) {
	records, now := make([]record.Record, 0, len(rows)), time.Now().UnixMilli()
	for _, row := range rows {
		if fault := record.Validate(row); fault == nil {
			records = append(records, record.Record{Data: row, Time: now})
		} else if err := queue.Put(ctx, s.Unreadable(fmt.Errorf("a row cannot be a record: %w", fault), row)); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// putPages queues records, with one checkpoint for the last page and another for those before it.
func putPages(ctx context.Context, queue *connector.Queue, records []record.Record, midway, last []byte) error {
	for len(records) > 0 {
		n := 0
		for size := 0; n < min(len(records), pageRows) && size < pageBytes; n++ {
			size += records[n].Size()
		}
		m := connector.Message{Records: records[:n], Checkpoint: midway}
		if records = records[n:]; len(records) == 0 {
			m.Checkpoint = last
		}
		if err := queue.Put(ctx, m); err != nil {
			return err
		}
	}
	return nil
}
