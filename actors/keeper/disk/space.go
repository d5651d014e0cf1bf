package disk

// Pebble cannot go on after a write has failed, and cannot open without writing. So the store
// says that it is full while there is still room, and keeps a reserve file that it gives up,
// a part at a time, if other programs take that room too.

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	reserveName  = "reserve"
	maxReserve   = 16 << 20
	reserveShare = 16 // on a small disk, it takes one part in so many
	reserveParts = 8

	// A compaction that has found no room is not tried again for so long, unless something is deleted.
	compactionRest = 10 * time.Minute
)

// errNoRoomToCompact ends a compaction. Pebble deletes what that has written, and tries again later.
var errNoRoomToCompact = errors.New("there is no room for a compaction")

// space watches the room on the store's disk. It is the file system that Pebble uses.
type space struct {
	vfs.FS
	dir    string
	size   int64 // of a whole reserve
	report func(full bool)

	mu         sync.Mutex
	reserved   int64
	full       bool
	reclaiming int       // compactions are under way that will free more than they take
	rested     time.Time // when other compactions may start again
}

func newSpace(dir string, report func(full bool)) (*space, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	usage, err := vfs.Default.GetDiskUsage(dir)
	if err != nil {
		return nil, err
	}
	s := &space{dir: dir, size: int64(min(usage.TotalBytes/reserveShare, maxReserve)), report: report}
	s.FS = vfs.OnDiskFull(vfs.Default, s.yield)
	if info, err := os.Stat(s.path()); err == nil {
		s.reserved = min(info.Size(), s.size)
		if info.Size() > s.size { // the folder has come from a larger disk
			return s, os.Truncate(s.path(), s.size)
		}
	}
	return s, nil
}

// MakeRoom gives up a part of the reserve of the stores in a folder, if their disk has no room at
// all. A daemon writes a few small files before it opens its store.
func MakeRoom(folder string) {
	reserves, _ := filepath.Glob(filepath.Join(folder, "*", reserveName)) // a folder's name that is no pattern has none
	for _, reserve := range reserves {
		if s, err := newSpace(filepath.Dir(reserve), func(bool) {}); err == nil && s.available() < s.size/reserveParts {
			s.yield()
		}
	}
}

func (s *space) path() string { return filepath.Join(s.dir, reserveName) }

func (s *space) available() int64 {
	usage, _ := vfs.Default.GetDiskUsage(s.dir) // it has worked before; if not now, the disk counts as full
	return int64(min(usage.AvailBytes, 1<<62))
}

// yield gives up a part of the reserve.
func (s *space) yield() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if rest := max(s.reserved-s.size/reserveParts, 0); os.Truncate(s.path(), rest) == nil {
		s.reserved = rest
	}
	s.set(true)
}

// check follows the room that is left, and reports whether the store is full. It is once less is left
// than the reserve, and until the reserve is whole and half as much again is left.
func (s *space) check() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	spare := s.available() - (s.size - s.reserved)
	if s.reserved < s.size && spare >= s.size {
		s.refill()
	}
	s.set(spare < s.size || s.full && spare < s.size*3/2)
	return s.full
}

func (s *space) refill() {
	f, err := vfs.Default.OpenReadWrite(s.path(), vfs.WriteCategoryUnspecified)
	if err != nil {
		log.Warnw("cannot reserve room on the disk", "err", err)
		return
	}
	defer f.Close()
	_ = f.Preallocate(0, s.size) // which writes nothing; a file system without it leaves only the margin
	if os.Truncate(s.path(), s.size) == nil {
		s.reserved = s.size
	}
}

func (s *space) set(full bool) {
	if full != s.full {
		s.full = full
		s.report(full)
	}
}

// Create implements vfs.FS. A compaction may not take the last of the room.
func (s *space) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if category == "pebble-compaction" && !s.mayCompact() {
		time.Sleep(time.Second) // Pebble would try again at once
		return nil, errNoRoomToCompact
	}
	return s.FS.Create(name, category)
}

func (s *space) mayCompact() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	room, resting := s.available(), time.Now().Before(s.rested)
	if s.reclaiming > 0 { // it may use the reserve, all but the size of two files
		return room+s.reserved >= s.size/2
	}
	if room < s.size && !resting {
		s.rested, resting = time.Now().Add(compactionRest), true
	}
	return !resting || room > 16*s.size
}

// reclaim runs a compaction that frees room.
func (s *space) reclaim(compact func() error) {
	s.mu.Lock()
	s.reclaiming++
	s.mu.Unlock()
	if err := compact(); err != nil {
		log.Debugw("cannot free the room of a ledger", "err", err)
	}
	s.mu.Lock()
	s.reclaiming, s.rested = s.reclaiming-1, time.Time{}
	s.mu.Unlock()
}
