// Package disk is the store of a daemon's ledgers: a replica.Disk in a folder, on Pebble.
package disk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	logging "github.com/ipfs/go-log/v2"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
)

var log = logging.Logger("wlsp2p/keeper")

// Config describes a Store.
type Config struct {
	Scratch bool // it will never be opened again, so it skips its syncs
	Cache   int  // bytes of memory for what is read; 0 for the least
	// Fatal must end the process. Pebble cannot return from a failure to write.
	Fatal func(error)
	// OnFull is told when the disk has nearly no room left, and when it has again. It may be nil.
	OnFull func(full bool)
}

// A Store is log-structured, so a commit costs one sync, however many scattered keys it changes.
type Store struct {
	Config
	dir    string
	db     *pebble.DB
	batch  *pebble.Batch
	finder *pebble.Iterator
	frozen map[*pebble.Snapshot]bool // views that are not yet released
	err    error

	space   *space
	deleted []pebble.KeyRange // since the last Commit
	garbage []pebble.KeyRange // to reclaim after the next Commit
	stop    context.CancelFunc
	reclaim chan pebble.KeyRange
	tending sync.WaitGroup
}

const (
	minCache = 2 << 20
	// checkEvery is how often the room on the disk is looked at, beside after each sync or large batch.
	checkEvery = 2 * time.Second
	largeBatch = 64 << 10
	// maxReclaims bounds the ranges that wait. Pebble frees any others in its own time.
	maxReclaims = 1024
)

// minExcise is the least that is worth an excise, in bytes. That may leave tens of megabytes in files that
// hold other keys too, until the store's own compactions come to those.
var minExcise uint64 = 256 << 20

// Open opens or creates the store in dir.
func Open(dir string, c Config) (_ *Store, err error) {
	s := &Store{Config: c, dir: dir, frozen: map[*pebble.Snapshot]bool{}, reclaim: make(chan pebble.KeyRange, maxReclaims)}
	if s.OnFull == nil {
		s.OnFull = func(bool) {}
	}
	if s.space, err = newSpace(dir, s.OnFull); err != nil {
		return nil, s.explain(err)
	}
	if err := s.open(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Store) open() error {
	options := &pebble.Options{
		// Pinned, so that a newer Pebble never upgrades a store behind our back.
		FormatMajorVersion: pebble.FormatWALSyncChunks,
		FS:                 s.space,
		// A ledger is written all the time and read seldom, so compactions wait
		// until they have plenty to do, and rewrite the same keys less often.
		L0CompactionThreshold: 32,
		L0StopWritesThreshold: 1024,
		// Small, since they count twice towards a daemon's memory: without cgo they
		// are on the collected heap. Pebble keeps as many old logs as it may have memtables.
		MemTableSize:                uint64(min(max(s.space.size/8, 256<<10), 2<<20)),
		MemTableStopWritesThreshold: 8,
		CacheSize:                   int64(max(s.Cache, minCache)),
		MaxManifestFileSize:         1 << 20,
		DisableWAL:                  s.Scratch,
		Logger:                      pebbleLogger{func(err error) { s.Fatal(s.explain(err)) }},
		EventListener: &pebble.EventListener{
			BackgroundError: func(err error) { // Pebble would retry for ever, with every write waiting
				if !errors.Is(err, errNoRoomToCompact) && !errors.Is(err, pebble.ErrCancelledCompaction) {
					s.Fatal(s.explain(err))
				}
			},
			DataCorruption: func(info pebble.DataCorruptionInfo) { s.Fatal(s.explain(info.Details)) },
		},
	}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10) // for keys that an instance asks for by name
	for level := range options.TargetFileSizes {            // so that the file being written fits what is left of the disk
		options.TargetFileSizes[level] = max(s.space.size/4, 256<<10)
	}
	db, err := pebble.Open(s.dir, options)
	if err != nil {
		return s.explain(err)
	}
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.db, s.batch = db, db.NewIndexedBatch()
	s.space.check()
	s.tending.Go(func() { s.tend(ctx, db) })
	return nil
}

// tend watches the room on the disk, and frees that of deleted ledgers.
func (s *Store) tend(ctx context.Context, db *pebble.DB) {
	for tick := time.Tick(checkEvery); ctx.Err() == nil; s.space.check() {
		select {
		case <-ctx.Done():
		case <-tick:
		case r := <-s.reclaim:
			s.space.reclaim(func() error { return db.Compact(ctx, r.Start, r.End, false) })
		}
	}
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
	s.stop()
	s.tending.Wait()
	db := s.db
	s.db = nil
	return errors.Join(s.batch.Close(), db.Close())
}

func (s *Store) note(err error) {
	if s.err == nil && err != nil {
		s.err = s.explain(err)
	}
}

// Get implements replica.Disk. Lookups between two writes share an iterator, so those that
// come in the order of their keys find each table's index and filter at hand.
func (s *Store) Get(key []byte) []byte {
	if s.finder == nil {
		finder, err := s.batch.NewIter(&pebble.IterOptions{UseL6Filters: true})
		if s.note(err); err != nil {
			return nil
		}
		s.finder = finder
	}
	if !s.finder.SeekPrefixGE(key) { // a key is its own prefix
		s.note(s.finder.Error())
		return nil
	}
	value, err := s.finder.ValueAndErr()
	s.note(err)
	return bytes.Clone(value)
}

// writer returns the batch. The iterator of Get would not see what is written to it.
func (s *Store) writer() *pebble.Batch {
	if s.finder != nil {
		s.note(s.finder.Close())
		s.finder = nil
	}
	return s.batch
}

// Scan implements replica.Disk.
func (s *Store) Scan(from, to []byte, visit func(key, value []byte) bool) {
	reader{s, s.batch}.Scan(from, to, visit)
}

// Set implements replica.Disk.
func (s *Store) Set(key, value []byte) { s.note(s.writer().Set(key, value, nil)) }

// Delete implements replica.Disk.
func (s *Store) Delete(key []byte) { s.note(s.writer().Delete(key, nil)) }

// DeleteRange implements replica.Disk.
func (s *Store) DeleteRange(from, to []byte) {
	s.note(s.writer().DeleteRange(from, to, nil))
	s.deleted = append(s.deleted, pebble.KeyRange{Start: from, End: to})
}

// Commit implements replica.Disk.
func (s *Store) Commit(sync bool) error {
	if !s.writer().Empty() && s.err == nil {
		large := s.batch.Len() >= largeBatch
		s.note(s.batch.Commit(&pebble.WriteOptions{Sync: sync && !s.Scratch}))
		s.note(s.batch.Close())
		if s.batch = s.db.NewIndexedBatch(); sync || large {
			s.space.check()
		}
	}
	if len(s.garbage) > 0 && s.err == nil && !s.space.check() {
		s.excise()
	}
	for _, r := range s.garbage {
		select {
		case s.reclaim <- r:
		default:
		}
	}
	s.deleted, s.garbage = nil, nil
	return s.err
}

// excise drops the files of large ranges that have just been deleted. A compaction would read them
// all first, and write most of them again on the way down. It would take keys from a frozen view too.
func (s *Store) excise() {
	for _, r := range s.deleted {
		size, err := s.db.EstimateDiskUsage(r.Start, r.End)
		if err != nil || size < minExcise || len(s.frozen) > 0 {
			continue
		}
		empty := true // unless it has been written since
		if s.Scan(r.Start, r.End, func(_, _ []byte) bool { empty = false; return false }); empty && s.err == nil {
			s.note(s.db.LogData(nil, pebble.Sync)) // or a crash could leave a ledger without its keys, and not yet removed
			s.note(s.db.Excise(context.Background(), r))
		}
	}
}

// Reclaim implements replica.Disk.
func (s *Store) Reclaim(from, to []byte) {
	if !s.Scratch {
		s.garbage = append(s.garbage, pebble.KeyRange{Start: from, End: to})
	}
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
	s.writer().Reset()
	s.deleted = nil
	for snapshot := range s.frozen {
		s.release(snapshot)
	}
}

// Purge implements replica.Disk. A compaction rewrites the tables. Pebble keeps its old
// logs to write over, and deletes them only when it is opened again.
func (s *Store) Purge() (done bool, err error) {
	if len(s.frozen) > 0 || s.space.check() || !s.space.mayCompact() {
		return false, nil
	}
	s.note(s.db.Flush())
	if err = s.db.Compact(context.Background(), nil, []byte{0xff}, false); errors.Is(err, errNoRoomToCompact) {
		return false, s.err
	}
	s.note(err)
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
