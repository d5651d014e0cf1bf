package file

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
)

// checkFile begins a new file if another program has been at this one. The lock binds only sinks.
func (s *sink) checkFile() error {
	at := s.At
	if s.draft != nil {
		at = draftOf(s.draft.target)
	}
	what := "was renamed or removed"
	if !at.left(s.file) {
		if whole, err := s.isWhole(); whole || err != nil {
			return err
		}
		what = "was truncated or changed by another program"
	}
	if s.draft != nil {
		return errDraftLost
	}
	return s.renew(what)
}

// isWhole reports whether the file ends where s.state says.
func (s *sink) isWhole() (bool, error) {
	info, err := s.file.Stat()
	if err != nil || info.Size() != s.size() && !s.torn {
		return false, err
	}
	return s.state.isIn(s.file)
}

// renew goes on in a new file. What a stranger has put under the name is appended to or set aside.
func (s *sink) renew(what string) error {
	if err := s.mendRotated(); err != nil {
		return err
	}
	if err := s.dropHole(); err != nil {
		return err
	}
	old, err := s.file.Stat()
	if err != nil {
		return err
	}
	// A rotator goes on to create the new file and give it an owner. Let it, or it might empty ours.
	if err := connector.Pause(s.ctx, 0); err != nil {
		return err
	}
	output := s.state.Output.Anew()
	err = s.persist(func(error) bool { return true }, func() error {
		if err := s.reclaim(old); err != nil {
			return err
		}
		return s.begin(output, true)
	})
	switch {
	case err != nil:
		return err
	case s.Spec.Append:
		s.Health.Notice("%s %s; the sink appends to the file that now has the name", s.At, what)
	default:
		s.Health.Notice("%s %s; the sink goes on in a new file", s.At, what)
	}
	return nil
}

// reclaim lets go of the file, and takes the one that has its name. If none has, it makes one like old.
func (s *sink) reclaim(old fs.FileInfo) error {
	if s.closeDraft(); s.file != nil {
		_ = s.file.Close() // all that counts has been synced
		s.file = nil
	}
	existed := s.At.exists()
	f, err := s.At.claim(s.ctx)
	if err != nil {
		return err
	}
	if s.file = f; !existed {
		inherit(f, old)
	}
	return nil
}

// dropHole empties a file that was truncated just before a write, which then left
// NUL bytes before its text. Those records are written again.
func (s *sink) dropHole() error {
	if s.state.First == nil {
		return nil
	}
	length := max(s.state.Length, s.state.First.Length)
	if hollow, err := holds(s.file, 0, make([]byte, min(length, checksumWindow))); !hollow {
		return err
	}
	return s.file.Truncate(0)
}

// mendRotated makes the file that ours was renamed or copied to end where s.state
// does. It may hold records that will be written again, and a copy may lack those
// that were written just before the truncation.
func (s *sink) mendRotated() error {
	if s.state.First == nil {
		return nil
	}
	began, firstErr := s.state.First.isIn(s.file)
	reached, err := s.state.isIn(s.file)
	if err := errors.Join(firstErr, err); began && reached || err != nil {
		return err // the file at hand has it all
	}
	candidates := slices.DeleteFunc(s.At.Rotated(), func(f RotatedFile) bool {
		return f.Modified.UnixNano() < s.state.Begun || s.isNamed(f.Location)
	})
	// A copy from before the first records is the last resort, since any empty file looks like one.
	for _, isOurs := range []func(storage, int64) (bool, error){s.isCopy, s.isEarlyCopy} {
		for _, rotated := range candidates {
			switch found, err := s.mend(rotated, isOurs); {
			case isFull(err):
				return err
			case err != nil:
				s.Health.Notice("%s may lack or repeat its last records, since it cannot be changed: %v", rotated, cause(err))
				return nil
			case found:
				return nil
			}
		}
	}
	return nil
}

func (s *sink) mend(rotated RotatedFile, isOurs func(f storage, length int64) (bool, error)) (found bool, err error) {
	f, err := rotated.lock(0)
	if err != nil {
		return false, nil //nolint:nilerr // it is someone else's
	}
	defer f.Close()
	if found, err = isOurs(f, max(rotated.Size-int64(len(s.ending)), 0)); !found {
		return false, err
	}
	recent := slices.Clip(s.recent.text)
	if right, err := holds(f, s.recentStart(), append(recent, s.ending...)); right && rotated.Size == s.size() || err != nil {
		return true, err
	}
	return true, s.endAt(f, s.recentStart(), recent)
}

func (s *sink) recentStart() int64 { return s.state.Length - int64(len(s.recent.text)) }

// isCopy reports whether f began as our file, and s.recent has all that it lacks.
func (s *sink) isCopy(f storage, length int64) (bool, error) {
	if began, err := s.state.First.isIn(f); !began || len(s.recent.text) > 0 {
		return began && length >= s.recentStart(), err
	}
	return s.state.isIn(f)
}

func (s *sink) isEarlyCopy(f storage, length int64) (bool, error) {
	if s.recentStart() > 0 || length >= s.state.Length {
		return false, nil
	}
	return holds(f, 0, s.recent.text[:length])
}

// What a backlog covers at least, whichever is less. A rotator syncs its copy
// before it truncates, which can take seconds.
const (
	backlogSize = 4 << 20
	backlogTime = 30 * time.Second
)

// A backlog is the end of what a sink has written.
type backlog struct {
	text  []byte
	older int       // how much of text came before since
	since time.Time // when the text before that was dropped
}

func (b *backlog) add(text []byte) {
	if full := len(b.text)-b.older > backlogSize; full || time.Since(b.since) > backlogTime {
		room := b.text[:0] // a busy sink would otherwise make several times its output in garbage
		if !full {
			room = nil
		}
		b.text = append(room, b.text[max(b.older-checksumWindow, 0):]...)
		b.older, b.since = len(b.text), time.Now()
	}
	b.text = append(b.text, text...)
}
