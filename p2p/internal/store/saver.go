package store

import (
	"sync"
	"time"

	logging "github.com/ipfs/go-log/v2"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// retryAfter is the wait after a background save has failed.
const retryAfter = 30 * time.Second

var log = logging.Logger("wlsp2p/store")

// A Saver keeps a folder's membership up to date. It is safe for concurrent use.
type Saver struct {
	dir     string
	current func() *wire.Membership
	dirty   chan struct{}
	quit    chan struct{}
	done    sync.WaitGroup

	mu      sync.Mutex // held while writing
	stopped bool
}

// NewSaver saves what current returns, now and whenever asked.
func NewSaver(dir string, current func() *wire.Membership) (*Saver, error) {
	s := &Saver{dir: dir, current: current, dirty: make(chan struct{}, 1), quit: make(chan struct{})}
	if err := s.Save(); err != nil {
		return nil, err
	}
	s.done.Go(s.run)
	return s, nil
}

func (s *Saver) run() {
	for {
		select {
		case <-s.dirty:
		case <-s.quit:
			return
		}
		if err := s.Save(); err != nil {
			log.Error(err)
			s.SaveSoon()
			select {
			case <-time.After(retryAfter):
			case <-s.quit:
				return
			}
		}
	}
}

// Save returns once the membership is on disk.
func (s *Saver) Save() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return nil
	}
	return save(s.dir, s.current())
}

// SaveSoon saves in the background. Calls during one save share the next.
func (s *Saver) SaveSoon() {
	select {
	case s.dirty <- struct{}{}:
	default:
	}
}

// Forget removes the membership from the folder, and saves no more.
func (s *Saver) Forget() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	return forget(s.dir)
}

// Close saves what is outstanding, and stops.
func (s *Saver) Close() (err error) {
	close(s.quit)
	s.done.Wait()
	if len(s.dirty) > 0 {
		err = s.Save()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	return err
}
