//go:build !linux

package worker

// capMemory leaves the cap to the watchdog: these systems do not apply
// RLIMIT_DATA to the memory that Go maps.
func capMemory(uint64) error { return nil }
