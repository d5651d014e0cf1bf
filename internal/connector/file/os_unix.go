//go:build unix

package file

import (
	"errors"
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
