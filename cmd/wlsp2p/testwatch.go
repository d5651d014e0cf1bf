package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/node"
)

const watchEvery = 200 * time.Millisecond

var sourceEndings = []string{".yaml", ".yml", ".json", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"}

// watchTests runs the tests after every change, until it is interrupted. It looks at whole folders, since editors replace
// a file to save it, and a script that does not build does not say what it imports.
func (o *options) watchTests(ctx context.Context, args []string, t node.TestOptions) error {
	if _, err := findTests(args); err != nil {
		return invalid{err}
	}
	seen := map[string][]fileStamp{} // by folder, as it was before the run that read it
	t.OnFile = func(path string) {
		if folder := filepath.Dir(path); seen[folder] == nil {
			seen[folder] = stampsIn(folder)
		}
	}
	changed := func() (some bool) {
		for folder, was := range seen {
			seen[folder] = stampsIn(folder)
			some = some || !slices.Equal(was, seen[folder])
		}
		return some
	}
	for ticks := time.Tick(watchEvery); ; {
		if err := o.runTests(ctx, args, t); err != nil && ctx.Err() == nil {
			note("%v", err)
		}
		note("Waiting for a change; interrupt to end.\n")
		for ctx.Err() == nil && !changed() {
			<-ticks
		}
		if ctx.Err() != nil {
			return nil
		}
	}
}

type fileStamp struct {
	name           string
	size, modified int64
}

func stampsIn(folder string) (stamps []fileStamp) {
	entries, _ := os.ReadDir(folder) // one that has gone is a change like any other
	for _, entry := range entries {
		if !slices.Contains(sourceEndings, filepath.Ext(entry.Name())) {
			continue
		}
		if info, err := os.Stat(filepath.Join(folder, entry.Name())); err == nil {
			stamps = append(stamps, fileStamp{entry.Name(), info.Size(), info.ModTime().UnixNano()})
		}
	}
	return stamps
}
