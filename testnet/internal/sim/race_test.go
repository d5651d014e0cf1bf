//go:build race

package sim

// A seed runs in one goroutine, so the race detector only makes it ten times
// slower. `make test` runs the full number without it.
const defaultSeeds = 10
