//go:build profile

package main

import (
	"os"
	"runtime/pprof"
	"time"
)

// Built with this tag, as `bench profile` does, every process writes CPU profiles into its
// temporary folder. Each is short, since a worker is ended without notice.
func init() {
	go func() {
		for {
			f, err := os.CreateTemp("", "*.pprof")
			if err != nil || pprof.StartCPUProfile(f) != nil {
				return
			}
			time.Sleep(200 * time.Millisecond)
			pprof.StopCPUProfile()
			f.Close()
		}
	}()
}
