package file

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"

	"github.com/wlsp2p/wlsp2p/connector/file/archive"
)

// How a folderStore gives files their names, knows them again, and deletes them.

// makeFolder returns once the folder would survive a crash.
func makeFolder(root *os.Root, name string) error {
	if has(root, name) {
		return nil
	}
	if err := makeFolder(root, path.Dir(name)); err != nil {
		return err
	}
	if err := root.Mkdir(name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(root, path.Dir(name))
}

// naming keeps two sinks of a daemon from finding the same name free, as both might at midnight.
var naming sync.Mutex

func (s *folderStore) Publish(f *archive.File, e archive.Edition) error {
	return s.inFolder(func(root *os.Root) error {
		whole := s.journal(f)
		if e.Convert != nil {
			if whole = s.converted(f); has(root, s.journal(f)) {
				if err := s.convert(root, f, e); err != nil {
					return err
				}
			}
		}
		if !has(root, whole) {
			return findPublished(root, f, e)
		}
		naming.Lock()
		defer naming.Unlock()
		i := slices.IndexFunc(e.Names, func(name string) bool { return e.Replace || !has(root, name) })
		if i < 0 {
			return fmt.Errorf("another file has the name %s; move it away", e.Names[len(e.Names)-1])
		}
		name := e.Names[i]
		if err := makeFolder(root, path.Dir(name)); err != nil {
			return err
		}
		if old, err := root.Stat(name); err == nil {
			_ = use(root, whole, os.O_RDWR, func(file *os.File, _ int64) error { inherit(file, old); return nil }) // as far as it may
		}
		if err := root.Rename(whole, name); err != nil {
			return err
		}
		f.Name = name
		return errors.Join(syncFolder(root, path.Dir(name)), syncFolder(root, s.hidden))
	})
}

// convert replaces a journal by its file. That is whole once the journal is gone.
func (s *folderStore) convert(root *os.Root, f *archive.File, e archive.Edition) error {
	err := use(root, s.journal(f), os.O_RDONLY, func(journal *os.File, _ int64) error {
		return use(root, s.converted(f), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, func(file *os.File, _ int64) error {
			to := bufio.NewWriterSize(file, 256<<10)
			if err := e.Convert(to, func() io.Reader { return io.NewSectionReader(journal, 0, f.Length) }); err != nil {
				return err
			}
			return errors.Join(to.Flush(), file.Sync())
		})
	})
	if err == nil {
		err = syncFolder(root, s.hidden)
	}
	if err != nil {
		return err
	}
	if err := root.Remove(s.journal(f)); err != nil {
		return err
	}
	return syncFolder(root, s.hidden)
}

func (*folderStore) Tidy() error { return nil }

// Remove also removes the folders that this leaves empty.
func (s *folderStore) Remove(f *archive.File, e archive.Edition) error {
	return s.inFolder(func(root *os.Root) error {
		err := s.check(root, f, e)
		if err == nil {
			err = root.Remove(f.Name)
		}
		if err != nil && !errors.Is(err, archive.ErrGone) { // which must not stop the records
			s.health.Notice("cannot delete %s, which has expired: %v", f.Name, cause(err))
		}
		for folder := path.Dir(f.Name); err == nil && folder != "."; folder = path.Dir(folder) {
			if info, statErr := root.Lstat(folder); statErr != nil || !info.IsDir() {
				break
			}
			err = root.Remove(folder)
		}
		return nil
	})
}

// findPublished names a file whose journal is gone. The last name is tried first, since no other file can have it.
func findPublished(root *os.Root, f *archive.File, e archive.Edition) error {
	for _, name := range slices.Backward(e.Names) {
		if err := use(root, name, os.O_RDONLY, func(file *os.File, size int64) error { return recognize(file, size, f, e) }); !errors.Is(err, archive.ErrGone) {
			f.Name = name
			return err
		}
	}
	return archive.ErrGone
}

// recognize returns archive.ErrGone unless a published file is f, with or without later writes.
func recognize(file *os.File, size int64, f *archive.File, e archive.Edition) error {
	if e.Convert == nil && endsAsJournal(file, f) {
		return nil
	}
	end := make([]byte, min(size, 64<<10))
	if _, err := file.ReadAt(end, size-int64(len(end))); err != nil || e.Convert != nil && bytes.Contains(end, []byte(e.Label)) {
		return err
	}
	return archive.ErrGone
}

func endsAsJournal(file *os.File, f *archive.File) bool {
	last := make([]byte, f.Last.Size)
	_, err := file.ReadAt(last, f.Length-int64(len(last)))
	return err == nil && crc32.ChecksumIEEE(last) == f.Last.CRC
}
