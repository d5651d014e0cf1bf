package main

import (
	"cmp"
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
	"github.com/wlsp2p/wlsp2p/examples"
	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
	"github.com/wlsp2p/wlsp2p/jsruntime"
)

//go:embed starter
var starter embed.FS

func (o *options) init() *cobra.Command {
	var list bool
	var example string
	cmd := &cobra.Command{
		Use:   "init [FOLDER]",
		Short: "Write a starter topology and its test, with what gives an editor completion",
		Long: "Write a starter topology into a folder, or the working one, with the schema and the type\n" +
			"declarations that give an editor completion. If one of the files exists, nothing is written.",
		Example: "  wlsp2p init hello\n  wlsp2p init --list\n  wlsp2p init lamp --example door-lamp",
		Args:    takes,
		RunE: func(_ *cobra.Command, args []string) error {
			if list {
				return o.listExamples()
			}
			return o.writeStarter(cmp.Or(append(args, ".")...), example)
		},
	}
	cmd.Flags().BoolVar(&list, "list", false, "list the examples that can be a starter")
	cmd.Flags().StringVar(&example, "example", "", "start from the example of this `NAME`")
	_ = cmd.RegisterFlagCompletionFunc("example", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) { // the flag exists
		return exampleNames(), cobra.ShellCompDirectiveNoFileComp
	})
	return cmd
}

func exampleNames() (names []string) {
	for _, e := range examples.List() {
		names = append(names, e.Name)
	}
	return names
}

func (o *options) listExamples() error {
	all := examples.List()
	defer note("\nStart from one with `wlsp2p init FOLDER --example NAME`.")
	return o.print(all, func() {
		for _, e := range all {
			fmt.Printf("%-18s %s\n", e.Name, e.About)
		}
	})
}

func (o *options) writeStarter(folder, example string) (err error) {
	files, next := starterFiles(), fmt.Sprintf("Try it:\n\n  wlsp2p run %s --print counts\n  wlsp2p test %s", filepath.Join(folder, "topology.yaml"), folder)
	if example != "" {
		if !slices.Contains(exampleNames(), example) {
			return invalid{fmt.Errorf("there is no example %q; %s", example, suggest.Remedy(example, exampleNames()))}
		}
		files, next = examples.Detach(example), filepath.Join(folder, "README.md")+" says how to run it."
	}
	files["topology.schema.json"], files["operator.d.ts"] = []byte(docs.TopologySchema), []byte(jsruntime.Declarations)
	paths, err := writeNew(folder, files)
	if err != nil {
		return err
	}
	defer note("%s", next)
	return o.print(map[string][]string{"files": paths}, func() {
		for _, path := range paths {
			fmt.Println(path)
		}
	})
}

func starterFiles() map[string][]byte {
	files := map[string][]byte{}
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
