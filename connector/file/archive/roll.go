package archive

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/wlsp2p/wlsp2p/connector/format"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
)

// rollFor is how long a Roll goes on before what it has done is committed.
const rollFor = time.Second

// Roll publishes what is committed, and then closes and deletes the files whose time has come.
// With all, it closes every file that is not yet published.
func (s *Sink) Roll(all bool) error {
	if s.Single {
		return nil
	}
	return s.failure(s.roll(all))
}

func (s *Sink) roll(all bool) error {
	if err := s.store.Tidy(); err != nil {
		return err
	}
	s.untidy = false
	began := time.Now()
	for ; len(s.closed) > 0 && time.Since(began) < rollFor; s.closed = s.closed[1:] {
		if err := s.publish(s.closed[0]); err != nil {
			return err
		}
	}
	now := s.now().UnixMilli()
	for _, f := range s.openFiles() {
		if s.InPlace {
			if err := s.publish(f); err != nil {
				return err
			}
		}
		if s.open[f.Path] == f && (s.closesAt(f) <= now || all && !s.InPlace) {
			s.close(f)
		}
	}
	for ; len(s.kept) > 0 && s.expiresAt(s.kept[0]) <= now && time.Since(began) < rollFor; s.kept = s.kept[1:] {
		f := s.kept[0]
		if err := s.store.Remove(f, s.edition(f)); err != nil {
			return err
		}
		s.changes.Set(f.key(), nil)
	}
	return nil
}

// openFiles lists them in the order in which they were begun.
func (s *Sink) openFiles() []*File {
	return slices.SortedFunc(maps.Values(s.open), func(a, b *File) int { return cmp.Compare(a.ID, b.ID) })
}

func (s *Sink) publish(f *File) error {
	fresh := f.Name == ""
	if fresh {
		if err := s.store.Publish(f, s.edition(f)); errors.Is(err, ErrGone) {
			s.forget(f)
			return nil
		} else if err != nil {
			return err
		}
		s.untidy = s.untidy || f.Spilled != nil
		s.noteNeighbour(f)
	}
	if f.Closed {
		s.retire(f, true)
	} else if fresh {
		s.changes.Save(f)
	}
	return nil
}

// noteNeighbour tells whoever runs a job again that its earlier files are still there.
func (s *Sink) noteNeighbour(f *File) {
	if first := f.ID < s.firstFollower; first && !s.env.Host.Live && !s.Stamped && !s.env.Spec.Append && f.Name != f.Path {
		s.firstFollower = 0
		s.env.Health.Notice("%s is there already and stays, so these records are in %s; remove the earlier files if the job is to replace them", f.Path, f.Name)
	}
}

// close has a file take no more records.
func (s *Sink) close(f *File) {
	delete(s.open, f.Path)
	s.firstFollower = min(s.firstFollower, s.state.Last+1)
	if f.Closed = true; f.Name != "" {
		s.retire(f, true)
		return
	}
	s.closed = append(s.closed, f)
	s.changes.Save(f)
}

// retire remembers a closed and published file for as long as it is to be kept.
func (s *Sink) retire(f *File, changed bool) {
	if s.Keep == 0 {
		s.changes.Set(f.key(), nil)
		return
	}
	f.Output, f.Spilled, f.Gzip = format.Output{}, nil, f.Gzip.Bare()
	at := sort.Search(len(s.kept), func(i int) bool { return s.kept[i].Written > f.Written })
	if s.kept = slices.Insert(s.kept, at, f); changed {
		s.changes.Save(f)
	}
}

const never = int64(1) << 62

// closesAt returns when an open file is to be closed.
func (s *Sink) closesAt(f *File) int64 {
	at := s.expiresAt(f)
	if s.Every > 0 {
		at = min(at, f.ID+s.Every.Milliseconds())
	}
	return at
}

func (s *Sink) expiresAt(f *File) int64 {
	if s.Keep == 0 {
		return never
	}
	return f.Written + s.Keep.Milliseconds()
}

// Progress returns the changes since it was last called, and what is left to do.
func (s *Sink) Progress() work.Progress {
	p := work.Progress{Changes: s.changes}
	if s.changes = nil; s.Single {
		return p
	}
	now, due := s.now().UnixMilli(), never
	if len(s.kept) > 0 {
		due = s.expiresAt(s.kept[0])
	}
	if len(s.closed) > 0 || s.untidy {
		due = now
	}
	for _, f := range s.closed {
		if f.Name == "" {
			p.Held += f.Records
		}
	}
	for _, f := range s.open {
		if due = min(due, s.closesAt(f)); f.Name == "" {
			if p.Held += f.Records; s.InPlace {
				due = min(due, now)
			}
		}
	}
	if due != never {
		p.Due = due
	}
	return p
}
