package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/connector/format"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// A draft is a hidden file that is written in place of one with something to lose,
// and then takes its name. Only the holder of the old file's lock touches it.
type draft struct {
	target Location // the old file, with links followed
	old    storage  // held for its lock
}

// draftOf is the same for every start, so that one which crashed leaves nothing for long.
func draftOf(target Location) Location { return target.beside("." + target.base() + ".wlsp2p-draft") }

// removeDraft removes what a job that did not finish has left.
func (at Location) removeDraft() {
	if target, err := at.resolve(); err == nil {
		_ = draftOf(target).remove() // there is seldom one
	}
}

func (s *sink) beginDraft(old fs.FileInfo) error {
	target, err := s.At.resolve()
	if err != nil {
		return err
	}
	s.At.removeDraft()
	f, err := draftOf(target).lock(os.O_CREATE | os.O_EXCL)
	if err != nil {
		return fmt.Errorf("it is not empty, and no file can be made beside it: %w; let the sink write to the folder, or empty the file first", err)
	}
	inherit(f, old)
	s.useDraft(target, f)
	return nil
}

func (s *sink) useDraft(target Location, f *os.File) {
	s.draft, s.file, s.state.Draft = &draft{target, s.file}, f, true
	s.drafted, _ = f.Stat()
}

// closeDraft goes back to the old file, and leaves the draft where it is.
func (s *sink) closeDraft() {
	if s.draft != nil {
		_ = s.file.Close() // all that counts has been synced
		s.file, s.draft = s.draft.old, nil
	}
}

var errDraftLost = errors.New("the hidden file beside it, in which the job's results were gathered, has been removed or changed; " + startOver)

// resumeDraft goes on in the draft, or in the file that it has become since the checkpoint.
func (s *sink) resumeDraft() error {
	target, err := s.At.resolve()
	if err != nil {
		return err
	}
	f, err := draftOf(target).lock(0)
	if err != nil && !isAbsent(err) {
		return err
	} else if err == nil {
		s.useDraft(target, f)
		if ours, err := s.knows(f); err != nil {
			return err
		} else if !ours {
			s.closeDraft()
		}
	}
	if s.draft == nil {
		switch published, err := s.isWhole(); {
		case err != nil:
			return err
		case published:
			s.state.Draft = false
		case s.state.Empty:
			return s.begin(format.Output{}, s.SetAside)
		default:
			return errDraftLost
		}
	}
	if err := s.settle(); err != nil || s.draft == nil || !s.SetAside {
		return err
	}
	return s.takeOver() // an update has made the topology one that may never finish
}

// Finish gives the file's name to the draft, if there is one.
func (s *sink) Finish(checkpoint []byte) error {
	var saved sinkCheckpoint
	if len(checkpoint) == 0 {
		return nil
	} else if err := decodeCheckpoint(checkpoint, &saved); err != nil || !saved.Draft {
		return err
	}
	err := s.persist(isFull, func() error {
		if err := s.open(checkpoint); err != nil || s.draft == nil {
			return err
		}
		return s.publish()
	})
	if err != nil {
		return s.failure(err)
	}
	return nil
}

// Abandon closes the sink, and removes a draft that nobody will go on with.
func (s *sink) Abandon() {
	if _ = s.Close(); s.drafted == nil {
		return
	}
	target, err := s.At.resolve()
	if err != nil {
		return
	}
	if f, err := draftOf(target).lock(0); err == nil {
		defer f.Close()
		if info, err := f.Stat(); err == nil && os.SameFile(info, s.drafted) {
			_ = draftOf(target).remove() // or the next start will
		}
	}
}

func (s *sink) publish() error {
	if err := draftOf(s.draft.target).rename(s.draft.target); err != nil {
		return fmt.Errorf("cannot replace it: %w; let the sink rename files in the folder, or empty the file first", err)
	}
	_ = s.draft.old.Close() // nothing was written to it
	s.draft, s.drafted, s.state.Draft = nil, nil, false
	return nil
}

// takeOver renames the old file aside, and publishes the draft at once.
func (s *sink) takeOver() error {
	target := s.draft.target
	if info, err := target.stat(); err == nil && info.Size() > 0 {
		aside, err := s.freeName(target)
		if err == nil {
			err = target.rename(aside)
		}
		if err != nil {
			return fmt.Errorf("cannot rename what it holds aside: %w; move the file away, or set `append: true`", err)
		}
		s.Health.Notice("%s was not empty, so it is now %s; `append: true` would add to it instead", s.At, aside.base())
	}
	return s.publish()
}

// freeName returns the first of out.1.jsonl, out.2.jsonl and so on that no file has
// and no connector names. If a pattern matches them all, it tries out.jsonl.1.
func (s *sink) freeName(target Location) (Location, error) {
	const mostNamed = 1000 // numbers after which a pattern is taken to match every one
	stem, extension := splitExtension(target.base())
	for _, form := range [][2]string{{stem, extension}, {target.base(), ""}} {
		for n, named := 1, 0; named < mostNamed; n++ {
			if at := target.beside(fmt.Sprintf("%s.%d%s", form[0], n, form[1])); s.isNamed(at) {
				named++
			} else if !at.isTaken() {
				return at, nil
			}
		}
	}
	return Location{}, errors.New("a source's pattern matches every name that it could be given")
}

func (s *sink) isNamed(at Location) bool {
	return slices.ContainsFunc(s.Others, func(c *topology.Connector) bool { return c.Names(at.String()) })
}

// splitExtension counts .gz as a part of the extension before it.
func splitExtension(name string) (stem, extension string) {
	stem = name
	if strings.EqualFold(filepath.Ext(stem), ".gz") {
		stem = stem[:len(stem)-len(".gz")]
	}
	if stem = strings.TrimSuffix(stem, filepath.Ext(stem)); stem == "" {
		return name, ""
	}
	return stem, name[len(stem):]
}
