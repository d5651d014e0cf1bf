package sql

import (
	"cmp"
	"context"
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
	if schema, name, ok := strings.Cut(env.Spec.Table, "."); ok && env.Spec.Path == "" {
		s.table = table{schema, name}
	}
	s.positions = table{s.table.schema, positionsTable}
	s.db, err = newDatabase(env, at, false)
	return s, err
}

func (s *sink) Claim(ctx context.Context, fence connector.Fence) (progress string, err error) {
	// IF NOT EXISTS would need the right to create tables even if it does exist.
	err = s.transact(ctx, func(ctx context.Context) error {
		if l, err := s.db.describe(ctx, s.positions); err != nil || len(l.columns) > 0 {
			return cmp.Or(err, l.unsafe)
		}
		if _, err := s.db.query(ctx, s.db.createPositions(s.positions)); err != nil {
			return fmt.Errorf("cannot create the table %s: %w", s.positions, err)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	err = s.transact(ctx, func(ctx context.Context) error {
		progress, err = s.db.claim(ctx, s.positions, fence)
		return err
	})
	return progress, err
}

func (s *sink) Commit(ctx context.Context, fence connector.Fence, items []connector.Item, progress string) (err error) {
	var l layout
	early := s.db.traits().commitsAtDDL && len(items) > 0 // or a new column would commit the progress without the rows
	if early {
		if err := s.transact(ctx, func(ctx context.Context) error { l, err = s.shape(ctx, items); return s.blame(err) }); err != nil {
			return err
		}
	}
	return s.transact(ctx, func(ctx context.Context) error {
		// This comes first, so that a claim waits for the transaction to end.
		if err := s.db.advance(ctx, s.positions, fence, progress); err != nil || len(items) == 0 {
			return err
		}
		if !early {
			if l, err = s.shape(ctx, items); err != nil {
				return s.blame(err)
			}
		}
		return s.blame(s.insert(ctx, l, items))
	})
}

func (s *sink) blame(err error) error {
	if err != nil {
		return fmt.Errorf("cannot write to the table %s: %w", s.table, err)
	}
	return nil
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
		err = s.db.end(ctx, "COMMIT")
	}
	if err != nil && (!connector.IsRejected(err) || s.db.end(ctx, "ROLLBACK") != nil) {
		_ = s.db.close() // which rolls back too
	}
	return err
}

func (s *sink) Close() error { return s.db.close() }
