package main

// The tests add this folder's files to cmd/wlsp2p, for a daemon whose clock they can set. Go
// reads the time through a pointer to the kernel's clock_gettime, which these redirect. So
// every library and every worker sees the same shifted clock, and the monotonic one is untouched.

import (
	"os"
	"syscall"
)

// shiftClock adds to the real-time clock, from now on, the seconds that an int64 holds at each reading.
func shiftClock(seconds *byte)

func init() {
	path := os.Getenv("WLSP2P_TEST_CLOCK")
	if path == "" {
		return
	}
	file, err := os.Open(path)
	if err != nil {
		panic(err)
	}
	defer file.Close()
	seconds, err := syscall.Mmap(int(file.Fd()), 0, 8, syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		panic(err)
	}
	shiftClock(&seconds[0])
}
