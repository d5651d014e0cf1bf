package edit

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/durable"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// inputs returns the files of a draft that t's sources read, by their paths from folder. A
// source that is new since old, and whose file is neither there nor in the draft, is an error.
func (e *Editor) inputs(t, old *topology.Topology, text api.Draft, folder string) (map[string][]byte, error) {
	offered, size := map[string][]byte{}, 0
	for name, data := range text.Uploads {
		offered[name], size = data, size+len(data)
	}
	if size > api.MaxUploads {
		return nil, t.Errorf(nil, "its uploads are over %d MB, which is the limit; copy such files to %s on %s", api.MaxUploads>>20, folder, e.Mesh.Self().Name)
	}
	for name, data := range text.Files {
		if name != filepath.Base(t.File) {
			offered[name] = []byte(data)
		}
	}
	inputs := map[string][]byte{}
	for _, op := range t.Operators {
		c := op.Source
		if !c.UsesFiles() || !c.Local() {
			continue
		}
		_, err := os.Stat(c.Path)
		missing := errors.Is(err, fs.ErrNotExist)
		for name, data := range offered {
			if filepath.IsLocal(name) && c.Names(filepath.Join(folder, name)) {
				inputs[name], missing = data, false
			}
		}
		elsewhere := len(op.Place.Allow)+len(op.Place.Each) > 0
		known := old != nil && slices.ContainsFunc(old.Operators, func(was *topology.Operator) bool { return was.Source != nil && was.Source.Path == c.Path })
		if missing && !elsewhere && !known && !c.Follow && !c.HasWildcards() {
			return nil, t.Errorf(op, "%s reads %s, which %s does not have; add it with “Open files”, or copy it to %s",
				op.Name, c.Written, e.Mesh.Self().Name, filepath.Dir(c.Path))
		}
	}
	return inputs, nil
}

// upload writes files to a folder, and follows no link out of it. It replaces none, since the console cannot show what would be lost.
func upload(folder string, files map[string][]byte) error {
	if len(files) == 0 {
		return nil
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	var lacking []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		switch info, err := root.Stat(name); {
		case errors.Is(err, fs.ErrNotExist):
			lacking = append(lacking, name)
		case err != nil:
			return api.Errorf(http.StatusBadRequest, "cannot upload to %s: %v", folder, err)
		case info.Size() != int64(len(files[name])) || !holds(root, name, files[name]):
			return api.Errorf(http.StatusConflict, "%s is there already, with other contents; give yours another name, or remove it from the draft to read that one",
				filepath.Join(folder, name))
		}
	}
	for _, name := range lacking {
		if err := create(root, name, files[name]); err != nil {
			return err
		}
	}
	return nil
}

func holds(root *os.Root, name string, want []byte) bool {
	data, err := root.ReadFile(name)
	return err == nil && bytes.Equal(data, want)
}

// create writes a file that shows only once it is whole.
func create(root *os.Root, name string, data []byte) error {
	return durable.WriteIn(root, name, filepath.Join(filepath.Dir(name), ".upload-"+rand.Text()), data)
}
