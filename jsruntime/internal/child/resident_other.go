//go:build !linux

package child

import gopsutil "github.com/shirou/gopsutil/v4/process"

// resident returns the bytes of memory that a process has, or 0 if it is gone.
func resident(pid int) int64 {
	memory, err := (&gopsutil.Process{Pid: int32(pid)}).MemoryInfo()
	if err != nil {
		return 0
	}
	return int64(memory.RSS)
}
