//go:build unix

package file

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// tryLock locks f until it is closed, unless another has locked the file. It
// works on the open file because a lock taken by path, as the libraries do,
// would bypass the confinement of a Location.
func tryLock(f *os.File) (bool, error) {
	err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

func syncFolder(fsys fileSystem, name string) error {
	folder, err := fsys.OpenFile(name, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer folder.Close()
	// Some network file systems do not sync folders, and say so with EINVAL.
	if err := folder.Sync(); !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// inherit gives f the owner, group and permissions of old, as far as we and the file system may.
func inherit(f *os.File, old fs.FileInfo) {
	if stat := old.Sys().(*syscall.Stat_t); f.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = f.Chown(-1, int(stat.Gid))
	}
	_ = f.Chmod(old.Mode().Perm())
}

const errNoSuchName = syscall.ENOTDIR

func openFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, perm)
}

// identify returns the id of a file, given its info or the means to open it.
func identify(info fs.FileInfo, _ func() (*os.File, error)) (fileID, error) {
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{uint64(stat.Dev), stat.Ino}, nil //nolint:unconvert // Dev is an int32 on macOS
}

func identifyOpen(f *os.File) (fileID, error) {
	info, err := f.Stat()
	if err != nil {
		return fileID{}, err
	}
	return identify(info, nil)
}
