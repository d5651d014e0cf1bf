//go:build linux || darwin

package netsim

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// spent returns the CPU time that f takes, which depends little on what else the machine does.
func spent(f func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, after unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &before) // which fails only for an unknown clock
	f()
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &after)
	return time.Duration(after.Nano() - before.Nano())
}
