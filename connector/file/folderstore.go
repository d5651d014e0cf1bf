package file

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/file/archive"
)

// A folderStore keeps an archive in a folder, out of which no name and no link leads. Its journals are
// in a hidden folder there, so a rename publishes one.
type folderStore struct {
	ctx     context.Context
	health  *connector.Health
	at      Location
	hidden  string
	lock    *os.File
	syncing bool // each append must survive a crash
}

const lockName = "lock"

func newFolderStore(ctx context.Context, env connector.Env, at Location, inPlace bool) (_ *folderStore, err error) {
	s := &folderStore{ctx: ctx, health: env.Health, at: at, hidden: ".wlsp2p-" + archive.ID(env), syncing: inPlace || !env.Scratch}
	if s.lock, err = (Location{at.folder, filepath.Join(at.name, s.hidden, lockName)}).claim(ctx); err != nil {
		return nil, fmt.Errorf("cannot write in %s: %w", at, err)
	}
	return s, nil
}

// inFolder opens the folder anew for each job, since it may have been removed, and waits while the disk is full.
func (s *folderStore) inFolder(do func(*os.Root) error) error {
	explain := func(err error) error { return writeFailure(s.at, err) }
	return persist(s.ctx, s.health, isFull, explain, func() error {
		fsys, err := s.at.fileSystem()
		if err != nil {
			return err
		}
		defer fsys.Close()
		if err := fsys.MkdirAll(s.at.name, 0o777); err != nil {
			return err
		}
		root, err := fsys.OpenRoot(s.at.name)
		if err != nil {
			return err
		}
		defer root.Close()
		return do(root)
	})
}

func (s *folderStore) journal(f *archive.File) string {
	return path.Join(s.hidden, strconv.FormatInt(f.ID, 10))
}

// converted is where a file waits between its conversion and its name.
func (s *folderStore) converted(f *archive.File) string { return s.journal(f) + ".whole" }

// current returns where the text of f is.
func (s *folderStore) current(f *archive.File) string {
	if f.Name != "" {
		return f.Name
	}
	return s.journal(f)
}

func (s *folderStore) Open(files []*archive.File, _ map[string][]byte, _ *archive.Changes) error {
	wanted := map[string]bool{path.Join(s.hidden, lockName): true}
	for _, f := range files {
		wanted[s.journal(f)], wanted[s.converted(f)] = true, true
	}
	return s.inFolder(func(root *os.Root) error {
		entries, err := fs.ReadDir(root.FS(), s.hidden)
		for _, entry := range entries {
			if name := path.Join(s.hidden, entry.Name()); !wanted[name] {
				err = errors.Join(err, root.Remove(name))
			}
		}
		return err
	})
}

func (s *folderStore) Resume(f *archive.File, e archive.Edition) error {
	return s.inFolder(func(root *os.Root) error {
		if f.Name == "" && !has(root, s.journal(f)) {
			if has(root, s.converted(f)) {
				return nil
			}
			if err := findPublished(root, f, e); err != nil || e.Convert != nil {
				return err
			}
		}
		return use(root, s.current(f), os.O_RDWR, func(file *os.File, size int64) error {
			if !endsAsJournal(file, f) {
				return archive.ErrGone
			}
			if whole, err := holds(file, f.Length, e.Ending); err != nil || whole && size == f.Length+int64(len(e.Ending)) {
				return err
			}
			if _, err := file.WriteAt(e.Ending, f.Length); err != nil {
				return err
			}
			return errors.Join(file.Truncate(f.Length+int64(len(e.Ending))), file.Sync())
		})
	})
}

// use opens a regular file for one job. It returns archive.ErrGone if there is none.
func use(root *os.Root, name string, flag int, do func(file *os.File, size int64) error) error {
	if info, err := root.Lstat(name); flag&os.O_CREATE == 0 && (isAbsent(err) || err == nil && !info.Mode().IsRegular()) {
		return archive.ErrGone
	}
	file, err := root.OpenFile(name, flag|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil {
		err = do(file, info.Size())
	}
	return errors.Join(err, file.Close())
}

func has(root *os.Root, name string) bool {
	_, err := root.Lstat(name)
	return err == nil
}

func (s *folderStore) Admit(name string) error {
	return s.inFolder(func(root *os.Root) error {
		info, err := root.Stat(path.Dir(name))
		if errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
			return nil
		}
		return fmt.Errorf("%s is not a folder within %s", path.Dir(name), s.at)
	})
}

func (s *folderStore) Check(f *archive.File, e archive.Edition) error {
	return s.inFolder(func(root *os.Root) error { return s.check(root, f, e) })
}

// check returns archive.ErrGone unless f is exactly as it was left.
func (s *folderStore) check(root *os.Root, f *archive.File, e archive.Edition) error {
	if f.Name == "" {
		e.Convert = nil // it is still a journal
	}
	return use(root, s.current(f), os.O_RDONLY, func(file *os.File, size int64) error {
		if e.Convert == nil && size != f.Length+int64(len(e.Ending)) {
			return archive.ErrGone
		}
		return recognize(file, size, f, e)
	})
}

func (s *folderStore) Append(f *archive.File, text, ending []byte) error {
	last := text[max(len(text)-firstSize, 0):]
	f.Last = archive.Checksum{Size: len(last), CRC: crc32.ChecksumIEEE(last)}
	return s.inFolder(func(root *os.Root) error {
		if f.Length == 0 {
			if err := makeFolder(root, s.hidden); err != nil {
				return err
			}
		}
		return use(root, s.current(f), os.O_WRONLY|os.O_CREATE, func(file *os.File, _ int64) error {
			if _, err := file.WriteAt(append(text, ending...), f.Length); err != nil || !s.syncing {
				return err
			}
			if err := file.Sync(); err != nil || f.Length > 0 {
				return err
			}
			return syncFolder(root, s.hidden)
		})
	})
}

func (s *folderStore) Abandon(last func() error) {
	if last() == nil {
		_ = s.inFolder(func(root *os.Root) error { return root.RemoveAll(s.hidden) }) // no later sink reads what is left
	}
}

// Close removes the hidden folder, unless it has journals.
func (s *folderStore) Close() error {
	lock := s.lock
	if s.lock = nil; lock == nil {
		return nil
	}
	_ = s.inFolder(func(root *os.Root) error {
		return errors.Join(root.Remove(path.Join(s.hidden, lockName)), root.Remove(s.hidden))
	})
	return lock.Close()
}
