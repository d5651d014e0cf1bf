package sql

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
)

// sideFile matches the files that SQLite keeps beside a database. They must not be
// opened, since closing one releases the locks that this process has on it.
var sideFile = regexp.MustCompile(`-(wal|shm|journal)$`)

// isGone reports whether the database has been renamed, removed or truncated.
// SQLite would go on writing to it. A VACUUM shrinks it too, but never to nothing.
func (s *sqlite) isGone() bool {
	info, err := os.Stat(s.at.String())
	return errors.Is(err, fs.ErrNotExist) || err == nil && (!os.SameFile(info, s.opened) || info.Size() == 0 && s.opened.Size() > 0)
}

// letGo closes a database that is gone. It returns an error if that was open,
// since the sink must claim the new one before it commits.
func (s *sqlite) letGo(ctx context.Context) error {
	was := s.opened
	s.opened, s.rotated = nil, true
	s.health.Notice("%s was renamed, removed or truncated; the sink goes on in a new database", s.at)
	if s.conn == nil {
		return nil
	}
	if info, err := os.Stat(s.at.String()); err != nil || !os.SameFile(info, was) {
		// A reader may have kept commits in the log, which does not follow a rename.
		_, _ = s.query(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
	}
	opening.Lock()
	defer opening.Unlock()
	_, err := clearForNew(s.at.String())
	return errors.Join(fmt.Errorf("%s is no longer the database that was open", s.at), err, s.close())
}

// clearForNew reports whether there is no database at a path. If so it removes what
// the last one has left, which other connections to that may still be using.
func clearForNew(path string) (isNew bool, err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil { // which SQLite puts its files beside
		path = target
	}
	info, err := os.Stat(path)
	if err == nil && info.Size() > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err := os.Remove(path + "-wal"); errors.Is(err, fs.ErrNotExist) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	if err := os.Remove(path + "-shm"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if info == nil {
		return true, nil
	}
	// A truncated file is replaced, so that the other sinks that have it open notice.
	if err := os.Remove(path); err != nil {
		return false, err
	}
	return true, os.WriteFile(path, nil, info.Mode().Perm())
}

// rotatedProgress returns what a sink had stored in the database that this one
// follows, if that is beside it. A restart may send those records again.
func (s *sqlite) rotatedProgress(ctx context.Context, name string) string {
	for _, rotated := range s.at.Rotated() {
		old := sqlite{at: rotated.Location}
		if sideFile.MatchString(rotated.String()) || old.connect(ctx, url.Values{"immutable": {"1"}}) != nil {
			continue
		}
		rows, _ := old.query(ctx, "SELECT progress FROM "+positionsTable+" WHERE name = $1 AND progress <> ''", name)
		if _ = old.close(); len(rows) == 0 {
			continue
		}
		if !s.rotated {
			s.health.Notice("%s was rotated to %s while the sink was not running; the sink goes on in a new database", s.at, filepath.Base(rotated.String()))
		}
		s.rotated = true
		return rows[0][0]
	}
	return ""
}
