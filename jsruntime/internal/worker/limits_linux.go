package worker

import (
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"syscall"
)

// capMemory has the kernel refuse memory beyond so many bytes. It limits data and
// not address space, of which Go reserves far more than it uses.
func capMemory(budget uint64) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_DATA, &limit); err != nil {
		return err
	}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		budget *= 4 // the race detector shadows every byte
	}
	limit.Cur = min(limit.Cur, dataInUse()+budget)
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &limit)
}

// dataInUse returns the bytes that already count towards the limit, or 0
// where /proc is not mounted.
func dataInUse() uint64 {
	var other, pages uint64
	if text, err := os.ReadFile("/proc/self/statm"); err == nil {
		_, _ = fmt.Sscan(string(text), &other, &other, &other, &other, &other, &pages)
	}
	return pages * uint64(os.Getpagesize())
}
