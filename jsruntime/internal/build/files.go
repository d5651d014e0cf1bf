package build

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// confine refuses to read a file that is not under root. esbuild has followed links by then.
func confine(root string) api.Plugin {
	return api.Plugin{Name: "confine", Setup: func(build api.PluginBuild) {
		build.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: "file"}, func(file api.OnLoadArgs) (api.OnLoadResult, error) {
			if inside, err := filepath.Rel(root, file.Path); err != nil || !filepath.IsLocal(inside) {
				return api.OnLoadResult{}, errors.New("this imports a file that is not among the topology's own")
			}
			return api.OnLoadResult{}, nil // esbuild goes on as usual
		})
	}}
}

// filesOf lists what a build in folder has read, from esbuild's account of it.
func filesOf(folder, metafile string) (files []string) {
	var meta struct{ Inputs map[string]struct{} }
	_ = json.Unmarshal([]byte(metafile), &meta) // exports has read it
	for name := range meta.Inputs {
		// An import may have attributes, and a package may do without one of its files in browsers.
		name, _, _ = strings.Cut(name, " with { ")
		name = strings.TrimPrefix(name, "(disabled):")
		if !filepath.IsAbs(name) {
			name = filepath.Join(folder, name)
		}
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
			files = append(files, name)
		}
	}
	slices.Sort(files)
	return files
}
