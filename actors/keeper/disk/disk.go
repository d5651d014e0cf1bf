// Package disk is the store of a daemon's ledgers: a replica.Disk in a folder, on Pebble.
package disk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	logging "github.com/ipfs/go-log/v2"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
)

var log = logging.Logger("wlsp2p/keeper")

// A Store is log-structured, so a commit costs one sync, however many scattered keys it changes.
type Store struct {
	dir     string
	db      *pebble.DB
	batch   *pebble.Batch
	scratch bool
	fatal   func(error)
	frozen  map[*pebble.Snapshot]bool // views that are not yet released
	err     error
}

// Open opens or creates the store in dir. A scratch store will never be
// opened again, so it skips its syncs. Pebble cannot return from a failure to
// write: it calls fatal, which must end the process.
func Open(dir string, scratch bool, fatal func(error)) (*Store, error) {
	s := &Store{dir: dir, scratch: scratch, fatal: fatal, frozen: map[*pebble.Snapshot]bool{}}
	if err := s.open(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Store) open() error {
	db, err := pebble.Open(s.dir, &pebble.Options{
		// Pinned, so that a newer Pebble never upgrades a store behind our back.
		FormatMajorVersion: pebble.FormatWALSyncChunks,
		// A ledger is written all the time and read hardly ever, so compactions
		// wait until they have plenty to do, and rewrite the same keys less often.
		L0CompactionThreshold: 32,
		L0StopWritesThreshold: 128,
		// Small, since they count twice towards a daemon's memory: without cgo they
		// are on the collected heap.
		MemTableSize: 1 << 20,
		CacheSize:    2 << 20,
		// A commit of one large record must not have to wait for the last to be flushed.
		MemTableStopWritesThreshold: 64,
		DisableWAL:                  s.scratch,
		Logger:                      pebbleLogger{func(err error) { s.fatal(s.explain(err)) }},
		EventListener: &pebble.EventListener{
			// Pebble would retry for ever, with every write waiting.
			BackgroundError: func(err error) { s.fatal(s.explain(err)) },
			DataCorruption:  func(info pebble.DataCorruptionInfo) { s.fatal(s.explain(info.Details)) },
		},
	})
	if err != nil {
		return s.explain(err)
	}
	s.db, s.batch = db, db.NewIndexedBatch()
	return nil
}

func (s *Store) explain(err error) error {
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return fmt.Errorf("the disk that holds %s is full; nothing that was committed is lost: make room, and start the daemon again", s.dir)
	case pebble.IsCorruptionError(err):
		return fmt.Errorf("%s: %w: %v", s.dir, ledger.ErrDamaged, err) //nolint:errorlint // Pebble's wrappers print stack traces.
	}
	return fmt.Errorf("the store in %s: %w", s.dir, err)
}

// Close closes the store. Writes since the last Commit are lost.
func (s *Store) Close() error {
	if s.db == nil { // a Purge could not open it again
		return nil
	}
	s.Rollback()
	db := s.db
	s.db = nil
	return errors.Join(s.batch.Close(), db.Close())
}

func (s *Store) note(err error) {
	if s.err == nil && err != nil {
		s.err = s.explain(err)
	}
}

// Get implements replica.Disk.
func (s *Store) Get(key []byte) []byte { return reader{s, s.batch}.Get(key) }

// Scan implements replica.Disk.
func (s *Store) Scan(from, to []byte, visit func(key, value []byte) bool) {
	reader{s, s.batch}.Scan(from, to, visit)
}

// Set implements replica.Disk.
func (s *Store) Set(key, value []byte) { s.note(s.batch.Set(key, value, nil)) }

// Delete implements replica.Disk.
func (s *Store) Delete(key []byte) { s.note(s.batch.Delete(key, nil)) }

// DeleteRange implements replica.Disk.
func (s *Store) DeleteRange(from, to []byte) { s.note(s.batch.DeleteRange(from, to, nil)) }

// Commit implements replica.Disk.
func (s *Store) Commit(sync bool) error {
	if s.err == nil && !s.batch.Empty() {
		s.note(s.batch.Commit(&pebble.WriteOptions{Sync: sync && !s.scratch}))
		s.note(s.batch.Close())
		s.batch = s.db.NewIndexedBatch()
	}
	return s.err
}

// Freeze implements replica.Disk.
func (s *Store) Freeze() (ledger.Reader, func()) {
	snapshot := s.db.NewSnapshot()
	s.frozen[snapshot] = true
	return reader{s, snapshot}, func() { s.release(snapshot) }
}

func (s *Store) release(snapshot *pebble.Snapshot) {
	delete(s.frozen, snapshot)
	s.note(snapshot.Close())
}

// Rollback implements replica.Disk.
func (s *Store) Rollback() {
	s.batch.Reset()
	for snapshot := range s.frozen {
		s.release(snapshot)
	}
}

// Purge implements replica.Disk. A compaction rewrites the tables. Pebble keeps its old
// logs to write over, and deletes them only when it is opened again.
func (s *Store) Purge() (done bool, err error) {
	if len(s.frozen) > 0 {
		return false, nil
	}
	s.note(s.db.Flush())
	s.note(s.db.Compact(context.Background(), nil, []byte{0xff}, false))
	if s.note(s.Close()); s.err == nil {
		s.err = s.open()
	}
	return true, s.err
}

type reader struct {
	s    *Store
	from interface {
		Get(key []byte) ([]byte, io.Closer, error)
		NewIter(*pebble.IterOptions) (*pebble.Iterator, error)
	}
}

func (r reader) Get(key []byte) []byte {
	value, closer, err := r.from.Get(key)
	if err != nil {
		if !errors.Is(err, pebble.ErrNotFound) {
			r.s.note(err)
		}
		return nil
	}
	defer closer.Close()
	return bytes.Clone(value)
}

func (r reader) Scan(from, to []byte, visit func(key, value []byte) bool) {
	it, err := r.from.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: to})
	if r.s.note(err); err != nil {
		return
	}
	for ok := it.First(); ok && visit(it.Key(), it.Value()); {
		ok = it.Next()
	}
	r.s.note(it.Close())
}

type pebbleLogger struct{ fatal func(error) }

func (pebbleLogger) Infof(format string, args ...any)  { log.Debugf(format, args...) }
func (pebbleLogger) Errorf(format string, args ...any) { log.Warnf(format, args...) }

func (l pebbleLogger) Fatalf(format string, args ...any) {
	for _, arg := range args {
		if err, ok := arg.(error); ok {
			l.fatal(err)
		}
	}
	l.fatal(fmt.Errorf(format, args...))
}
