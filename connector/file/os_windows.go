package file

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// tryLock locks f until it is closed, unless another has locked the file.
// Windows keeps readers out of a locked range, so this one is past any data.
func tryLock(f *os.File) (bool, error) {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, &windows.Overlapped{OffsetHigh: math.MaxInt32})
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return false, nil
	}
	return err == nil, err
}

// syncFolder has nothing to do, since syncing a file on NTFS also syncs its name.
func syncFolder(fileSystem, string) error { return nil }

func isFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL) || errors.Is(err, windows.ERROR_DISK_QUOTA_EXCEEDED)
}

// inherit has nothing to do, since a new file takes its permissions from its folder.
func inherit(*os.File, fs.FileInfo) {}

// errNoSuchName is the answer for a name with * or ?.
const errNoSuchName = windows.ERROR_INVALID_NAME

// openFile opens a file through an os.Root, because that lets it be renamed and
// removed meanwhile, and os.OpenFile does not.
func openFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	resolved, err := filepath.EvalSymlinks(name)
	if err != nil {
		resolved = name
	}
	root, err := os.OpenRoot(filepath.Dir(resolved))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if resolved == filepath.Dir(resolved) {
		return root.OpenFile(".", flag, perm)
	}
	return root.OpenFile(filepath.Base(resolved), flag, perm)
}

// identify returns the id of a file, given its info or the means to open it.
func identify(_ fs.FileInfo, open func() (*os.File, error)) (fileID, error) {
	f, err := open()
	if err != nil {
		return fileID{}, err
	}
	defer f.Close()
	return identifyOpen(f)
}

func identifyOpen(f *os.File) (fileID, error) {
	var info windows.ByHandleFileInformation
	err := windows.GetFileInformationByHandle(windows.Handle(f.Fd()), &info)
	return fileID{uint64(info.VolumeSerialNumber), uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow)}, err
}
