package main

import (
	"syscall"
	"time"
)

// sleepFinely sleeps in the kernel, since Go's timers on Linux may be a millisecond late.
func sleepFinely(d time.Duration) {
	left := syscall.NsecToTimespec(d.Nanoseconds())
	for interrupted := d > 0; interrupted; {
		interrupted = syscall.Nanosleep(&left, &left) != nil
	}
}
