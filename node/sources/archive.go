// Package sources keeps the text that a topology was made from, so that any
// admin's daemon can edit it and bundle it again.
//
// An archive is a zip file whose comment is its header, in JSON. It holds the
// topology file, its certificates, all that its scripts import, and the
// package.json and tsconfig.json files that say how. Each lies at its whole
// original path, so in a copy under any folder imports resolve as they did.
package sources

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const (
	version = 1

	maxFiles = 5000
	maxBytes = 32 << 20 // of all files, unpacked
)

// ErrTooLarge says that an archive is beyond its limits.
var ErrTooLarge = fmt.Errorf("a topology's sources may be %d files and %d MB at most", maxFiles, maxBytes>>20)

// An Archive is a topology's sources.
type Archive struct {
	Version int    `json:"version"`
	Main    string `json:"main"`   // the name of the topology file
	Folder  string `json:"folder"` // that connectors' paths are relative to

	files map[string][]byte // by name, as in io/fs
}

// Collect reads the file that t was loaded from, and those that its scripts were bundled from.
func Collect(t *topology.Topology, inputs []string) (*Archive, error) {
	main, err := filepath.Abs(t.File)
	if err != nil {
		return nil, err
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(main)) // as the bundler does
	if err != nil {
		return nil, err
	}
	a := &Archive{Version: version, Folder: filepath.Dir(main), files: map[string][]byte{}}
	main = filepath.Join(folder, filepath.Base(main))
	a.Main = nameOf(main)
	for path, pem := range t.Certificates { // not the files themselves, which may hold keys too
		if relative, err := filepath.Rel(a.Folder, path); err == nil {
			a.files[nameOf(filepath.Join(folder, relative))] = []byte(pem + "\n")
		}
	}
	paths := append([]string{main}, inputs...)
	for _, input := range inputs {
		paths = append(paths, manifests(filepath.Dir(input), "package.json")...)
		paths = append(paths, manifests(filepath.Dir(input), "tsconfig.json")...)
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if a.files[nameOf(path)], err = os.ReadFile(path); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// Hide replaces the secrets in the topology file, from which t was loaded, by their placeholders.
func (a *Archive) Hide(t *topology.Topology) error {
	text, err := t.HideInFile(a.Main, a.files[a.Main])
	if err == nil {
		a.files[a.Main] = text
	}
	return err
}

func nameOf(path string) string {
	return strings.TrimPrefix(filepath.ToSlash(path[len(filepath.VolumeName(path)):]), "/")
}

// manifests finds the files of a name that govern a folder: the nearest, and
// within a package all up to its top.
func manifests(folder, name string) (found []string) {
	for ; filepath.Base(folder) != "node_modules"; folder = filepath.Dir(folder) {
		path := filepath.Join(folder, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			found = append(found, path)
		}
		if found != nil && packageOf(nameOf(path)) == "" || folder == filepath.Dir(folder) {
			break
		}
	}
	return found
}

// packageOf returns the npm package that a file belongs to, or nothing.
func packageOf(name string) string {
	parts := strings.Split(name, "/")
	i := slices.Index(parts, "node_modules")
	switch {
	case i < 0 || i+2 >= len(parts):
		return ""
	case strings.HasPrefix(parts[i+1], "@"):
		return parts[i+1] + "/" + parts[i+2]
	}
	return parts[i+1]
}

// Encode returns the form in which a is stored. Equal archives give equal bytes.
func (a *Archive) Encode() ([]byte, error) {
	if err := a.checkSize(); err != nil {
		return nil, err
	}
	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	for _, name := range slices.Sorted(maps.Keys(a.files)) {
		f, err := w.Create(name)
		if err != nil {
			return nil, err
		}
		_, _ = f.Write(a.files[name]) // to memory
	}
	header, err := json.Marshal(a)
	err = errors.Join(err, w.SetComment(string(header)), w.Close())
	return buf.Bytes(), err
}

func (a *Archive) checkSize() error {
	size := 0
	for _, data := range a.files {
		size += len(data)
	}
	if len(a.files) > maxFiles || size > maxBytes {
		return ErrTooLarge
	}
	return nil
}

// Decode reverses Encode. The data comes from another peer.
func Decode(data []byte) (*Archive, error) {
	r, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	a := &Archive{files: map[string][]byte{}}
	if err := json.Unmarshal([]byte(r.Comment), a); err != nil {
		return nil, err
	}
	if a.Version > version {
		return nil, fmt.Errorf("they are in format %d, and this wlsp2p reads up to format %d; upgrade it", a.Version, version)
	}
	room := uint64(maxBytes)
	for i, f := range r.File {
		if i == maxFiles || f.UncompressedSize64 > room { // the reader holds a file to its word
			return nil, ErrTooLarge
		}
		room -= f.UncompressedSize64
		if !fs.ValidPath(f.Name) {
			return nil, fmt.Errorf("%q is not a file's name", f.Name)
		}
		if a.files[f.Name], err = read(f); err != nil {
			return nil, err
		}
	}
	if _, ok := a.files[a.Main]; !ok {
		return nil, errors.New("the topology file is missing")
	}
	return a, nil
}

func read(f *zip.File) ([]byte, error) {
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}
