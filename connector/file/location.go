// Package file reads and writes records in files.
//
// A source's records are a pure function of its files, so a checkpoint holds
// only a position; a file that has changed is an error. A follower reads files
// that grow and are rotated, so its records are committed with its checkpoint.
// A sink's checkpoint holds the file's length, which it cuts back to, so each
// record is written exactly once. None reaches a file that Locate has not allowed.
package file

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// A Location is a file that a connector may use.
type Location struct {
	folder string // that the file must stay under; empty if it may be anywhere
	name   string // relative to folder, if there is one
}

// String returns the file's path on this machine.
func (at Location) String() string { return filepath.Join(at.folder, at.name) }

// Locate finds the file of spec on this machine, and says whether it may be
// used. A topology that was deployed here may use any file. Another may use
// only those under folders, and neither links nor .. lead out of them; a path
// that it wrote as relative, and that is under none, is taken from the first.
func Locate(spec *topology.Connector, deployedHere bool, folders []string) (Location, error) {
	switch {
	case spec.Discards():
		return Location{name: os.DevNull}, nil
	case deployedHere:
		return Location{name: spec.Path}, nil
	case len(folders) == 0:
		return Location{}, fmt.Errorf("this daemon shares no files with topologies from other machines; start it with --files and the folder of %s", spec.Written)
	}
	for _, folder := range folders {
		folder, err := filepath.Abs(folder)
		if err != nil {
			return Location{}, err
		}
		resolved, _ := filepath.EvalSymlinks(folder)
		for _, spelling := range []string{folder, cmp.Or(resolved, folder)} {
			if name, err := filepath.Rel(spelling, spec.Path); err == nil && filepath.IsLocal(name) {
				return confine(folder, name)
			}
		}
	}
	if name := filepath.FromSlash(spec.Written); filepath.IsLocal(name) {
		return confine(folders[0], filepath.Clean(name))
	}
	return Location{}, fmt.Errorf("%s is outside the folders that this daemon shares (%s); move it there, or add its folder with --files", spec.Written, strings.Join(folders, ", "))
}

// confine refuses early what opening would refuse, so that the peer is not
// chosen. Opening does not rely on it.
func confine(folder, name string) (Location, error) {
	at := Location{folder, name}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return Location{}, fmt.Errorf("cannot use the --files folder %s: %w", folder, cause(err))
	}
	defer root.Close()
	if _, err := root.Stat(name); err != nil && !isAbsent(err) {
		return Location{}, fmt.Errorf("cannot reach %s: %w; it must lie under the --files folder %s, by no absolute link and none that leads out", at, cause(err), folder)
	}
	return at, nil
}

// A fileSystem is an *os.Root, or the whole machine.
type fileSystem interface {
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
	Stat(name string) (fs.FileInfo, error)
	MkdirAll(name string, perm fs.FileMode) error
	OpenRoot(name string) (*os.Root, error)
	Close() error
}

type machine struct{}

func (machine) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return openFile(name, flag, perm)
}
func (machine) Stat(name string) (fs.FileInfo, error)        { return os.Stat(name) }
func (machine) MkdirAll(name string, perm fs.FileMode) error { return os.MkdirAll(name, perm) }
func (machine) OpenRoot(name string) (*os.Root, error)       { return os.OpenRoot(name) }
func (machine) Close() error                                 { return nil }

func (at Location) fileSystem() (fileSystem, error) {
	if at.folder == "" {
		return machine{}, nil
	}
	return os.OpenRoot(at.folder)
}

func (at Location) stat() (fs.FileInfo, error) {
	fsys, err := at.fileSystem()
	if err != nil {
		return nil, err
	}
	defer fsys.Close()
	return fsys.Stat(at.name)
}

func (at Location) exists() bool {
	_, err := at.stat()
	return err == nil
}

// isAbsent reports whether an error says only that nothing has a name.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNoSuchName)
}

var errNotRegular = errors.New("it is not a regular file")

// open opens a regular file. With os.O_CREATE it also makes missing folders,
// and makes sure that what it made survives a crash.
func (at Location) open(flag int) (*os.File, error) {
	fsys, err := at.fileSystem()
	if err != nil {
		return nil, cause(err)
	}
	defer fsys.Close()

	if info, err := fsys.Stat(at.name); err == nil && !info.Mode().IsRegular() {
		return nil, errNotRegular
	}
	var changed []string // the folders that gain an entry
	if flag&os.O_CREATE != 0 {
		for name := at.name; name != filepath.Dir(name); name = filepath.Dir(name) {
			if _, err := fsys.Stat(name); err == nil {
				break
			}
			changed = append(changed, filepath.Dir(name))
		}
		if err := fsys.MkdirAll(filepath.Dir(at.name), 0o777); err != nil {
			return nil, cause(err)
		}
	}
	// O_NONBLOCK is for a named pipe that took the file's place just now.
	f, err := fsys.OpenFile(at.name, flag|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return nil, cause(err)
	}
	for _, folder := range changed {
		if err := syncFolder(fsys, folder); err != nil {
			return nil, errors.Join(err, f.Close())
		}
	}
	return f, nil
}

// cause strips the system call and the path, for a message that has its own.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err
	}
	return err
}
