//go:build !linux && !darwin

package jsruntime

import "time"

// threadTime is the wall clock here: Windows counts a thread's time in steps of 15 ms.
func threadTime() time.Duration { return time.Duration(time.Now().UnixNano()) }
