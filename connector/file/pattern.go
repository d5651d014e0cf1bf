package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// A pattern is a source's path, split before its first name with a wildcard, or
// else before its last. Names below the split are written with slashes.
type pattern struct {
	folder  Location
	written string // the folder, as the user wrote it
	parts   []string
}

func patternOf(spec *topology.Connector, at Location) pattern {
	p := pattern{folder: at, written: path.Clean(filepath.ToSlash(spec.Written))}
	// The brackets in the name of a --files folder are no wildcards.
	for range spec.PatternDepth() {
		if p.folder.name == "." {
			break
		}
		p.parts = slices.Insert(p.parts, 0, filepath.Base(p.folder.name))
		p.folder.name, p.written = filepath.Dir(p.folder.name), path.Dir(p.written)
	}
	return p
}

func (p pattern) String() string { return p.locate(p.name()).String() }

// name is the pattern taken as a plain name.
func (p pattern) name() string { return path.Join(p.parts...) }

func (p pattern) locate(name string) Location {
	return Location{p.folder.folder, filepath.Join(p.folder.name, filepath.FromSlash(name))}
}

// shown is a name as the user would have written it.
func (p pattern) shown(name string) string { return path.Join(p.written, name) }

// specOf returns the connector that names one of the files.
func (p pattern) specOf(spec *topology.Connector, name string) *topology.Connector {
	one := *spec
	one.Written = p.shown(name)
	return &one
}

// A fileID stays with a file through renames: its device and inode.
type fileID [2]uint64

// An entry is a regular file, as a listing found it.
type entry struct {
	name     string
	id       fileID
	size     int64
	modified int64 // Unix nanoseconds
	matched  bool  // by the pattern
}

// A listing collects the files in a pattern's folder, each once however many
// names it has. As an fs.FS it notes its failures, which a glob passes over.
type listing struct {
	pattern
	fsys    fileSystem
	entries []entry
	ids     map[fileID]bool
	problem error // the first file or folder that could not be reached
}

// list returns the listing of up to limit matches. It must be closed.
func (p pattern) list(limit int) (*listing, error) {
	fsys, err := p.folder.fileSystem()
	if err != nil {
		return nil, fmt.Errorf("cannot use the --files folder %s: %w", p.folder.folder, cause(err))
	}
	l := &listing{pattern: p, fsys: fsys, ids: map[fileID]bool{}}
	options := []doublestar.GlobOption{doublestar.WithNoHidden()}
	if slices.Contains(p.parts, "**") { // links may form a loop
		options = append(options, doublestar.WithNoFollow())
	}
	var names []string
	err = doublestar.GlobWalk(l, l.glob(), func(name string, d fs.DirEntry) error {
		if !d.IsDir() {
			names = append(names, name)
		}
		if len(names) > limit {
			return fmt.Errorf("%s matches more than the limit of %d files; narrow it, or move some away", p, limit)
		}
		return nil
	}, options...)
	if err != nil && !errors.Is(err, doublestar.ErrBadPattern) { // which may be the name of a file to come
		return nil, errors.Join(err, l.Close())
	}
	slices.SortFunc(names, byName)
	for _, name := range names {
		l.add(name, true)
	}
	return l, nil
}

var escaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`)

// glob spells the pattern so that a file or folder which exists under a name
// with wildcards stands for itself.
func (l *listing) glob() string {
	parts := slices.Clone(l.parts)
	for i := range parts {
		if _, err := l.fsys.Stat(l.locate(path.Join(l.parts[:i+1]...)).name); err != nil {
			break
		}
		parts[i] = escaper.Replace(parts[i])
	}
	return strings.Join(parts, "/")
}

func (l *listing) add(name string, matched bool) {
	info, err := l.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	id, err := identify(info, func() (*os.File, error) { return l.open(name) })
	if l.note(name, err) == nil && !l.ids[id] {
		l.ids[id] = true
		l.entries = append(l.entries, entry{name, id, info.Size(), info.ModTime().UnixNano(), matched})
	}
}

func (l *listing) note(name string, err error) error {
	if err == nil || isAbsent(err) || l.problem != nil {
		return err
	}
	remedy := "check its permissions, or narrow `path:`"
	if l.folder.folder != "" && !errors.Is(err, fs.ErrPermission) {
		remedy = "it must lie under the --files folder " + l.folder.folder + ", by no absolute link and none that leads out"
	}
	l.problem = fmt.Errorf("cannot reach %s: %w; %s", l.locate(name), cause(err), remedy)
	return err
}

// open does not wait for the writer of a named pipe.
func (l *listing) open(name string) (*os.File, error) {
	return l.fsys.OpenFile(l.locate(name).name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (l *listing) Open(name string) (fs.File, error) { return l.open(name) }

func (l *listing) Stat(name string) (fs.FileInfo, error) {
	info, err := l.fsys.Stat(l.locate(name).name)
	return info, l.note(name, err)
}

func (l *listing) ReadDir(name string) ([]fs.DirEntry, error) {
	folder, err := l.open(name)
	if err != nil {
		return nil, l.note(name, err)
	}
	defer folder.Close()
	entries, err := folder.ReadDir(-1)
	return entries, l.note(name, err)
}

func (l *listing) Close() error { return l.fsys.Close() }
