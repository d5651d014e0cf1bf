package file

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"time"
)

// A scan matches the files that are there now with the trails, in three steps:
//
//  1. A trail stays with its file, by id, if that still has what was read.
//  2. A trail that has lost its file goes on in an heir, which has what was read.
//  3. Any other wanted file begins a trail, unless it may yet become an heir.
//
// Files move while it runs. Whatever it cannot tell, it leaves to the next scan.
type scan struct {
	*follower
	entries []entry
	origins map[string]bool   // the names whose rotated files are wanted
	owners  map[fileID]*trail // nil for a file that is put off
}

func (f *follower) scan() error {
	s, err := f.look()
	if err != nil {
		return err
	}
	lost := s.keep()
	// At its first miss a trail's folder was not listed in full, and a copy may
	// have been made since.
	for _, least := range []fit{fitsWholly, fitsPartly} {
		lost = slices.DeleteFunc(lost, func(t *trail) bool { return t.missed > 1 && s.inherit(t, least) })
	}
	s.adopt(lost)
	s.forget(lost)
	s.retire()

	for _, t := range f.state.Trails {
		if (t.Unread || t.over() && !t.Ended) && (t.missed == 0 || t.file != nil) {
			f.due = append(f.due, t)
		}
	}
	// Trails are listed from old to new, unless a rotated file was found late.
	isLive := func(t *trail) bool { return !t.rotated() && origin(t.Name) == t.Name }
	slices.SortStableFunc(f.due, func(a, b *trail) int {
		return cmp.Or(strings.Compare(origin(a.Path), origin(b.Path)), falseFirst(isLive(a), isLive(b)))
	})
	return nil
}

// look lists the matches, the trails' files, and what was rotated from either.
// Where a trail has just gone missing it lists the whole folder.
func (f *follower) look() (*scan, error) {
	l, err := f.pattern.list(maxFollowed)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	s := &scan{follower: f, origins: map[string]bool{}, owners: map[fileID]*trail{}}
	listed, named, inFull := map[string]bool{}, map[string]bool{}, map[string]bool{}
	if !f.spec.HasWildcards() {
		s.origins[f.pattern.name()] = true
	}
	for _, e := range l.entries {
		s.origins[e.name], listed[e.name] = true, true
	}
	for _, t := range f.state.Trails {
		s.origins[t.Path], named[t.Name] = true, true
	}
	for name := range s.origins {
		inFull[path.Dir(name)] = false
	}
	for _, t := range f.state.Trails {
		if t.missed == 1 || t.missed == 2 {
			inFull[path.Dir(t.Path)] = true
		}
	}
	f.problem = l.problem // what else is in those folders is not the user's concern
	for folder, full := range inFull {
		siblings, _ := l.ReadDir(folder)
		for _, sibling := range siblings {
			if name := path.Join(folder, sibling.Name()); !listed[name] && (full || named[name] || s.isRotated(name)) {
				l.add(name, false)
			}
		}
	}
	s.entries = l.entries
	slices.SortFunc(s.entries, byAge)
	return s, nil
}

func (s *scan) isRotated(name string) bool {
	from := origin(name)
	return from != name && s.origins[from]
}

// noteHistory sets aside the files that were rotated before the first start.
func (f *follower) noteHistory() error {
	s, err := f.look()
	if err != nil {
		return err
	}
	for _, e := range s.entries {
		if !e.matched {
			f.state.History = max(f.state.History, min(e.modified, time.Now().UnixNano()))
		}
	}
	return nil
}

// keep is the first step. It returns the trails that have lost their file.
func (s *scan) keep() (lost []*trail) {
	byID := make(map[fileID]entry, len(s.entries))
	for _, e := range s.entries {
		byID[e.id] = e
	}
	for _, t := range s.state.Trails {
		if e, listed := byID[t.ID]; listed && s.owners[e.id] == nil && s.stays(t, e) {
			s.owners[e.id] = t
			t.found(e)
			continue
		}
		if t.missed++; t.missed == 1 {
			t.quiet = 0
		}
		lost = append(lost, t)
		if t.file == nil {
			continue
		}
		if info, err := t.file.Stat(); err == nil { // removed, or moved far away, but still open
			t.measured(info.Size(), info.ModTime().UnixNano())
		}
	}
	return lost
}

// stays reports whether the file with t's id has t's content. It may have been
// truncated, or the id given to another.
func (s *scan) stays(t *trail, e entry) bool {
	unchanged := e.name == t.Name && e.size == t.Size && e.modified == t.Modified
	if t.Seal.Length == 0 { // an open file's id is given to no other
		return t.file != nil || unchanged
	}
	if unchanged && !t.Unread {
		return true
	}
	switch fit, err := s.fitOf(t, e); {
	case errors.Is(err, errMoved):
		s.owners[e.id] = nil
		return false
	case err != nil: // reading reports it
		return true
	case fit == fitsWholly:
		return true
	}
	t.close()
	t.ID, t.watched = fileID{}, false
	return false
}

func (s *scan) fitOf(t *trail, e entry) (fit fit, err error) {
	if t.file != nil {
		return t.Seal.fit(contentOf(t.file))
	}
	err = s.inspect(e, func(c *content) error {
		fit, err = t.Seal.fit(c)
		return err
	})
	return fit, err
}

func (s *scan) inspect(e entry, look func(*content) error) error {
	file, err := s.openEntry(e.name, e.id)
	if err != nil {
		return err
	}
	defer file.Close()
	return look(contentOf(file))
}

// isFree reports whether e is nobody's. A compressed file is not while the plain
// one is there, since it is still being written, or else says nothing new.
func (s *scan) isFree(e entry) bool {
	if _, taken := s.owners[e.id]; taken {
		return false
	}
	plain, packed := strings.CutSuffix(e.name, ".gz")
	return !packed || !slices.ContainsFunc(s.entries, func(other entry) bool { return other.name == plain })
}

// inherit is the second step. An heir fits only partly if t has read lines that
// were written after the copy was made.
func (s *scan) inherit(t *trail, least fit) bool {
	if t.Seal.Length == 0 || t.blank() || least == fitsPartly && t.Ended {
		return false
	}
	for _, e := range s.entries {
		if !s.mayInherit(e, t, least) {
			continue
		}
		var fit fit
		var more []byte
		err := s.inspect(e, func(c *content) (err error) {
			if fit, err = t.Seal.fit(c); err != nil || fit < least {
				return err
			}
			if fit == fitsPartly {
				shorter := seal{Start: t.Seal.Start}
				if _, err := io.Copy(&shorter, io.NewSectionReader(c, shorter.Start, t.Seal.Length)); err != nil {
					return err
				}
				t.Seal = shorter
			}
			more, err = c.read(t.Seal.Start+t.Seal.Length, 1)
			return err
		})
		if err != nil {
			s.owners[e.id] = nil
		} else if fit >= least {
			ended := len(more) == 0 && t.Ended
			t.close()
			t.found(e)
			// One that is known to be read is spared being unpacked again.
			s.owners[e.id], t.Unread, t.Ended = t, !ended, ended
			return true
		}
	}
	return false
}

// mayInherit keeps out the files that could fit t by chance, as those with the
// same CSV header do.
func (s *scan) mayInherit(e entry, t *trail, least fit) bool {
	if !s.isFree(e) || !akin(t.Path, e.name) {
		return false
	}
	after := time.Duration(e.modified - t.Modified)
	if !e.matched && e.modified <= s.state.History && after < -time.Second {
		return false
	}
	return least == fitsWholly || s.isRotated(e.name) || e.name != t.Path && after < time.Second
}

// adopt is the third step.
func (s *scan) adopt(lost []*trail) {
	for _, e := range s.entries {
		t := &trail{Path: e.name, Unread: true}
		if !e.matched {
			if !s.isRotated(e.name) || e.modified <= s.state.History {
				continue
			}
			t.Path = origin(e.name) // it came and went between two scans
		}
		mayClaim := func(t *trail) bool { return t.missed == 1 && !t.blank() && akin(t.Path, e.name) }
		if s.isFree(e) && !slices.ContainsFunc(lost, mayClaim) && !s.isCopy(e) {
			t.found(e)
			s.state.Trails, s.owners[e.id] = append(s.state.Trails, t), t
		}
	}
}

// isCopy reports whether e may be the copy that comes before a truncation.
func (s *scan) isCopy(e entry) bool {
	start := func(e entry) (text []byte, err error) {
		err = s.inspect(e, func(c *content) error {
			hole, err := c.hole()
			if err == nil {
				text, err = c.read(hole, 64<<10)
			}
			return err
		})
		return text, err
	}
	return slices.ContainsFunc(s.entries, func(live entry) bool {
		if !live.matched || len(live.name) >= len(e.name) || !akin(live.name, e.name) || origin(live.name) != live.name {
			return false
		}
		copied, err := start(e)
		original, liveErr := start(live)
		if errors.Is(errors.Join(err, liveErr), errMoved) || err == nil && liveErr == nil && bytes.HasPrefix(original, copied) {
			return true
		}
		// They also differ if the truncation came during this scan.
		if t := s.owners[live.id]; t != nil && t.Seal.Length > 0 {
			fit, err := s.fitOf(t, live)
			return errors.Is(err, errMoved) || err == nil && fit != fitsWholly
		}
		return false
	})
}

// forget drops the trails that stay lost, but not while their files may only be
// out of reach, as on a volume that is not mounted yet.
func (s *scan) forget(lost []*trail) {
	inReach := slices.ContainsFunc(s.entries, func(e entry) bool { return e.matched }) && s.problem == nil
	for _, t := range lost {
		if t.missed == patience && t.file == nil && !t.Ended && (t.Unread || !t.watched) {
			s.warnf("%s was truncated or removed, and no copy is beside it; anything that followed its line %d is lost", s.pattern.locate(t.Name), t.Position.Lines)
		}
		if t.blank() || t.missed > patience && (t.file == nil || t.Seal.Length == 0) && (inReach || len(s.state.Trails) > maxFollowed) {
			s.drop(t)
		}
	}
}

// retire makes history of the oldest rotated files, which may be kept for ever.
func (s *scan) retire() {
	var old []*trail
	room := 16
	for _, t := range s.state.Trails {
		if t.matched {
			room += 2
		} else if t.missed == 0 && t.quiet > patience && !t.Unread {
			old = append(old, t)
		}
	}
	slices.SortFunc(old, func(a, b *trail) int { return cmp.Compare(b.Modified, a.Modified) })
	for _, t := range old[min(room, len(old)):] {
		s.state.History = max(s.state.History, t.Modified)
		s.drop(t)
	}
}

func (s *scan) drop(t *trail) {
	t.close()
	s.state.Trails = slices.DeleteFunc(s.state.Trails, func(other *trail) bool { return other == t })
}
