//go:build linux || darwin

package jsruntime

import (
	"time"

	"golang.org/x/sys/unix"
)

// threadTime reads a clock that runs only while this thread does. By the wall
// clock, a core of a busy machine would seem 20 times as slow as it is.
func threadTime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t) // fails only for a clock that does not exist
	return time.Duration(t.Nano())
}
