package sql

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/file"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

type sqlite struct {
	standard
	at       file.Location
	health   *connector.Health
	readOnly bool

	pool    *sql.DB
	conn    *sql.Conn
	opened  fs.FileInfo // of the file that conn has, or last had
	rotated bool        // the user has been told that it was
}

// opening is held while a database is opened, since sinks may share one that has to be made anew.
var opening sync.Mutex

func (s *sqlite) open(ctx context.Context) error {
	if s.readOnly {
		return s.openToRead(ctx)
	}
	if s.opened != nil && s.isGone() {
		if err := s.letGo(ctx); err != nil {
			return err
		}
	}
	if s.conn != nil {
		return nil
	}
	opening.Lock()
	defer opening.Unlock()
	// Each commit goes on from the log into the file, so that a rename or a copy takes it along.
	pragmas := []string{"busy_timeout(2000)", "synchronous(FULL)", "foreign_keys(ON)", "wal_autocheckpoint(1)"}
	path := s.at.String()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if isNew, err := clearForNew(path); err != nil {
		return err
	} else if isNew {
		// With this, readers and the sink never wait for each other. A database
		// that exists keeps its owner's choice.
		pragmas = append(pragmas, "journal_mode(WAL)")
	}
	if err := s.connect(ctx, url.Values{"_pragma": pragmas}); err != nil {
		return err
	}
	s.opened, _ = os.Stat(path)
	return nil
}

func (s *sqlite) connect(ctx context.Context, options url.Values) (err error) {
	address := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(s.at.String()), RawQuery: options.Encode()}
	if s.pool, err = sql.Open("sqlite", address.String()); err != nil {
		return err
	}
	if s.conn, err = s.pool.Conn(ctx); err != nil {
		return errors.Join(classify(fmt.Errorf("cannot open %s: %w", s.at, err)), s.pool.Close())
	}
	return nil
}

func (s *sqlite) close() error {
	if s.conn == nil {
		return nil
	}
	err := errors.Join(s.conn.Close(), s.pool.Close())
	s.conn = nil
	return err
}

func (s *sqlite) begin(ctx context.Context) error {
	return s.run(ctx, statement{text: "BEGIN IMMEDIATE"})
}

func (s *sqlite) end(ctx context.Context, how string) error { return s.run(ctx, statement{text: how}) }

func (s *sqlite) claim(ctx context.Context, positions table, fence connector.Fence) (string, error) {
	progress, err := s.standard.claim(ctx, positions, fence)
	if err == nil && progress == "" {
		progress = s.rotatedProgress(ctx, fence.Name)
	}
	return progress, err
}

func (s *sqlite) run(ctx context.Context, statements ...statement) error {
	// The driver starts a goroutine for each statement that can be cancelled.
	// These end by themselves, after busy_timeout at the latest.
	ctx = context.WithoutCancel(ctx)
	prepared := map[string]*sql.Stmt{}
	for _, st := range statements {
		if prepared[st.text] == nil {
			p, err := s.conn.PrepareContext(ctx, st.text)
			if err != nil {
				return classify(err)
			}
			defer p.Close()
			prepared[st.text] = p
		}
		if _, err := prepared[st.text].ExecContext(ctx, st.args...); err != nil {
			return classify(err)
		}
	}
	return nil
}

func classify(err error) error {
	e, ok := errors.AsType[*driver.Error](err)
	if !ok {
		return err
	}
	switch e.Code() & 0xff {
	case codes.SQLITE_CONSTRAINT, codes.SQLITE_MISMATCH, codes.SQLITE_TOOBIG:
		return connector.Rejected(err)
	case codes.SQLITE_ERROR, codes.SQLITE_NOTADB, codes.SQLITE_CORRUPT:
		if strings.Contains(err.Error(), "ON CONFLICT") {
			return noKey(err)
		}
		return connector.Fatal(err)
	}
	return err
}

func (s *sqlite) query(ctx context.Context, text string, args ...any) ([][]string, error) {
	return texts(s.conn.QueryContext(ctx, text, args...))
}

// keepsText matches the types that SQLite converts no text to a number for, and
// those that are meant to round.
var keepsText = regexp.MustCompile(`(?i)^$|^ANY$|CHAR|CLOB|TEXT|BLOB|REAL|FLOAT|DOUBLE`)

func (*sqlite) parameter(value []byte, columnType string) (any, error) {
	switch kindOf(value) {
	case text:
		return textOf(value), nil
	case boolean:
		return value[0] == 't', nil
	case number:
		if bytes.ContainsAny(value, ".eE") {
			return strconv.ParseFloat(string(value), 64)
		}
		if n, err := strconv.ParseInt(string(value), 10, 64); err == nil {
			return n, nil
		}
		if !keepsText.MatchString(columnType) {
			return nil, fmt.Errorf("its type %s would round %s; make it TEXT", columnType, record.Excerpt(value))
		}
	}
	return string(value), nil
}
