package child

import (
	"fmt"
	"os"
)

// resident returns the bytes of memory that a process has to itself, or 0 if it is gone.
// That leaves out its program, which all workers share with the daemon.
func resident(pid int) int64 {
	var size, pages, shared int64
	if text, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)); err == nil {
		_, _ = fmt.Sscan(string(text), &size, &pages, &shared)
	}
	return (pages - shared) * int64(os.Getpagesize())
}
