// Command traces records what real instances do in seeded, stormy runs, one line
// of JSON for each instance that a tab could run. browser/test/lanes.test.mjs
// feeds the same messages to the TypeScript port, and demands the same effects.
//
// It has a real ledger, and plans at random, so no change to the scheduler or the
// supervisor changes what the traces cover.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"os"
)

func main() {
	first, count := flag.Uint64("first", 0, "the first seed"), flag.Uint64("seeds", 1, "how many runs to make")
	flag.Parse()
	out := json.NewEncoder(os.Stdout)
	for seed := *first; seed < *first+*count; seed++ {
		for _, t := range run(seed).traces {
			if err := out.Encode(t); err != nil {
				log.Fatal(err)
			}
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
