package file

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

// resolve follows links to a file that exists. The result is confined to a folder,
// and so are the locations beside it, which the methods below take.
func (at Location) resolve() (Location, error) {
	path, err := filepath.EvalSymlinks(at.String())
	if err != nil {
		return Location{}, cause(err)
	}
	if at.folder == "" {
		return Location{filepath.Dir(path), filepath.Base(path)}, nil
	}
	folder, err := filepath.EvalSymlinks(at.folder)
	if err != nil {
		return Location{}, cause(err)
	}
	name, err := filepath.Rel(folder, path) // if it leads out, every use fails
	return Location{at.folder, name}, err
}

func (at Location) base() string { return filepath.Base(at.name) }

func (at Location) beside(name string) Location {
	return Location{at.folder, filepath.Join(filepath.Dir(at.name), name)}
}

func (at Location) inRoot(do func(*os.Root) error) error {
	root, err := os.OpenRoot(at.folder)
	if err != nil {
		return cause(err)
	}
	defer root.Close()
	return cause(do(root))
}

// isTaken counts a link that leads nowhere too.
func (at Location) isTaken() bool {
	return at.inRoot(func(root *os.Root) error {
		_, err := root.Lstat(at.name)
		return err
	}) == nil
}

func (at Location) remove() error {
	return at.inRoot(func(root *os.Root) error { return root.Remove(at.name) })
}

// rename returns once the new name would survive a crash.
func (at Location) rename(to Location) error {
	return at.inRoot(func(root *os.Root) error {
		if err := root.Rename(at.name, to.name); err != nil {
			return err
		}
		return syncFolder(root, filepath.Dir(at.name))
	})
}

// A RotatedFile has a name that rotation may have given it.
type RotatedFile struct {
	Location
	Size     int64
	Modified time.Time
}

// Rotated lists the files beside one that exists, with names such as out.csv.1,
// out.csv.old and out-20261225.csv for out.csv. The newest comes first.
func (at Location) Rotated() (files []RotatedFile) {
	at, err := at.resolve()
	if err != nil {
		return nil
	}
	stem, extension := splitExtension(at.base())
	rotated, err := regexp.Compile(`^(` + regexp.QuoteMeta(at.base()) + `[._~-].*|` + regexp.QuoteMeta(stem) + `[._-]\d[\dT:._-]*` + regexp.QuoteMeta(extension) + `)$`)
	if err != nil { // the name is not UTF-8
		return nil
	}
	_ = at.inRoot(func(root *os.Root) error { // a folder that cannot be listed has none to be found
		entries, err := fs.ReadDir(root.FS(), filepath.ToSlash(filepath.Dir(at.name)))
		for _, entry := range entries {
			if !entry.Type().IsRegular() || !rotated.MatchString(entry.Name()) {
				continue
			}
			if info, err := entry.Info(); err == nil {
				files = append(files, RotatedFile{at.beside(entry.Name()), info.Size(), info.ModTime()})
			}
		}
		return err
	})
	slices.SortStableFunc(files, func(a, b RotatedFile) int { return b.Modified.Compare(a.Modified) })
	return files
}
