package main

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/docs"
	"github.com/wlsp2p/wlsp2p/jsruntime"
)

//go:embed starter
var starter embed.FS

func (o *options) init() *cobra.Command {
	return &cobra.Command{
		Use:   "init [FOLDER]",
		Short: "Write a starter topology, with what gives an editor completion",
		Long: "Write a starter topology into a folder, or the working one, with the schema and the type\n" +
			"declarations that give an editor completion. If one of the files exists, nothing is written.",
		Args: takes,
		RunE: func(_ *cobra.Command, args []string) error {
			folder := "."
			if len(args) > 0 {
				folder = args[0]
			}
			paths, err := writeNew(folder, starterFiles())
			if err != nil {
				return err
			}
			defer note("Try it:\n\n  wlsp2p run %s --print counts", filepath.Join(folder, "topology.yaml"))
			return o.print(map[string][]string{"files": paths}, func() {
				for _, path := range paths {
					fmt.Println(path)
				}
			})
		},
	}
}

func starterFiles() map[string][]byte {
	files := map[string][]byte{"topology.schema.json": []byte(docs.TopologySchema), "operator.d.ts": []byte(jsruntime.Declarations)}
	entries, _ := starter.ReadDir("starter") // what is embedded can be read
	for _, entry := range entries {
		files[entry.Name()], _ = starter.ReadFile("starter/" + entry.Name())
	}
	return files
}

// writeNew writes all the files into a folder, or none, and replaces nothing.
func writeNew(folder string, files map[string][]byte) (written []string, err error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(folder, name)
		var file *os.File
		if file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err == nil {
			written = append(written, path)
			_, err = file.Write(files[name])
			err = errors.Join(err, file.Close())
		} else if errors.Is(err, fs.ErrExist) {
			err = fmt.Errorf("%s exists, so nothing was written; name a new folder, as in `wlsp2p init hello`", path)
		}
		if err != nil {
			for _, ours := range written {
				err = errors.Join(err, os.Remove(ours))
			}
			return nil, err
		}
	}
	return written, nil
}
