package sources

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxText bounds a file that can be edited, in bytes.
const maxText = 1 << 20

// New returns an archive whose topology file, main, is yet to be written.
func New(main, folder string) *Archive {
	return &Archive{Version: version, Main: path.Join("topology", path.Base(main)), Folder: folder, files: map[string][]byte{}}
}

// editable reports whether a file is the user's own text. Manifests are not,
// since they could send the bundler to files outside the archive.
func editable(name string, data []byte) bool {
	parts := strings.Split(strings.ToLower(name), "/")
	return !slices.Contains(parts, "node_modules") && len(data) <= maxText && utf8.Valid(data) &&
		!slices.Contains([]string{"package.json", "tsconfig.json", "jsconfig.json"}, parts[len(parts)-1])
}

// relative returns what users call a file: its path from the topology file's folder.
func (a *Archive) relative(name string) string {
	relative, _ := filepath.Rel(path.Dir(a.Main), name) // neither is absolute
	return filepath.ToSlash(relative)
}

// Texts returns the files that can be edited, by their paths from the topology file's folder.
func (a *Archive) Texts() map[string]string {
	texts := map[string]string{}
	for name, data := range a.files {
		if editable(name, data) {
			texts[a.relative(name)] = string(data)
		}
	}
	return texts
}

// Packages lists the npm packages that a holds parts of.
func (a *Archive) Packages() []string {
	names := []string{}
	for name := range a.files {
		if p := packageOf(name); p != "" && !slices.Contains(names, p) {
			names = append(names, p)
		}
	}
	slices.Sort(names)
	return names
}

// Edit replaces or adds files, which are named as by Texts.
func (a *Archive) Edit(texts map[string]string) error {
	for relative, text := range texts {
		name := path.Join(path.Dir(a.Main), relative)
		if !fs.ValidPath(name) || path.IsAbs(relative) || strings.ContainsAny(relative, `\:`) {
			return fmt.Errorf("%q is not a path from the topology's folder; name a file such as lib/util.js", relative)
		}
		if !editable(name, []byte(text)) {
			return fmt.Errorf("%s cannot be edited here: that takes text of %d MB at most, which is neither a package's nor a manifest", relative, maxText>>20)
		}
		a.files[name] = []byte(text)
	}
	return a.checkSize()
}

// A Copy is an archive's files on disk.
type Copy struct {
	*Archive
	Root string // with links followed
}

// Unpack writes a to a temporary folder. The caller must Close the copy.
func (a *Archive) Unpack() (_ Copy, err error) {
	temporary, err := os.MkdirTemp("", "wlsp2p-draft-")
	if err != nil {
		return Copy{}, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(temporary))
		}
	}()
	root, err := os.OpenRoot(temporary)
	if err != nil {
		return Copy{}, err
	}
	defer root.Close()
	for name, data := range a.files {
		if err := errors.Join(root.MkdirAll(path.Dir(name), 0o700), root.WriteFile(name, data, 0o600)); err != nil {
			return Copy{}, err
		}
	}
	resolved, err := filepath.EvalSymlinks(temporary)
	return Copy{a, resolved}, err
}

// Close removes the copy.
func (c Copy) Close() error { return os.RemoveAll(c.Root) }

// Path returns where a file of the archive is.
func (c Copy) Path(name string) string { return filepath.Join(c.Root, name) }

// Trim drops the texts that are not among the inputs of any bundle. Packages
// stay, since only a deploy from the command line could bring them back.
func (c Copy) Trim(inputs []string) {
	maps.DeleteFunc(c.files, func(name string, data []byte) bool {
		return name != c.Main && editable(name, data) && !slices.Contains(inputs, c.Path(name))
	})
}
